//go:build goexperiment.simd

package cpu

import "sulcus/kernels"

// newNarrowAverage returns nil, or an average pool for inference on too few channels to fill a vector,
// such as a gate's on the picture itself. It adds whole rows first, which leaves little for plain loops.
func newNarrowAverage(l *layout, op kernels.Pool, at operands) kernels.Kernel {
	in, out := at.in[0], at.out
	if !op.Average || in.C >= lanes || in.grad != nil || op.Top+op.Left+op.Bottom+op.Right > 0 ||
		(out.H-1)*op.StrideH+op.H > in.H || (out.W-1)*op.StrideW+op.W > in.W {
		return nil
	}
	memory, share := l.perThread(in.row()), 1/float32(op.H*op.W)
	return passes{forward: l.team.split(out.N*out.H, op.H*in.row(), func(thread, lo, hi int) {
		sums := memory.of(thread)[:in.row()]
		for r := lo; r < hi; r++ {
			clear(sums)
			for y := range op.H {
				addTo(sums, in.data[(r/out.H*in.H+r%out.H*op.StrideH+y)*in.row():][:in.row()])
			}
			for i := range out.row() {
				var total float32
				for x := range op.W {
					total += sums[(i/in.C*op.StrideW+x)*in.C+i%in.C]
				}
				out.data[r*out.row()+i] = total * share
			}
		}
	})}
}
