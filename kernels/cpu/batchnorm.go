//go:build goexperiment.simd

package cpu

import (
	"math"
	"simd"

	"sulcus/internal/avx"
	"sulcus/kernels"
)

// batchNorm reads its input once in each direction, if it has a pool. The maximum of a normalised
// block comes from the block's largest or smallest input, by the sign of the scale. So those
// are picked while the statistics are taken, and all else works on a quarter of the values.
type batchNorm struct {
	kernels.BatchNorm
	in, out                      tensor
	scale, shift, mean, variance tensor
	picked                       []float32 // the input behind each output

	// For each channel: y = gain·(x−centre) + shift, and dx = gain·dy + slope·(x−centre) + offset.
	centre, spread, gain, slope, offset, zeros []float32
	totals                                     [][]float64 // each thread's two sums for each channel
	partial                                    [][]float32 // those of its last few rows
}

func newBatchNorm(l *layout, op kernels.BatchNorm, at operands) kernels.Kernel {
	in := at.in[0]
	b := &batchNorm{BatchNorm: op, in: in, out: at.out, picked: in.data}
	b.scale, b.shift, b.mean, b.variance = at.params[0], at.params[1], at.params[2], at.params[3]
	for _, v := range []*[]float32{&b.centre, &b.spread, &b.gain, &b.slope, &b.offset, &b.zeros} {
		*v = aligned(in.C)
	}
	for range l.team.size {
		b.totals = append(b.totals, make([]float64, 2*in.C, 2*in.C+cacheLine))
		b.partial = append(b.partial, aligned(2*in.C))
	}
	if op.Then.Pool {
		if b.picked = b.out.data; b.out.grad != nil {
			b.picked = aligned(b.out.Len())
		}
	}
	inRows := func(work func(thread, lo, hi int)) func() { return l.team.split(in.N*in.H, in.row(), work) }
	outRows := func(work func(thread, lo, hi int)) func() { return l.team.split(in.N*b.out.H, b.out.row(), work) }
	k := passes{inOrder(b.begin, inRows(b.survey), b.settle, outRows(b.normalise)), inOrder(b.begin, outRows(b.weigh), b.settleBack)}
	if in.grad != nil {
		k.backward = inOrder(k.backward, inRows(b.spreadBack))
	}
	return k
}

func (b *batchNorm) begin() {
	for _, t := range b.totals {
		clear(t)
	}
}

// tally adds Σa and Σa·b of one row to a thread's sums, where a and b are two rows less their
// centres. Those move to its totals, which are more precise, every few rows and after its last.
func (b *batchNorm) tally(thread, rowsLeft int, first, firstCentre, second, secondCentre []float32) {
	partial, totals := b.partial[thread], b.totals[thread]
	n := b.in.C
	out, in := linesOf(0, partial, partial[n:]), linesOf(n, first, firstCentre, second[:len(first)], secondCentre)
	addMoments(&out, &in, len(first)/n, n)
	if rowsLeft%32 == 0 {
		for i, v := range partial {
			totals[i] += float64(v)
		}
		clear(partial)
	}
}

func (b *batchNorm) total(c int) (first, second float64) {
	for _, t := range b.totals {
		first, second = first+t[c], second+t[b.in.C+c]
	}
	return first, second
}

// pivot is near enough to the mean that sums of squares about it do not cancel.
func (b *batchNorm) pivot() []float32 {
	return b.in.data[b.in.H/2*b.in.row()+b.in.W/2*b.in.C:][:b.in.C]
}

// pooled gives the output row that starts at an input row, or −1.
func (b *batchNorm) pooled(row int) int {
	if y := row % b.in.H; y%2 == 0 && y/2 < b.out.H {
		return row/b.in.H*b.out.H + y/2
	}
	return -1
}

// survey and spreadBack run backwards, to meet the convolution before them at the end that is in the cache.
func (b *batchNorm) survey(thread, lo, hi int) {
	n, m := b.in.row(), b.out.row()
	for r := hi - 1; r >= lo; r-- {
		if o := b.pooled(r); b.Then.Pool && o >= 0 {
			pickRow(b.picked[o*m:][:m], b.in.data[r*n:][:2*n], b.scale.data)
		}
		if x := b.in.data[r*n:][:n]; b.Learn {
			b.tally(thread, r-lo, x, b.pivot(), x, b.pivot())
		}
	}
}

func (b *batchNorm) count() float64 { return float64(b.in.N * b.in.H * b.in.W) }

func (b *batchNorm) settle() {
	n := b.count()
	for c, pivot := range b.pivot() {
		mean, variance := float64(b.mean.data[c]), float64(b.variance.data[c])
		if b.Learn {
			sum, squares := b.total(c)
			mean, variance = float64(pivot)+sum/n, max(squares/n-sum/n*sum/n, 0)
			b.mean.data[c] += b.Momentum * (float32(mean) - b.mean.data[c])
			b.variance.data[c] += b.Momentum * (float32(variance*n/max(n-1, 1)) - b.variance.data[c])
		}
		b.centre[c], b.spread[c] = float32(mean), float32(math.Sqrt(variance+float64(b.Epsilon)))
		b.gain[c] = b.scale.data[c] / b.spread[c]
	}
}

func (b *batchNorm) normalise(_, lo, hi int) {
	m := b.out.row()
	for r := lo; r < hi; r++ {
		y := b.out.data[r*m:][:m]
		affineRow(y, b.picked[r*m:], b.centre, b.gain, b.shift.data)
		activate(b.Then.Activation, y)
	}
}

// weigh takes the gradient through the activation, and sums what the parameters need.
func (b *batchNorm) weigh(thread, lo, hi int) {
	m := b.out.row()
	for r := lo; r < hi; r++ {
		g := b.out.grad[r*m:][:m]
		applySlope(b.Then.Activation, g, b.out.data[r*m:])
		b.tally(thread, hi-1-r, g, b.zeros, b.picked[r*m:], b.centre)
	}
}

func (b *batchNorm) settleBack() {
	for c, spread := range b.spread {
		ofShift, ofScale := b.total(c)
		ofScale /= float64(spread)
		if b.scale.grad != nil {
			b.scale.grad[c] = float32(ofScale)
		}
		if b.shift.grad != nil {
			b.shift.grad[c] = float32(ofShift)
		}
		if b.Learn {
			b.slope[c], b.offset[c] = -b.gain[c]*float32(ofScale/b.count())/spread, -b.gain[c]*float32(ofShift/b.count())
		}
	}
}

func (b *batchNorm) spreadBack(_, lo, hi int) {
	n, m := b.in.row(), b.out.row()
	for r := hi - 1; r >= lo; r-- {
		dx, x := b.in.grad[r*n:], b.in.data[r*n:]
		switch o := b.pooled(r); {
		case !b.Then.Pool:
			out, in := linesOf(b.in.C, dx), linesOf(b.in.C, x, b.centre, b.slope, b.offset, b.out.grad[r*n:], b.gain)
			affinePlus(&out, &in, b.in.W, b.in.C)
		case o >= 0:
			normBackPooledRow(b, dx[:2*n], x[:2*n], b.out.grad[o*m:][:m], b.picked[o*m:])
			for row := n; 2*m < n && row <= 2*n; row += n { // an odd last column
				affineRow(dx[row-b.in.C:row], x[row-b.in.C:], b.centre, b.slope, b.offset)
			}
		case r%b.in.H == 2*b.out.H: // an odd last row
			affineRow(dx[:n], x, b.centre, b.slope, b.offset)
		}
	}
}

// pickRow writes the first value of each 2×2 block of two rows that is largest once scaled.
func pickRow(dst, rows, scale []float32) {
	var zero simd.Float32s
	upper, lower := halves(rows)
	out, end, pixel := start(dst), 4*len(dst), 4*len(scale)
	for c := 0; c < pixel; c += 4 * lanes {
		s := load(start(scale), c)
		sign, flat := splat(-1).IfElse(s.Less(zero), splat(1)), s.Equal(zero)
		for i, j := c, c; i < end; i, j = i+pixel, j+2*pixel {
			first := load(upper, j)
			top, bottom := first.Mul(sign).Max(load(upper, j+pixel).Mul(sign)), load(lower, j).Mul(sign).Max(load(lower, j+pixel).Mul(sign))
			store(out, i, first.IfElse(flat, top.Max(bottom).Mul(sign)))
		}
	}
	avx.Leave()
}

// affineRow writes slope·(x−centre) + offset.
func affineRow(dst, x, centre, slope, offset []float32) {
	n := len(centre)
	out, in := linesOf(n, dst), linesOf(n, x[:len(dst)], centre, slope, offset)
	affine(&out, &in, len(dst)/n, n)
}

func normBackPooledRow(b *batchNorm, dx, x, dy, picked []float32) {
	outUpper, outLower := halves(dx)
	upper, lower := halves(x)
	grads, winners, end, pixel := start(dy), start(picked[:len(dy)]), 4*len(dy), 4*b.in.C
	for c := 0; c < pixel; c += 4 * lanes {
		centre, gain, slope, offset := load(start(b.centre), c), load(start(b.gain), c), load(start(b.slope), c), load(start(b.offset), c)
		for i, j := c, c; i < end; i, j = i+pixel, j+2*pixel {
			// The first input that equals the winner takes the gradient, and leaves zero.
			winner, left := load(winners, i), load(grads, i).Mul(gain)
			v0, v1, v2, v3 := load(upper, j), load(upper, j+pixel), load(lower, j), load(lower, j+pixel)
			g0 := left.Masked(v0.Equal(winner))
			left = left.Sub(g0)
			g1 := left.Masked(v1.Equal(winner))
			left = left.Sub(g1)
			g2 := left.Masked(v2.Equal(winner))
			store(outUpper, j, v0.Sub(centre).MulAdd(slope, offset).Add(g0))
			store(outUpper, j+pixel, v1.Sub(centre).MulAdd(slope, offset).Add(g1))
			store(outLower, j, v2.Sub(centre).MulAdd(slope, offset).Add(g2))
			store(outLower, j+pixel, v3.Sub(centre).MulAdd(slope, offset).Add(left.Sub(g2)))
		}
	}
	avx.Leave()
}
