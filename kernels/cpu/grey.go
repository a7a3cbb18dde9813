//go:build goexperiment.simd

package cpu

import "sulcus/kernels"

// newGrey returns a kernel for the usual first layer at inference: a 3×3 convolution of one channel,
// with a pool. It has too little depth for a matrix product to repay storing the sums.
func newGrey(l *layout, c convolution, at operands) kernels.Kernel {
	in, out := c.in, at.out
	if lanes > 4 && !nativeLoops() { // the compiler would mix SSE into the loop: see avx.Leave
		return nil
	}
	if c.Window != kernels.Same(3) || in.C != 1 || !c.Then.Pool || c.Filters%lanes != 0 || out.grad != nil {
		return nil
	}
	bias, floor, width := aligned(c.Filters), floorOf(c.Then.Activation, c.Filters), in.W+2
	if c.Bias {
		bias = at.params[1].data
	}
	memory := l.perThread(4 * width)
	return passes{forward: l.team.split(out.N*out.H, 4*out.row(), func(thread, lo, hi int) {
		var from, to lines
		rows := memory.of(thread)
		clear(rows)
		from.spread(rows, 4, width, 2)
		from.at[4], from.at[5] = start(bias), start(floor)
		for tap := range 9 {
			from.at[6+tap] = start(c.weights.data[tap*c.Filters:])
		}
		for r := lo; r < hi; r++ {
			image, top := r/out.H, r%out.H*2-1
			for i := range 4 {
				if row, y := rows[i*width+1:][:in.W], top+i; y < 0 || y >= in.H {
					clear(row)
				} else {
					copy(row, in.data[(image*in.H+y)*in.W:])
				}
			}
			values := out.data[r*out.row():][:out.row()]
			poolGrey(to.spread(values, 1, 0, c.Filters), &from, out.W, c.Filters)
			activateFloored(c.Then.Activation, values)
		}
	})}
}
