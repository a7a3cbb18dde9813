//go:build goexperiment.simd

package cpu

import (
	"simd"

	"sulcus/internal/avx"
	"sulcus/kernels"
)

// exponentialScales gives ELU's or SELU's factors for the positive and the negative side.
func exponentialScales(a kernels.Activation) (positive, negative float32) {
	if a.Function == kernels.SELU {
		return kernels.SELUScale, kernels.SELUScale * kernels.SELUAlpha
	}
	return 1, a.Alpha
}

// activate applies a to values, in place. They are whole vectors. NaN stays NaN, so that a diverged training shows in its loss.
func activate(a kernels.Activation, values []float32) {
	switch a.Function {
	case kernels.ReLU:
		l := linesOf(0, values)
		rectify(&l, &l, 1, len(values))
	case kernels.LeakyReLU:
		leak(values, a.Alpha)
	case kernels.ELU, kernels.SELU:
		positive, negative := exponentialScales(a)
		exponential(values, false, 1, positive, negative)
	case kernels.Sigmoid:
		exponential(values, true, -1, 1, 0)
	case kernels.Tanh:
		exponential(values, true, 2, 0, 1)
	}
}

func leak(values []float32, alpha float32) {
	var zero simd.Float32s
	p, slope, step := start(values), splat(alpha), 4*zero.Len()
	for i := 0; i < 4*len(values); i += step {
		x := load(p, i)
		store(p, i, x.IfElse(x.Greater(zero), x.Mul(slope)))
	}
	avx.Leave()
}

// exponential takes e = exp(rate·x) − 1 to (a + b·e)/(e + 2) for a ratio, and otherwise to b·e, or a·x above zero.
// It writes the exponent as n·ln 2 + r, and sums a series in r, to within a few units in the last place.
func exponential(values []float32, ratio bool, rate, a, b float32) {
	var zero simd.Float32s
	gain, first, second, low, high := splat(rate), splat(a), splat(b), splat(-40), splat(40)
	rounder := splat(1<<23 + 1<<22 + 127) // leaves n, biased like an exponent, in the low bits
	perLog, logHigh, logLow, one, two := splat(1.442695), splat(-0.693359375), splat(2.1219444e-4), splat(1), splat(2)
	c2, c3, c4, c5, c6 := splat(1.0/2), splat(1.0/6), splat(1.0/24), splat(1.0/120), splat(1.0/720)
	p, step := start(values), 4*zero.Len()
	for i := 0; i < 4*len(values); i += step {
		x := load(p, i)
		t := x.Mul(gain)
		t = larger(high.IfElse(t.Greater(high), t), low)
		biased := t.MulAdd(perLog, rounder)
		n, power := biased.Sub(rounder), biased.ToBits().ShiftAllLeft(23).BitsToFloat32()
		r := n.MulAdd(logLow, n.MulAdd(logHigh, t))
		series := r.MulAdd(c6, c5).MulAdd(r, c4).MulAdd(r, c3).MulAdd(r, c2).MulAdd(r.Mul(r), r)
		e := series.MulAdd(power, power.Sub(one))
		if ratio {
			store(p, i, e.MulAdd(second, first).Div(e.Add(two)))
		} else {
			store(p, i, x.Mul(first).IfElse(x.Greater(zero), e.Mul(second)))
		}
	}
	avx.Leave()
}

// applySlope multiplies gradients, in place, by the slope of a where it gave outputs. They are whole vectors.
func applySlope(a kernels.Activation, gradients, outputs []float32) {
	switch outputs = outputs[:len(gradients)]; a.Function {
	case kernels.ReLU:
		kinkedSlope(gradients, outputs, 1, 0, 0)
	case kernels.LeakyReLU:
		kinkedSlope(gradients, outputs, 1, a.Alpha, 0)
	case kernels.ELU, kernels.SELU:
		positive, negative := exponentialScales(a)
		kinkedSlope(gradients, outputs, positive, negative, 1)
	case kernels.Sigmoid:
		smoothSlope(gradients, outputs, 0)
	case kernels.Tanh:
		smoothSlope(gradients, outputs, 1)
	}
}

// kinkedSlope is positive for an output y above zero, and otherwise negative + growth·y.
func kinkedSlope(gradients, outputs []float32, positive, negative, growth float32) {
	var zero simd.Float32s
	above, below, perOutput := splat(positive), splat(negative), splat(growth)
	g, out, step := start(gradients), start(outputs), 4*zero.Len()
	for i := 0; i < 4*len(gradients); i += step {
		y := load(out, i)
		store(g, i, load(g, i).Mul(above.IfElse(y.Greater(zero), y.MulAdd(perOutput, below))))
	}
	avx.Leave()
}

// smoothSlope is (1 − y)·(y + depth) for outputs y that lie between −depth and 1.
func smoothSlope(gradients, outputs []float32, depth float32) {
	one, floor := splat(1), splat(depth)
	g, out, step := start(gradients), start(outputs), 4*one.Len()
	for i := 0; i < 4*len(gradients); i += step {
		y := load(out, i)
		store(g, i, load(g, i).Mul(one.Sub(y).Mul(y.Add(floor))))
	}
	avx.Leave()
}
