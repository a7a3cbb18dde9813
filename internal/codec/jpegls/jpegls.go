// Package jpegls decodes JPEG-LS (ITU-T T.87): lossless and near-lossless, in all three modes of interleaving.
package jpegls

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"sulcus/internal/codec"
	"sulcus/internal/codec/internal/marker"
)

const format = codec.Format("JPEG-LS")

const (
	sofFirstJPEG = 0xc0
	sofLastJPEG  = 0xcf
	app8         = 0xe8
	sof          = 0xf7
	lse          = 0xf8

	interleaveSamples = 2
)

// presets are the coding parameters that a stream may set. Zero stands for the default.
type presets struct{ maxValue, t1, t2, t3, reset int32 }

type decoder struct {
	marker.Stream
	presets presets
	img     *codec.Image
}

// Decode is a codec.Decoder.
func Decode(data []byte, maxPixels int) (*codec.Image, error) {
	d := &decoder{Format: format, Rest: data}
	err := d.Read(func(kind byte, body []byte) error { return d.segment(kind, body, maxPixels) }, d.scan)
	if err != nil {
		return nil, err
	}
	return d.img, nil
}

func (d *decoder) segment(kind byte, body []byte, maxPixels int) (err error) {
	switch {
	case kind == sof:
		if err = d.ReadFrame(body, maxPixels); err == nil {
			d.img, err = d.NewImage()
		}
	case kind == lse && len(body) == 11 && body[0] == 1:
		field := func(i int) int32 { return int32(binary.BigEndian.Uint16(body[1+2*i:])) }
		d.presets = presets{field(0), field(1), field(2), field(3), field(4)}
	case kind == lse:
		return format.Unsupported("a mapping table or an extension")
	case kind == app8 && len(body) == 5 && bytes.HasPrefix(body, []byte("mrfx")) && body[4] != 0:
		return format.Unsupported("HP's colour transform")
	case kind >= sofFirstJPEG && kind <= sofLastJPEG:
		return format.Unsupported("it is coded as plain JPEG")
	}
	return err
}

// withDefaults fills in what the stream left out (T.87, C.2.4.1.1).
func (p presets) withDefaults(precision int, near int32) presets {
	p.maxValue, p.reset = cmp.Or(p.maxValue, 1<<precision-1), cmp.Or(p.reset, 64)
	threshold := func(basic, least, weight, floor int32) int32 {
		t := (min(p.maxValue, 4095)+128)/256*(basic-least) + least + weight*near
		if p.maxValue < 128 {
			t = max(least, basic/(256/(p.maxValue+1))+weight*near)
		}
		if t > p.maxValue || t < floor {
			return floor
		}
		return t
	}
	p.t1 = cmp.Or(p.t1, threshold(3, 2, 3, near+1))
	p.t2 = cmp.Or(p.t2, threshold(7, 3, 5, p.t1))
	p.t3 = cmp.Or(p.t3, threshold(21, 4, 7, p.t2))
	return p
}

// lane is a component, or with interleaved samples all of them, coded a line at a time.
type lane struct {
	components  []int
	line, above []int32 // with a pixel to spare at each end
	runIndex    int
}

func (d *decoder) scan(scan marker.Scan) error {
	near, interleave := int32(scan.Parameters[0]), scan.Parameters[1]
	p := d.presets.withDefaults(d.Precision, near)
	switch {
	case scan.Parameters[2] != 0 || slices.Max(scan.Tables) != 0:
		return format.Unsupported("a point transform or a mapping table")
	case interleave > interleaveSamples || interleave == 0 && len(scan.Components) > 1:
		return format.Malformed("interleave mode %d for %d components", interleave, len(scan.Components))
	case p.maxValue >= 1<<d.Precision || near > p.maxValue/2 || p.t1 <= near || p.t2 < p.t1 || p.t3 < p.t2 || p.reset < 3:
		return format.Malformed("the coding parameters are out of range")
	}
	together := 1
	if interleave == interleaveSamples {
		together = len(scan.Components)
	}
	var lanes []*lane
	for components := range slices.Chunk(scan.Components, together) {
		size := (d.Width + 2) * together
		lanes = append(lanes, &lane{components: components, line: make([]int32, size), above: make([]int32, size)})
	}
	m, interval := newModel(p, near), cmp.Or(d.RestartInterval, d.Height)
	for y := 0; y < d.Height; y += interval {
		if y > 0 {
			if err := d.Restart(y / interval); err != nil {
				return err
			}
		}
		if err := d.interval(m, lanes, y, min(y+interval, d.Height)); err != nil {
			return err
		}
	}
	return nil
}

// interval decodes the lines between two restart markers, each of which starts all statistics afresh.
func (d *decoder) interval(m *model, lanes []*lane, first, end int) error {
	d.Rest = m.start(d.Rest)
	for _, l := range lanes {
		clear(l.line)
		clear(l.above)
		l.runIndex = 0
	}
	step := d.img.Components
	for y := first; y < end; y++ {
		for _, l := range lanes {
			l.line, l.above = l.above, l.line
			m.decodeLine(l)
			if err := m.bits.check(); err != nil {
				return err
			}
			for i, c := range l.components {
				out, n := d.img.Samples[y*d.Width*step+c:], len(l.components)
				for x := range d.Width {
					out[x*step] = l.line[(x+1)*n+i]
				}
			}
		}
	}
	return nil
}
