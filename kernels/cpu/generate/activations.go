package main

// activations take line 0 of in to their result. Line 1 holds their numbers, so they take one run.
func activations() []*loop {
	x, given := read(opIn, 0), func(at int) *expr { return &expr{op: opScalar, n: 1, at: at} }

	leak := &loop{name: "leak"} // by a slope
	leak.store(0, apply("MulAdd", apply("smaller", x, number(0)), given(0), apply("larger", x, number(0))))

	// With e = exp(x) − 1, it is a·x above zero and b·e below.
	unit := &loop{name: "exponentialUnit"}
	e := expMinusOne(unit, apply("smaller", x, number(0)))
	unit.store(0, apply("MulAdd", e, given(1), apply("Mul", apply("larger", x, number(0)), given(0))))

	// With e = exp(rate·x) − 1, it is (a + b·e)/(e + 2).
	ratio := &loop{name: "exponentialRatio"}
	e = expMinusOne(ratio, apply("smaller", apply("Mul", x, given(2)), number(40)))
	ratio.store(0, apply("Div", apply("MulAdd", e, given(1), given(0)), apply("Add", e, number(2))))

	return []*loop{leak, unit, ratio}
}

// expMinusOne writes the exponent as n·ln 2 + r, and sums a series in r, to within a few units in the last place.
func expMinusOne(l *loop, exponent *expr) *expr {
	rounder := number(1<<23 + 1<<22 + 127) // leaves n, biased like an exponent, in the low bits
	t := l.let(apply("larger", exponent, number(-40)))
	biased := l.let(apply("MulAdd", t, number(1.442695), rounder))
	n := l.let(apply("Sub", biased, rounder))
	r := l.let(apply("MulAdd", n, number(-0.693359375), t))
	r = l.let(apply("MulAdd", n, number(2.1219444e-4), r))
	series := number(1.0 / 720)
	for _, divisor := range []float64{120, 24, 6, 2} {
		series = apply("MulAdd", series, r, number(1/divisor))
	}
	series = l.let(apply("MulAdd", series, apply("Mul", r, r), r))
	power := l.let(apply(opPower, biased))
	return l.let(apply("MulAdd", series, power, l.let(apply("Sub", power, number(1)))))
}
