package jpeg

import (
	"sulcus/internal/codec/internal/marker"
)

// losslessScan decodes a scan of process 14 (T.81, annex H).
func (d *decoder) losslessScan(scan marker.Scan) error {
	img, predictor, shift := d.lossless, scan.Parameters[0], int(scan.Parameters[2]&15)
	if predictor < 1 || predictor > 7 || shift >= img.Precision {
		return format.Malformed("predictor %d with point transform %d", predictor, shift)
	}
	if d.RestartInterval%img.Width != 0 {
		return format.Malformed("a restart interval is not a whole number of rows")
	}
	n := len(scan.Components)
	tables := make([]*huffmanTable, n)
	for i := range tables {
		var err error
		if tables[i], err = d.table(0, scan.Tables[i]>>4); err != nil {
			return err
		}
	}
	row, above := make([]uint16, img.Width*n), make([]uint16, img.Width*n)
	return d.eachInterval(img.Width*img.Height, func(first, end int) error {
		// The first row of an interval is predicted from the left, starting from the middle value.
		for i := range n {
			above[i] = 1 << (img.Precision - shift - 1)
		}
		rule := byte(1)
		for y := first / img.Width; y < end/img.Width; y++ {
			if !d.bits.differences(row, tables) {
				return d.bits.fault()
			}
			predict(row, above, n, rule)
			for i, c := range scan.Components {
				out, step := img.Samples[y*img.Width*img.Components+c:], img.Components
				for x := range img.Width {
					out[x*step] = int32(row[x*n+i] << shift)
				}
			}
			row, above, rule = above, row, predictor
		}
		return nil
	})
}

// differences reads a row, taking the tables in turn, and reports whether its codes were sound.
func (r *bitReader) differences(row []uint16, tables []*huffmanTable) bool {
	turn := 0
	for i := range row {
		w := window(r.ahead(), r.at&7)
		s := tables[turn].symbol(w)
		if r.at += s.bits(); s == 0 || r.at > r.end {
			return false
		}
		row[i] = uint16(s.difference(w))
		if turn++; turn == len(tables) {
			turn = 0
		}
	}
	return true
}

// predict turns differences into samples, modulo 65536. A pixel has n of them.
func predict(row, above []uint16, n int, rule byte) {
	above = above[:len(row)]
	for first := range n {
		row[first] += above[first]
		left, corner := int32(row[first]), int32(above[first])
		for i := first + n; i < len(row); i += n {
			up := int32(above[i])
			switch rule {
			case 1:
			case 2:
				left = up
			case 3:
				left = corner
			case 4:
				left += up - corner
			case 5:
				left += (up - corner) >> 1
			case 6:
				left = up + (left-corner)>>1
			default:
				left = (left + up) >> 1
			}
			row[i] += uint16(left)
			left, corner = int32(row[i]), up
		}
	}
}
