package jpeg

import (
	"encoding/binary"

	"sulcus/internal/codec"
)

// batch is how many blocks wait to be transformed together. A processor overlaps their work, and by
// then no longer stalls on reading whole rows of what it has just written one number at a time.
const batch = 16

// plane receives one component, padded to whole coding units. A chroma plane that is only measured has no samples.
type plane struct {
	narrow []uint8
	wide   []uint16
	stride int

	energy uint64 // the sum of the squares of the coefficients, which is that of the samples
	blocks int

	waiting [batch]block // all zero from count on
	offsets [batch]int
	count   int
}

func (d *decoder) allocatePlanes() error {
	for _, c := range d.Components {
		d.maxH, d.maxV = max(d.maxH, c.H), max(d.maxV, c.V)
	}
	if d.Precision != 8 && d.Precision != 12 {
		return format.Unsupported("lossy samples of %d bits", d.Precision)
	}
	d.planes = make([]plane, len(d.Components))
	for i, c := range d.Components {
		p := &d.planes[i]
		p.stride = ceilDiv(d.Width, 8*d.maxH) * 8 * c.H
		size := p.stride * ceilDiv(d.Height, 8*d.maxV) * 8 * c.V
		switch {
		case d.lumaOnly && i > 0:
		case d.Precision == 8:
			p.narrow = codec.Buffers.Get(size)
		default:
			p.wide = make([]uint16, size)
		}
	}
	return nil
}

// putFlat takes a block of 8-bit samples that has only a DC coefficient.
func (p *plane) putFlat(dc int32, offset int) {
	if p.narrow == nil {
		p.measure(dc)
		return
	}
	row := 0x0101010101010101 * uint64(min(max((dc+4)>>3+128, 0), 255))
	putRows(p.narrow[offset:], p.stride, &[8]uint64{row, row, row, row, row, row, row, row})
}

// putRows writes a block of 8-bit samples, whose rows are little-endian words.
func putRows(dst []uint8, stride int, rows *[8]uint64) {
	put := func(y int) { binary.LittleEndian.PutUint64(dst[y*stride:y*stride+8:y*stride+8], rows[y]) }
	put(0)
	put(1)
	put(2)
	put(3)
	put(4)
	put(5)
	put(6)
	put(7)
}

// nextBlock returns a block to fill with AC coefficients, whose samples will start at offset.
func (p *plane) nextBlock(dc int32, offset int) *block {
	if p.count == batch {
		p.flush()
	}
	b := &p.waiting[p.count]
	b[0], p.offsets[p.count] = dc, offset
	p.count++
	return b
}

func (p *plane) flush() {
	blocks := p.waiting[:p.count]
	switch {
	case p.narrow != nil:
		inverse8(p.narrow, p.stride, blocks, p.offsets[:])
	case p.wide != nil:
		inverse(p.wide, p.stride, blocks, p.offsets[:], 12)
	default:
		for i := range blocks {
			p.measure(blocks[i][:]...)
		}
	}
	clear(blocks)
	p.count = 0
}

func (p *plane) measure(coefficients ...int32) {
	var energy uint64
	for _, c := range coefficients {
		energy += uint64(int64(c) * int64(c))
	}
	p.energy += energy
	p.blocks++
}
