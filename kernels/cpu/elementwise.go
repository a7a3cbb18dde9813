//go:build goexperiment.simd

package cpu

import (
	"simd"

	"sulcus/internal/avx"
	"sulcus/kernels"
)

// columns are runs of equal length from the tensors of an elementwise operator. The first is written.
type columns [4][]float32

// piece is the number of floats that go through all of an operator's passes together, in the first cache.
const piece = 1024

// elementwise returns a function that gives work all the elements of some tensors, in pieces
// of whole vectors, across threads. Work may write to the first few tensors.
func elementwise(l *layout, tensors columns, written int, work func(columns)) func() {
	n := len(tensors[0])
	if n == 0 {
		return func() {}
	}
	whole, tail := n/cacheLine*cacheLine, aligned(len(tensors)*cacheLine)
	cut := func(lo, hi int) (c columns) {
		for i, t := range tensors {
			if t != nil {
				c[i] = t[lo:hi]
			}
		}
		return c
	}
	body := l.team.split(divideUp(whole, piece), piece, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			work(cut(i*piece, min((i+1)*piece, whole)))
		}
	})
	if whole == n {
		return body
	}
	return func() {
		body()
		var staged columns
		rest := cut(whole, n)
		for i := range staged {
			staged[i] = tail[i*cacheLine:][:cacheLine]
			copy(staged[i], rest[i])
		}
		work(staged)
		for i := range written {
			copy(rest[i], staged[i])
		}
	}
}

// copyBack returns a function that takes the output's gradient through an activation to each input that wants it.
func copyBack(l *layout, a kernels.Activation, at operands) func() {
	if at.out.grad == nil {
		return nil
	}
	tensors := columns{at.out.grad, at.in[0].grad, nil, at.out.data}
	if len(at.in) > 1 {
		tensors[2] = at.in[1].grad
	}
	return elementwise(l, tensors, 3, func(c columns) {
		applySlope(a, c[0], c[3])
		copy(c[1], c[0])
		copy(c[2], c[0])
	})
}

func newActivation(l *layout, op kernels.Activation, at operands) kernels.Kernel {
	return passes{elementwise(l, columns{at.out.data, at.in[0].data}, 1, func(c columns) {
		copy(c[0], c[1])
		activate(op, c[0])
	}), copyBack(l, op, at)}
}

func newAdd(l *layout, op kernels.Add, at operands) kernels.Kernel {
	return passes{elementwise(l, columns{at.out.data, at.in[0].data, at.in[1].data}, 1, func(c columns) {
		sum(c[0], c[1], c[2])
		activate(op.Then, c[0])
	}), copyBack(l, op.Then, at)}
}

func sum(dst, a, b []float32) {
	var v simd.Float32s
	out, p, q, step := start(dst), start(a[:len(dst)]), start(b[:len(dst)]), 4*v.Len()
	for i := 0; i < 4*len(dst); i += step {
		store(out, i, load(p, i).Add(load(q, i)))
	}
	avx.Leave()
}

func newConcat(l *layout, at operands) kernels.Kernel {
	out := at.out
	each := func(carry func(in *tensor, part, whole int)) func() {
		return l.team.split(out.Len()/out.C, out.C, func(_, lo, hi int) {
			for pixel := lo; pixel < hi; pixel++ {
				whole := pixel * out.C
				for i := range at.in {
					carry(&at.in[i], pixel*at.in[i].C, whole)
					whole += at.in[i].C
				}
			}
		})
	}
	return passes{each(func(in *tensor, part, whole int) {
		copy(out.data[whole:], in.data[part:][:in.C])
	}), each(func(in *tensor, part, whole int) {
		if in.grad != nil {
			copy(in.grad[part:][:in.C], out.grad[whole:])
		}
	})}
}

func newSample(l *layout, render func(*kernels.Draw, []float32), at operands) kernels.Kernel {
	draws, size := kernels.Rows[kernels.Draw](at.in[0].data), at.out.Len()/at.out.N
	return passes{forward: l.team.split(at.out.N, 4*size, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			render(&draws[i], at.out.data[i*size:][:size])
		}
	})}
}
