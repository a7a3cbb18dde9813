package main

// epilogues are the loops that end nearly every convolution at inference.
func epilogues() []*loop {
	largest := func(l *loop, v [4]*expr) *expr {
		return apply("larger", l.let(apply("larger", v[0], v[1])), l.let(apply("larger", v[2], v[3])))
	}

	rectify := &loop{name: "rectify"}
	rectify.store(0, apply("larger", read(opIn, 0), number(0)))

	// A bias is followed by a floor, in the next line, which is zero to rectify and otherwise −∞.
	shifted := func(e *expr, bias int) *expr {
		return apply("larger", apply("Add", e, read(opChannel, bias)), read(opChannel, bias+1))
	}

	addChannels := &loop{name: "addChannels"}
	addChannels.store(0, shifted(read(opIn, 0), 1))

	// Lines 0 to 3 are the corners of a block, and line 4 is the bias.
	pool := &loop{name: "poolBlocks"}
	pool.store(0, shifted(largest(pool, [4]*expr{read(opIn, 0), read(opIn, 1), read(opIn, 2), read(opIn, 3)}), 4))

	// A 3×3 convolution of one channel, pooled. Lines 0 to 3 are rows of the picture, 4 and 5 the bias and floor, and the rest are taps.
	grey := &loop{name: "poolGrey"}
	var taps [9]*expr
	var sums [4]*expr
	for pixel := range 16 {
		value := grey.let(&expr{op: opScalar, n: pixel / 4, at: pixel % 4})
		for corner, sum := range sums {
			y, x := pixel/4-corner/2, pixel%4-corner%2
			if min(y, x) < 0 || max(y, x) > 2 {
				continue
			}
			tap := &taps[3*y+x]
			if *tap == nil {
				*tap = grey.let(read(opChannel, 6+3*y+x))
			}
			if sum == nil {
				sums[corner] = grey.let(apply("Mul", value, *tap))
			} else {
				sums[corner] = grey.let(apply("MulAdd", value, *tap, sum))
			}
		}
	}
	grey.store(0, shifted(largest(grey, sums), 4))

	return []*loop{rectify, addChannels, pool, grey}
}

// mover copies runs that are too short to repay a call to copy.
func mover() []*loop {
	move := &loop{name: "move"}
	move.store(0, read(opIn, 0))
	return []*loop{move}
}

// normalisations are the passes of batch normalisation. Line 0 of in is a row, and line 1 its centres.
func normalisations() []*loop {
	centred := func(line int) *expr { return apply("Sub", read(opIn, line), read(opChannel, line+1)) }

	// Lines 2 and 3 are a second row and its centres. The lines of out stand still, and gather Σa and Σa·b.
	moments := &loop{name: "addMoments"}
	a := moments.let(centred(0))
	moments.store(0, apply("Add", a, read(opOut, 0)))
	moments.store(1, apply("Add", apply("Mul", a, centred(2)), read(opOut, 1)))

	// Lines 2 and 3 are a slope and an offset.
	line := apply("MulAdd", centred(0), read(opChannel, 2), read(opChannel, 3))
	affine := &loop{name: "affine"}
	affine.store(0, line)

	// Lines 4 and 5 are a row of gradients and their gain.
	back := &loop{name: "affinePlus"}
	back.store(0, apply("MulAdd", read(opIn, 4), read(opChannel, 5), line))

	return []*loop{moments, affine, back}
}
