//go:build goexperiment.simd

package cpu

import (
	"simd"

	"sulcus/internal/avx"
	"sulcus/kernels"
)

// lrn works on a few pixels at a time, laid out with zeros between them, so that a sum over
// neighbouring channels is a sum of shifted vectors. The backward pass works out the denominators again.
type lrn struct {
	kernels.LRN
	in, out       tensor
	before, after int // channels in a sum, beside its own
	stride, batch int // floats to a pixel in the terms; pixels at a time
	terms, kept   region
}

// usualBeta is the only exponent that lrn takes. It needs nothing but square roots.
const usualBeta = 0.75

func newLRN(l *layout, op kernels.LRN, at operands) kernels.Kernel {
	n := &lrn{LRN: op, in: at.in[0], out: at.out, before: (op.Size - 1) / 2, after: op.Size / 2}
	n.stride = n.in.C + roundUp(n.after, lanes)
	n.batch = max(1, piece/n.stride)
	n.terms, n.kept = l.perThread((n.batch+1)*n.stride), l.perThread(n.batch*n.in.C)
	each := func(work func(thread, first, floats int)) func() {
		return l.team.split(n.in.Len()/n.in.C, n.in.C*op.Size, func(thread, lo, hi int) {
			clear(n.terms.of(thread))
			for pixel := lo; pixel < hi; pixel += n.batch {
				work(thread, pixel*n.in.C, min(n.batch, hi-pixel)*n.in.C)
			}
		})
	}
	k := passes{forward: each(func(thread, first, floats int) { lrnForward(n, thread, first, floats) })}
	if n.in.grad != nil {
		k.backward = each(func(thread, first, floats int) { lrnBackward(n, thread, first, floats) })
	}
	return k
}

// lrnSquares spreads the squares of some pixels over a thread's terms, and returns where those start.
func lrnSquares(n *lrn, thread int, x []float32) pointer {
	var v simd.Float32s
	in, terms, pixel, gap := start(x), start(n.terms.of(thread)[n.stride-n.in.C:]), 4*n.in.C, 4*(n.stride-n.in.C)
	for i, j := 0, 0; i < 4*len(x); j += gap {
		for end := i + pixel; i < end; i, j = i+4*v.Len(), j+4*v.Len() {
			v = load(in, i)
			store(terms, j, v.Mul(v))
		}
	}
	return terms
}

// neighbours sums size vectors, each a float on from the last.
func neighbours(p pointer, offset, size int) (total vector) {
	for i := offset; i < offset+4*size; i += 4 {
		total = total.Add(load(p, i))
	}
	return total
}

func lrnForward(n *lrn, thread, first, floats int) {
	x := n.in.data[first:][:floats]
	in, out, terms := start(x), start(n.out.data[first:][:floats]), lrnSquares(n, thread, x)
	alpha, bias, pixel, gap := splat(n.Alpha/float32(n.Size)), splat(n.Bias), 4*n.in.C, 4*(n.stride-n.in.C)
	for i, j := 0, -4*n.before; i < 4*floats; j += gap {
		for end := i + pixel; i < end; i, j = i+4*bias.Len(), j+4*bias.Len() {
			root := neighbours(terms, j, n.Size).MulAdd(alpha, bias).Sqrt()
			store(out, i, load(in, i).Div(root.Mul(root.Sqrt())))
		}
	}
	avx.Leave()
}

// lrnBackward computes dx = dy/d^¾ − 2·¾·Alpha/Size · x · Σ dy·y/d, for denominators d, over the channels that x is in the sum of.
func lrnBackward(n *lrn, thread, first, floats int) {
	x := n.in.data[first:][:floats]
	in, terms, kept := start(x), lrnSquares(n, thread, x), start(n.kept.of(thread))
	dx, dy := start(n.in.grad[first:][:floats]), start(n.out.grad[first:][:floats])
	alpha, bias, pixel, gap := splat(n.Alpha/float32(n.Size)), splat(n.Bias), 4*n.in.C, 4*(n.stride-n.in.C)
	one, pull, step := splat(1), splat(-2*n.Beta*n.Alpha/float32(n.Size)), 4*bias.Len()
	for i, j := 0, -4*n.before; i < 4*floats; j += gap {
		for end := i + pixel; i < end; i, j = i+step, j+step {
			inverse := one.Div(neighbours(terms, j, n.Size).MulAdd(alpha, bias))
			root := inverse.Sqrt()
			direct := load(dy, i).Mul(root.Mul(root.Sqrt()))
			store(dx, i, direct)
			store(kept, i, direct.Mul(load(in, i)).Mul(inverse))
		}
	}
	for i, j := 0, 0; i < 4*floats; j += gap {
		for end := i + pixel; i < end; i, j = i+step, j+step {
			store(terms, j, load(kept, i))
		}
	}
	for i, j := 0, -4*n.after; i < 4*floats; j += gap {
		for end := i + pixel; i < end; i, j = i+step, j+step {
			store(dx, i, neighbours(terms, j, n.Size).MulAdd(load(in, i).Mul(pull), load(dx, i)))
		}
	}
	avx.Leave()
}
