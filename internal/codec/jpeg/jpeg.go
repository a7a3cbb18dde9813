// Package jpeg decodes the sequential Huffman processes of JPEG (ITU-T T.81): baseline, extended
// with 8 or 12 bits, and lossless. All its arithmetic is on integers, so every machine gets the same
// samples, and for the lossy processes they are those of libjpeg's accurate transform.
package jpeg

import (
	"bytes"
	"math"

	"sulcus/internal/codec"
	"sulcus/internal/codec/internal/marker"
)

const format = codec.Format("JPEG")

const (
	sofBaseline    = 0xc0
	sofExtended    = 0xc1
	sofProgressive = 0xc2
	sofLossless    = 0xc3
	dht            = 0xc4
	sofLast        = 0xcf
	dqt            = 0xdb
	appAdobe       = 0xee
	sofLS          = 0xf7
)

// Decode is a codec.Decoder. Components come back as they were coded, with no change of colour
// space; those that were subsampled are repeated to fill the frame.
func Decode(data []byte, maxPixels int) (*codec.Image, error) {
	d := &decoder{maxPixels: maxPixels}
	if err := d.decode(data); err != nil {
		return nil, err
	}
	if d.lossless != nil {
		return d.lossless, nil
	}
	img := codec.NewImage(d.Width, d.Height, len(d.Components), d.Precision)
	for c := range d.planes {
		if p := &d.planes[c]; p.wide != nil {
			interleave(img, c, p.wide, d)
		} else {
			interleave(img, c, p.narrow, d)
			codec.Buffers.Put(p.narrow)
		}
	}
	return img, nil
}

func interleave[T uint8 | uint16](img *codec.Image, c int, plane []T, d *decoder) {
	component, step := d.Components[c], img.Components
	source := make([]int, img.Width)
	for x := range source {
		source[x] = x * component.H / d.maxH
	}
	for y := range img.Height {
		from, to := plane[y*component.V/d.maxV*d.planes[c].stride:], img.Samples[y*img.Width*step+c:]
		for x, i := range source {
			to[x*step] = int32(from[i])
		}
	}
}

// Luma is the brightness of a picture, row by row from the top left.
type Luma struct {
	Width, Height int
	Pix           []uint8 // from codec.Buffers
	// Chroma is the root mean square of the pixels' distances from grey in the plane of Cb and Cr,
	// in the same units as Pix. It is 0 for a grey picture, however that was coded.
	Chroma float64
}

// DecodeLuma decodes an 8-bit lossy grey or YCbCr file, as nearly all .jpg files are, without the
// work of rebuilding its colour. For any other kind, the error wraps codec.ErrUnsupported.
func DecodeLuma(data []byte, maxPixels int) (*Luma, error) {
	d := &decoder{maxPixels: maxPixels, lumaOnly: true}
	if err := d.decode(data); err != nil {
		return nil, err
	}
	// Zeros are often valid codes, so a file whose end was wiped can seem whole. It has data left, and no marker after.
	const padding = 64 // bits
	if len(d.Rest) == 0 && d.bits.end-d.bits.at > padding {
		return nil, format.Malformed("its end is missing or wiped")
	}
	pix, stride := d.planes[0].narrow, d.planes[0].stride
	for y := 1; y < d.Height && stride != d.Width; y++ {
		copy(pix[y*d.Width:], pix[y*stride:][:d.Width])
	}
	meanSquare := 0.0
	for c := 1; c < len(d.planes); c++ {
		meanSquare += float64(d.planes[c].energy) / float64(64*d.planes[c].blocks)
	}
	return &Luma{Width: d.Width, Height: d.Height, Pix: pix[:d.Width*d.Height], Chroma: math.Sqrt(meanSquare)}, nil
}

type decoder struct {
	marker.Stream
	maxPixels int
	lumaOnly  bool

	huffman  [2][4]*huffmanTable // DC or lossless, then AC
	quant    [4]*quantTable
	adobeRGB bool
	bits     bitReader

	lossless   *codec.Image
	planes     []plane
	maxH, maxV int
}

func (d *decoder) decode(data []byte) error {
	d.Stream = marker.Stream{Format: format, Rest: data}
	return d.Read(d.segment, func(scan marker.Scan) error {
		if d.lossless != nil {
			return d.losslessScan(scan)
		}
		return d.dctScan(scan)
	})
}

func (d *decoder) segment(kind byte, body []byte) (err error) {
	switch {
	case kind == dht:
		return d.readHuffmanTables(body)
	case kind == dqt:
		return d.readQuantTables(body)
	case kind == appAdobe && len(body) >= 12 && bytes.HasPrefix(body, []byte("Adobe")):
		d.adobeRGB = body[11] == 0
	case kind == sofBaseline || kind == sofExtended:
		if err = d.ReadFrame(body, d.maxPixels); err == nil {
			err = d.allocatePlanes()
		}
	case kind == sofLossless && !d.lumaOnly:
		if err = d.ReadFrame(body, d.maxPixels); err == nil {
			d.lossless, err = d.NewImage()
		}
	case kind == sofProgressive:
		return format.Unsupported("progressive coding")
	case kind == sofLossless || kind == sofLS:
		return format.Unsupported("lossless coding where lossy was expected")
	case kind <= sofLast:
		return format.Unsupported("arithmetic or hierarchical coding")
	}
	return err
}

// hasLuma reports whether the first component is 8-bit brightness at full resolution.
func (d *decoder) hasLuma() bool {
	c := d.Components
	ycbcr := len(c) == 3 && !d.adobeRGB && string([]byte{c[0].ID, c[1].ID, c[2].ID}) != "RGB"
	return d.Precision == 8 && (len(c) == 1 || ycbcr) && c[0].H == d.maxH && c[0].V == d.maxV
}

// eachInterval splits a scan of the given number of coding units at its restart markers, and calls
// decode on each run of units with d.bits ready.
func (d *decoder) eachInterval(units int, decode func(first, end int) error) error {
	interval := d.RestartInterval
	if interval == 0 {
		interval = units
	}
	for first := 0; first < units; first += interval {
		if first > 0 {
			if err := d.Restart(first / interval); err != nil {
				return err
			}
		}
		d.Rest = d.bits.load(d.Rest)
		if err := decode(first, min(first+interval, units)); err != nil {
			return err
		}
	}
	return nil
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
