//go:build js

// Command wasm is the browser engine. It runs in a Web Worker (web/app/worker.js), and joins
// internal/engine to JavaScript.
package main

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"syscall/js"
	"unsafe"

	"sulcus/internal/engine"
	"sulcus/internal/scan"
	"sulcus/kernels"
	"sulcus/kernels/cpu"
)

var (
	host       = js.Global().Get("sulcusHost")
	uint8Array = js.Global().Get("Uint8Array")
)

// A blob reads a File of the page in place.
type blob struct {
	name  string
	value js.Value
}

// longestRead bounds the copies that JavaScript makes and keeps, however large a file is.
const longestRead = 8 << 20

func (b blob) ReadAt(dst []byte, offset int64) (n int, err error) {
	for part := range slices.Chunk(dst, longestRead) {
		piece := host.Call("read", b.value, offset+int64(n), len(part))
		if piece.Type() == js.TypeString {
			return n, &fs.PathError{Op: "read", Path: b.name, Err: errors.New(piece.String())}
		}
		copied := js.CopyBytesToGo(part, piece)
		if n += copied; copied < len(part) {
			return n, io.EOF
		}
	}
	return n, nil
}

func scanFiles(list js.Value) []scan.File {
	files := make([]scan.File, list.Length())
	for i := range files {
		entry := list.Index(i)
		content := blob{entry.Get("name").String(), entry.Get("blob")}
		size := int64(content.value.Get("size").Float())
		files[i] = scan.File{Name: content.name, Size: size, Listed: entry.Get("listed").Truthy(), Open: func() (io.ReadCloser, error) {
			return struct {
				*io.SectionReader
				io.Closer
			}{io.NewSectionReader(content, 0, size), io.NopCloser(nil)}, nil
		}}
	}
	return files
}

func toJS(data []byte) js.Value {
	array := uint8Array.New(len(data))
	js.CopyBytesToJS(array, data)
	return array
}

func bytesOf(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}

func main() {
	paceCollector()
	e := engine.New(func() kernels.Backend { return cpu.New(1) })
	handle := js.FuncOf(func(_ js.Value, args []js.Value) any {
		answer, attachment := e.Handle([]byte(args[0].String()), scanFiles(args[1]))
		return []any{string(answer), toJS(attachment)}
	})
	var batch []float32
	run := js.FuncOf(func(_ js.Value, args []js.Value) any {
		count := args[1].Length() / 4
		batch = slices.Grow(batch[:0], count)[:count]
		js.CopyBytesToGo(bytesOf(batch), args[1])
		output, err := e.Run(args[0].Int(), batch)
		if err != nil {
			return err.Error()
		}
		return toJS(bytesOf(output))
	})
	host.Call("started", handle, run)
	select {}
}
