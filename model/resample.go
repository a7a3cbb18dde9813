package model

// Resample draws a frame of src into dst, with outside beyond src's edges. It averages
// over the area of each pixel when it shrinks, and interpolates linearly when it enlarges.
func Resample(src Picture, frame Frame, outside float32, dst Picture) {
	columns := footprints(frame.X, frame.Width, src.Width, dst.Width)
	rows := footprints(frame.Y, frame.Height, src.Height, dst.Height)
	// Four rows go across together, since their sums need not wait for each other. The last may be done again.
	var blended, out [4][]float32
	for i := range blended {
		blended[i] = make([]float32, src.Width)
	}
	for top := 0; top < dst.Height; top += len(out) {
		for i := range out {
			y := min(top+i, dst.Height-1)
			out[i] = dst.Pix[y*dst.Width:]
			rows[y].blendRows(blended[i], src.Pix, outside)
		}
		for x := range columns {
			out[0][x], out[1][x], out[2][x], out[3][x] = columns[x].blendColumns(&blended, outside)
		}
	}
}

// blendRows mixes rows of pixels into one. Here and below, the conversions forbid
// a fused multiply-add, so that all processors round alike.
func (f *footprint) blendRows(row, pixels []float32, outside float32) {
	pixels, start := pixels[f.first*len(row):], outside*f.outside
	for x := blendVectors(row, pixels, f.weights, start); x < len(row); x++ {
		row[x] = start
		for i, weight := range f.weights {
			row[x] += float32(weight * pixels[i*len(row)+x])
		}
	}
}

func (f *footprint) blendColumns(rows *[4][]float32, outside float32) (a, b, c, d float32) {
	from, to := f.first, f.first+len(f.weights)
	first, second, third, fourth := rows[0][from:to], rows[1][from:to], rows[2][from:to], rows[3][from:to]
	a = outside * f.outside
	b, c, d = a, a, a
	for i, w := range f.weights {
		a, b, c, d = a+float32(w*first[i]), b+float32(w*second[i]), c+float32(w*third[i]), d+float32(w*fourth[i])
	}
	return a, b, c, d
}

// A footprint is the source pixels under one output pixel, along one axis.
type footprint struct {
	first   int
	weights []float32
	outside float32 // the share that lies beyond the source
}

func footprints(start, length float64, size, count int) []footprint {
	step := length / float64(count)
	span := max(step, 1)
	prints := make([]footprint, count)
	weights := make([]float32, 0, count*(int(span)+2))
	for i := range prints {
		centre := start + float64((float64(i)+0.5)*step)
		from := centre - span/2
		if centre > 0 && centre < float64(size) && step < 1 {
			from = min(max(from, 0), float64(size)-1) // an edge pixel reaches to the edge
		}
		to := min(from+span, float64(size))
		from = min(max(from, 0), float64(size))
		mark := len(weights)
		for x := int(from); float64(x) < to; x++ {
			weights = append(weights, float32((min(to, float64(x+1))-max(from, float64(x)))/span))
		}
		prints[i] = footprint{int(from), weights[mark:], float32(1 - max(to-from, 0)/span)}
	}
	return prints
}
