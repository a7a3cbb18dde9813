//go:build goexperiment.simd

package cpu

import (
	"simd"

	"sulcus/internal/avx"
	"sulcus/kernels"
)

// negligible is the size below which a weight or a moment becomes zero. Those of a dead unit
// would otherwise decay into subnormal numbers, which many processors handle a hundred times more slowly.
const negligible = 1e-30

func flush(x, floor vector) vector {
	var zero simd.Float32s
	return zero.IfElse(x.Abs().Less(floor), x)
}

func newUpdate(l *layout, op kernels.Update, at operands) kernels.Kernel {
	step := &kernels.Rows[kernels.Step](at.in[1].data)[0]
	part := func(lo, hi int, decay float32) func() {
		w, m, v, g := at.out.data[lo:hi], at.params[0].data[lo:hi], at.params[1].data[lo:hi], at.in[0].data[lo:hi]
		return elementwise(l, columns{w, m, v, g}, 3, func(c columns) { update(&op, step, decay, c) })
	}
	decayed := min(op.Decayed, at.out.Len())
	return passes{forward: inOrder(part(0, decayed, 1), part(decayed, at.out.Len(), 0))}
}

// factors are the numbers of an update. They are worked out apart from its vector loop: see avx.Leave.
type factors struct {
	kernels.Update
	kernels.Step
	keep, rest1, rest2 float32
	plain              bool
}

// update changes weights and their two moments by their gradients, with a decay of one or zero.
func update(op *kernels.Update, step *kernels.Step, decay float32, c columns) {
	f := factors{*op, *step, 1 - decay*step.Shrink, 1 - op.Beta1, 1 - op.Beta2, op.Beta1 == 0}
	f.L2 *= decay
	updateVectors(&f, &c)
}

func updateVectors(f *factors, c *columns) {
	weights, first, second, grads, end := start(c[0]), start(c[1]), start(c[2]), start(c[3]), 4*len(c[0])
	l2, keep, floor := splat(f.L2), splat(f.keep), splat(negligible)
	beta1, beta2, ofMoment, next := splat(f.Beta1), splat(f.Beta2), splat(f.OfMoment), 4*floor.Len()
	rest1, rest2, ofGradient, epsilon := splat(f.rest1), splat(f.rest2), splat(f.OfGradient), splat(f.Epsilon)
	switch {
	case f.Rule == kernels.Momentum && f.plain:
		for i := 0; i < end; i += next {
			w := load(weights, i)
			store(weights, i, flush(w.Mul(keep).Sub(w.MulAdd(l2, load(grads, i)).Mul(ofMoment)), floor))
		}
	case f.Rule == kernels.Momentum:
		for i := 0; i < end; i += next {
			w := load(weights, i)
			m := flush(load(first, i).MulAdd(beta1, w.MulAdd(l2, load(grads, i))), floor)
			store(first, i, m)
			store(weights, i, flush(w.Mul(keep).Sub(m.Mul(ofMoment)), floor))
		}
	default:
		squares := f.Rule == kernels.RootMeanSquare
		for i := 0; i < end; i += next {
			w := load(weights, i)
			g := w.MulAdd(l2, load(grads, i))
			m, v := flush(load(first, i).MulAdd(beta1, g.Mul(rest1)), floor), load(second, i).Mul(beta2)
			change := m.Mul(ofMoment)
			if squares {
				v = flush(g.Mul(rest2).MulAdd(g, v), floor)
				change = g.MulAdd(ofGradient, change).Div(v.Sqrt().Add(epsilon))
			} else {
				v = flush(larger(g.Abs(), v), floor)
				change = change.Div(v.Add(epsilon))
			}
			store(first, i, m)
			store(second, i, v)
			store(weights, i, flush(w.Mul(keep).Sub(change), floor))
		}
	}
	avx.Leave()
}

func newAverage(l *layout, at operands) kernels.Kernel {
	step := &kernels.Rows[kernels.Step](at.in[1].data)[0]
	return passes{forward: elementwise(l, columns{at.out.data, at.in[0].data}, 1, func(c columns) { blend(c[0], c[1], step.Blend) })}
}

func blend(average, latest []float32, share float32) {
	dst, src, by, floor := start(average), start(latest[:len(average)]), splat(share), splat(negligible)
	for i := 0; i < 4*len(average); i += 4 * by.Len() {
		a := load(dst, i)
		store(dst, i, flush(load(src, i).Sub(a).MulAdd(by, a), floor))
	}
	avx.Leave()
}
