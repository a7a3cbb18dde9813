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
	var numbers [3]float32
	l := linesOf(0, values, numbers[:])
	switch a.Function {
	case kernels.ReLU:
		rectify(&l, &l, 1, len(values))
	case kernels.LeakyReLU:
		numbers[0] = a.Alpha
		leak(&l, &l, 1, len(values))
	case kernels.ELU, kernels.SELU:
		numbers[0], numbers[1] = exponentialScales(a)
		exponentialUnit(&l, &l, 1, len(values))
	case kernels.Sigmoid:
		numbers = [3]float32{1, 0, -1}
		exponentialRatio(&l, &l, 1, len(values))
	case kernels.Tanh:
		numbers = [3]float32{0, 1, 2}
		exponentialRatio(&l, &l, 1, len(values))
	}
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
