// Package matfile reads numeric arrays, text and structs from MATLAB's .mat files, of version 5
// (which "save -v6" and "save -v7" write) and version 7.3 (HDF5). It knows nothing of what they
// mean. Its errors wrap those of package codec.
package matfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"sulcus/internal/codec"
	"sulcus/internal/inflate"
)

const (
	format     = codec.Format("MAT file")
	headerSize = 128
	version5   = 0x0100
	version73  = 0x0200

	maxArrays = 1 << 16
	maxDepth  = 32
	maxDims   = 32
)

// Class says what an Array holds.
type Class int

// The classes of array.
const (
	Other   Class = iota // cells, objects, arrays of structs, and sparse or complex matrices: listed but not read
	Numeric              // real numbers of any width, and logicals
	Char
	Struct
)

// Array is a variable, or a field of a struct.
type Array struct {
	Name  string
	Class Class
	// Dims is MATLAB's size: rows, columns, pages and so on. Numeric and Char arrays have at least two.
	Dims   []int
	Fields []*Array

	element element
	load    func() ([]byte, error) // every element, column by column
}

// element is how one number is stored, which may be narrower than its MATLAB class.
type element struct {
	size          int
	signed, float bool
	bigEndian     bool
}

func header(data []byte) (version uint16, order binary.ByteOrder) {
	if len(data) < headerSize || bytes.IndexByte(data[:4], 0) >= 0 {
		return 0, nil
	}
	switch string(data[126:128]) {
	case "IM":
		order = binary.LittleEndian
	case "MI":
		order = binary.BigEndian
	default:
		return 0, nil
	}
	return order.Uint16(data[124:]), order
}

// Open returns a struct whose fields are the file's variables; it keeps a reference to data.
// No array may unpack to more than maxBytes, nor may all of a version 5 file, which is unpacked at once.
func Open(data []byte, maxBytes int) (*Array, error) {
	switch version, order := header(data); version {
	case version5:
		return (&v5Reader{order: order, maxBytes: maxBytes}).file(data[headerSize:])
	case version73:
		return openV73(data, maxBytes)
	}
	return nil, format.Malformed("it has no MATLAB 5 or 7.3 header")
}

// Field follows field names down through structs. It returns nil if one is missing, or if a is nil.
func (a *Array) Field(path ...string) *Array {
	if a == nil || len(path) == 0 {
		return a
	}
	for _, field := range a.Fields {
		if field.Name == path[0] {
			return field.Field(path[1:]...)
		}
	}
	return nil
}

// byteSize is the size of an array of the given dimensions, or false if it passes limit.
func byteSize(dims []int, elementSize, limit int) (int, bool) {
	if slices.Contains(dims, 0) {
		return 0, true
	}
	size := elementSize
	for _, n := range dims {
		if n < 0 || size > limit/n {
			return 0, false
		}
		size *= n
	}
	return size, true
}

// unpack fills dst from a zlib stream of just that size.
func unpack(dst, packed []byte) error {
	if err := inflate.FillZlib(dst, packed); err != nil {
		return fmt.Errorf("%w: %w", format.Malformed("compressed data is damaged"), err)
	}
	return nil
}

func errArrayTooLarge(a *Array, limit int) error {
	return format.TooLarge("%q, of size %v, passes the limit of %d bytes", a.Name, a.Dims, limit)
}

func constant(raw []byte) func() ([]byte, error) {
	return func() ([]byte, error) { return raw, nil }
}

// cString returns the text before the first zero byte, cut short so that many long names cannot fill the memory.
func cString(b []byte) string {
	const longest = 256
	text, _, _ := bytes.Cut(b[:min(len(b), longest)], []byte{0})
	return string(text)
}

func errTooManyArrays() error {
	return format.TooLarge("it has more than %d arrays, or structs more than %d deep", maxArrays, maxDepth)
}
