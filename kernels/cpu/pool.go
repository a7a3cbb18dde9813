//go:build goexperiment.simd

package cpu

import (
	"simd"

	"sulcus/internal/avx"
	"sulcus/kernels"
)

type pool struct {
	kernels.Pool
	in, out tensor
	winners []float32 // the place of each maximum in its window, once that is cut to the map
}

// A patch is the part of a window that lies on the map. Strides are in bytes.
type patch struct {
	first      int // the index of its first float
	rows, cols int
	row, pixel int
	share      float32 // of each value in an average
}

func newPool(l *layout, op kernels.Pool, at operands) kernels.Kernel {
	p := &pool{Pool: op, in: at.in[0], out: at.out}
	k := passes{forward: l.team.split(p.out.N*p.out.H, p.out.row()*op.H*op.W, p.forward)}
	if p.in.grad != nil {
		k.backward = l.team.split(p.in.N, p.in.H*p.in.row(), p.backward)
		if !op.Average {
			p.winners = aligned(p.out.Len())
		}
	}
	return k
}

// patch finds the window of a pixel in an output row, which is counted through the batch.
func (p *pool) patch(row, x int) patch {
	top, left := row%p.out.H*p.StrideH-p.Top, x*p.StrideW-p.Left
	y0, x0 := max(top, 0), max(left, 0)
	rows, cols := min(top+p.H, p.in.H)-y0, min(left+p.W, p.in.W)-x0
	count := rows * cols
	if p.CountPadding {
		count = min(p.H, p.in.H+p.Bottom-top) * min(p.W, p.in.W+p.Right-left)
	}
	return patch{(row/p.out.H*p.in.H+y0)*p.in.row() + x0*p.in.C, rows, cols, 4 * p.in.row(), 4 * p.in.C, 1 / float32(count)}
}

func (p *pool) forward(_, lo, hi int) {
	for pixel := lo * p.out.W; pixel < hi*p.out.W; pixel++ {
		w, at := p.patch(pixel/p.out.W, pixel%p.out.W), pixel*p.in.C
		dst, src := p.out.data[at:][:p.in.C], p.in.data[w.first:]
		switch {
		case p.Average:
			averagePatch(dst, src, w)
		case p.winners != nil:
			maxPatch(dst, p.winners[at:], src, w)
		default:
			maxPatch(dst, dst, src, w)
		}
	}
}

func (p *pool) backward(_, lo, hi int) {
	size, pixels := p.in.H*p.in.row(), p.out.H*p.out.W
	for n := lo; n < hi; n++ {
		clear(p.in.grad[n*size:][:size])
		for pixel := n * pixels; pixel < (n+1)*pixels; pixel++ {
			w, at := p.patch(pixel/p.out.W, pixel%p.out.W), pixel*p.in.C
			grad := p.out.grad[at:][:p.in.C]
			if !p.Average {
				maxPatchBack(p.in.grad[w.first:], grad, p.winners[at:], w)
				continue
			}
			for i := range w.rows * w.cols {
				addScaled(p.in.grad[w.first+i/w.cols*p.in.row()+i%w.cols*p.in.C:], grad, w.share)
			}
		}
	}
}

func averagePatch(dst, src []float32, w patch) {
	in, share := start(src), splat(w.share)
	for c := 0; c < w.pixel; c += 4 * share.Len() {
		var total simd.Float32s
		for y := range w.rows {
			for x := range w.cols {
				total = total.Add(load(in, c+y*w.row+x*w.pixel))
			}
		}
		store(start(dst), c, total.Mul(share))
	}
	avx.Leave()
}

// maxPatch writes the winners first, so they may share dst's memory if they are not wanted.
func maxPatch(dst, winners, src []float32, w patch) {
	in, one := start(src), splat(1)
	for c := 0; c < w.pixel; c += 4 * one.Len() {
		var place, winner simd.Float32s
		best := load(in, c)
		for y := range w.rows {
			for x := range w.cols {
				v := load(in, c+y*w.row+x*w.pixel)
				better := v.Greater(best)
				best, winner, place = v.IfElse(better, best), place.IfElse(better, winner), place.Add(one)
			}
		}
		store(start(winners), c, winner)
		store(start(dst), c, best)
	}
	avx.Leave()
}

func maxPatchBack(dst, grad, winners []float32, w patch) {
	out, one := start(dst), splat(1)
	for c := 0; c < w.pixel; c += 4 * one.Len() {
		var place simd.Float32s
		g, winner := load(start(grad), c), load(start(winners), c)
		for y := range w.rows {
			for x := range w.cols {
				i := c + y*w.row + x*w.pixel
				store(out, i, load(out, i).Add(g.Masked(winner.Equal(place))))
				place = place.Add(one)
			}
		}
	}
	avx.Leave()
}
