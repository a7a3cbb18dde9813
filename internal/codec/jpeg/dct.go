package jpeg

import (
	"cmp"
	"encoding/binary"

	"sulcus/internal/codec/internal/marker"
)

// block is 8×8 coefficients or samples, row by row.
type block [64]int32

// quantTable gives, in the order of coding, each coefficient's step and its place in the block.
type quantTable [64]struct {
	step  uint16
	place uint8
}

func (d *decoder) readQuantTables(body []byte) error {
	for len(body) > 0 {
		size, id := int(body[0]>>4)+1, body[0]&15
		if size > 2 || id > 3 || len(body) <= 64*size {
			return format.Malformed("a quantisation table has a bad header")
		}
		table, k := new(quantTable), 0
		for diagonal := range 15 { // the zigzag runs up the even diagonals and down the odd
			for i := max(0, diagonal-7); i <= min(diagonal, 7); i++ {
				x, y := i, diagonal-i
				if diagonal%2 == 1 {
					x, y = y, x
				}
				table[k].place, table[k].step = uint8(8*y+x), uint16(body[1+k*size])
				if size == 2 {
					table[k].step = binary.BigEndian.Uint16(body[1+2*k:])
				}
				k++
			}
		}
		d.quant[id], body = table, body[1+64*size:]
	}
	return nil
}

// scanComponent is a component's part in a scan.
type scanComponent struct {
	*plane
	dc, ac       *huffmanTable
	quant        *quantTable
	across, down int // blocks in a coding unit
	lastDC       int32
}

func (d *decoder) dctScan(scan marker.Scan) error {
	if d.lumaOnly && !d.hasLuma() {
		return format.Unsupported("it is neither 8-bit grey nor YCbCr")
	}
	columns, rows := ceilDiv(d.Width, 8*d.maxH), ceilDiv(d.Height, 8*d.maxV)
	parts := make([]scanComponent, len(scan.Components))
	for i, index := range scan.Components {
		c := d.Components[index]
		dc, dcErr := d.table(0, scan.Tables[i]>>4)
		ac, acErr := d.table(1, scan.Tables[i]&15)
		if err := cmp.Or(dcErr, acErr); err != nil {
			return err
		}
		if d.quant[c.Table] == nil {
			return format.Malformed("quantisation table %d is missing", c.Table)
		}
		parts[i] = scanComponent{plane: &d.planes[index], dc: dc, ac: ac, quant: d.quant[c.Table], across: c.H, down: c.V}
		if len(parts) == 1 { // alone in a scan, a component is coded block by block
			parts[i].across, parts[i].down = 1, 1
			columns, rows = ceilDiv(d.Width*c.H, 8*d.maxH), ceilDiv(d.Height*c.V, 8*d.maxV)
		}
	}
	for i := range parts {
		defer parts[i].flush()
	}
	return d.eachInterval(columns*rows, func(first, end int) error {
		for i := range parts {
			parts[i].lastDC = 0
		}
		for first < end {
			x, y, units := first%columns, first/columns, 1
			if len(parts) == 1 {
				units = min(columns-x, end-first)
			}
			for i := range parts {
				c := &parts[i]
				for row := y * c.down; row < (y+1)*c.down; row++ {
					if !c.readBlocks(&d.bits, 8*(row*c.stride+x*c.across), units*c.across) {
						return d.bits.fault()
					}
				}
			}
			first += units
		}
		return nil
	})
}

// readBlocks decodes blocks that lie side by side from an offset in the plane, and reports whether they were sound.
func (c *scanComponent) readBlocks(r *bitReader, offset, count int) bool {
	for end := offset + 8*count; offset < end; offset += 8 {
		w := window(r.ahead(), r.at&7)
		s := c.dc.symbol(w)
		if r.at += s.bits(); s == 0 || r.at > r.end {
			return false
		}
		c.lastDC += s.difference(w)
		dc := c.lastDC * int32(c.quant[0].step)
		if next := c.ac.shortcuts[w<<s.bits()>>(64-lookupBits)]; next.advance == endOfBlock && c.wide == nil {
			r.at += uint(next.bits)
			c.putFlat(dc, offset)
		} else if !r.coefficients(c.ac, c.quant, c.nextBlock(dc, offset)) {
			return false
		}
		if r.at > r.end {
			return false
		}
	}
	return true
}

// coefficients reads the AC coefficients of a block into b, and reports whether their codes were sound.
func (r *bitReader) coefficients(h *huffmanTable, quant *quantTable, b *block) bool {
	data, at, k := r.ahead(), r.at&7, uint(0)
	// The look-up uses what is left of the last window, so it need not wait for the next to load.
	for left := window(data, at); k < 63; {
		whole, next := window(data, at), h.shortcuts[left>>(64-lookupBits)]
		if next.bits == 0 {
			s := h.symbol(whole)
			if s == 0 {
				return false
			}
			next = newShortcut(s, whole)
		}
		at, left = at+uint(next.bits), whole<<(next.bits&63)
		if k += uint(next.advance); k < 64 {
			b[quant[k].place&63] = int32(next.value) * int32(quant[k].step)
		}
	}
	r.at = r.at&^7 + at
	return k == 63 || k >= endOfBlock
}
