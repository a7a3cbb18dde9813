package greypng

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/png"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"sulcus/internal/codec/codectest"
)

func TestMain(m *testing.M) { codectest.Main(m) }

func chunk(kind string, body []byte) []byte {
	out := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), kind+string(body)...)
	return binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(out[4:]))
}

// encode takes rows that are filtered already. It splits their data in two, with a chunk of the caller's before it.
func encode(width, height, depth int, rows, extra []byte) []byte {
	var packed bytes.Buffer
	packer := zlib.NewWriter(&packed)
	_, _ = packer.Write(rows)
	_ = packer.Close()
	return slices.Concat([]byte("\x89PNG\r\n\x1a\n"), chunk("IHDR", []byte{0, 0, 0, byte(width), 0, 0, 0, byte(height), byte(depth), 0, 0, 0, 0}),
		extra, chunk("IDAT", packed.Next(5)), chunk("IDAT", packed.Bytes()), chunk("IEND", nil))
}

func checkAgreement(t rapid.TB, got image.Image, file []byte) {
	want, err := png.Decode(bytes.NewReader(file))
	if err != nil || got == nil || got.Bounds() != want.Bounds() {
		t.Fatalf("got %T, and the standard library %T, %v", got, want, err)
	}
	for y := range want.Bounds().Dy() {
		for x := range want.Bounds().Dx() {
			if got.At(x, y) != want.At(x, y) {
				t.Fatalf("at (%d, %d): got %v, want %v", x, y, got.At(x, y), want.At(x, y))
			}
		}
	}
}

func TestEveryDepthAndFilterAgreesWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width, height := rapid.IntRange(1, 30).Draw(t, "width"), rapid.IntRange(1, 12).Draw(t, "height")
		depth := 1 << rapid.IntRange(0, 4).Draw(t, "depth")
		stride := (width*depth + 7) / 8
		var rows []byte
		for range height {
			rows = append(append(rows, rapid.ByteMax(4).Draw(t, "filter")), rapid.SliceOfN(rapid.Byte(), stride, stride).Draw(t, "row")...)
		}
		file := encode(width, height, depth, rows, chunk("tEXt", []byte("a\x00b")))
		got, _ := Decode(file, width*height)
		checkAgreement(t, got, file)
	})
}

func TestWhatIsLeftToTheStandardLibrary(t *testing.T) {
	sound := encode(2, 1, 8, []byte{0, 7, 9}, nil)
	for name, file := range map[string][]byte{
		"transparent":    encode(2, 1, 8, []byte{0, 7, 9}, chunk("tRNS", []byte{0, 7})),
		"unknown filter": encode(2, 1, 8, []byte{5, 7, 9}, nil),
		"too few rows":   encode(1, 2, 8, []byte{0, 7}, nil),
		"too many rows":  encode(1, 1, 8, []byte{0, 7, 0, 9}, nil),
		"past the limit": encode(3, 1, 8, []byte{0, 7, 8, 9}, nil),
		"cut off":        sound[:len(sound)-1],
		"wrong checksum": append(slices.Clone(sound[:len(sound)-1]), 0),
	} {
		if got, _ := Decode(file, 2); got != nil {
			t.Errorf("%s: it was decoded", name)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(9, 2, 1, []byte{4, 7, 9, 3, 1, 2}, nil))
	f.Fuzz(func(t *testing.T, file []byte) {
		if got, _ := Decode(file, codectest.Limit); got != nil {
			checkAgreement(t, got, file)
		}
	})
}
