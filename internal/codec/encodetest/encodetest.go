// Package encodetest writes compressed frames for tests. It must share no code with the decoders.
package encodetest

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"sulcus/internal/codec"
)

// LosslessJPEG writes a lossless JPEG that predicts from the left.
// Category n has a code of n+1 bits, but for the last two, so long codes are met too.
func LosslessJPEG(img *codec.Image) []byte {
	const sofLossless, dht = 0xc3, 0xc4
	n := byte(img.Components)
	out := []byte{0xff, 0xd8, 0xff, sofLossless, 0, 8 + 3*n, byte(img.Precision), byte(img.Height >> 8), byte(img.Height), byte(img.Width >> 8), byte(img.Width), n}
	scan := []byte{0xff, 0xda, 0, 6 + 2*n, n}
	for c := range n {
		out, scan = append(out, c, 0x11, 0), append(scan, c, 0)
	}
	out = slices.Concat(out, []byte{0xff, dht, 0, 36, 0}, bytes.Repeat([]byte{1}, 15), []byte{2},
		[]byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, scan, []byte{1, 0, 0})
	pending := 1
	put := func(value, count int) {
		for i := count - 1; i >= 0; i-- {
			if pending = pending<<1 | value>>i&1; pending == 0x1ff {
				out, pending = append(out, 0xff, 0), 1
			} else if pending >= 0x100 {
				out, pending = append(out, byte(pending)), 1
			}
		}
	}
	row := img.Width * img.Components
	for i, sample := range img.Samples {
		predicted := int32(1) << (img.Precision - 1)
		if i%row >= img.Components {
			predicted = img.Samples[i-img.Components]
		} else if i >= row {
			predicted = img.Samples[i-row]
		}
		difference := int(int16(sample - predicted))
		if size := bits.Len(uint(max(difference, -difference))); size == 16 {
			put(0xffff, 16)
		} else {
			put(-2, size+1)
			put(difference+difference>>31, size)
		}
	}
	put(-1, 7)
	return append(out, 0xff, 0xd9)
}

// RLE writes a DICOM frame as runs of any length, across rows, and a code that does nothing before each segment.
func RLE(img *codec.Image) []byte {
	depth := img.Precision / 8
	out := make([]byte, 64)
	out[0] = byte(depth * img.Components)
	for s := range depth * img.Components {
		binary.LittleEndian.PutUint32(out[4+4*s:], uint32(len(out)))
		out = append(out, 0x80)
		at := func(i int) byte { return byte(img.Samples[i*img.Components+s/depth] >> (8 * (depth - 1 - s%depth))) }
		for i, run := 0, 0; i < img.Width*img.Height; i += run {
			for run = 1; run < 128 && i+run < img.Width*img.Height && at(i+run) == at(i); {
				run++
			}
			out = append(out, byte(1-run), at(i))
		}
		out = append(out, make([]byte, len(out)%2)...)
	}
	return out
}
