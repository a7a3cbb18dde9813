//go:build goexperiment.simd

package cpu

import (
	"math"
	"simd"

	"sulcus/internal/avx"
	"sulcus/kernels"
)

// An epilogue takes a convolution's sums to its output, through bias, pool and activation, while
// they are still in the cache, and takes the gradient back. Sums have their channels padded to whole
// vectors. Rows are those of the output, counted through the batch.
type epilogue struct {
	kernels.Epilogue
	out, bias tensor
	width     int // of the sums, in pixels
	channels  int // padded
	fold      int // rows of sums to a row of output
	threads   int

	winners     []float32 // which of its four sums each pooled value took
	shift       []float32 // the padded bias
	floor       []float32 // see floorOf
	biasGrads   region
	wide, wider region // a row of output and of gradient with padded channels
}

func newEpilogue(l *layout, op kernels.Conv, at operands, width int) *epilogue {
	e := &epilogue{Epilogue: op.Then, out: at.out, width: width, channels: padded(op.Filters), fold: 1, threads: l.team.size}
	row := e.out.W * e.channels
	if op.Bias {
		e.bias = at.params[1]
	}
	if e.Pool {
		e.fold = 2
		if e.out.grad != nil {
			e.winners = aligned(e.out.N * e.out.H * row)
		}
	}
	e.shift, e.floor, e.biasGrads = aligned(e.channels), floorOf(e.Activation, e.channels), l.perThread(e.channels)
	if e.ragged() {
		e.wide, e.wider = l.perThread(row), l.perThread(row)
	}
	return e
}

// floorOf gives the least value of each channel, so that the loop that adds a bias can be a ReLU too.
func floorOf(a kernels.Activation, channels int) []float32 {
	floor := aligned(channels)
	if a.Function != kernels.ReLU {
		for c := range floor {
			floor[c] = float32(math.Inf(-1))
		}
	}
	return floor
}

// activateFloored finishes values that have been raised to their floor.
func activateFloored(a kernels.Activation, values []float32) {
	if a.Function != kernels.ReLU {
		activate(a, values)
	}
}

func (e *epilogue) ragged() bool { return e.channels != e.out.C }

// inPlace reports whether the sums have the output's layout, and so can live in its memory.
func (e *epilogue) inPlace() bool { return !e.Pool && !e.ragged() }

// size is the number of floats of sums behind a row of output.
func (e *epilogue) size() int { return e.fold * e.width * e.channels }

// spare is the scratch memory needed for the sums of some rows.
func (e *epilogue) spare(rows int) int {
	if e.inPlace() {
		return 0
	}
	return rows * e.size()
}

// place says where the sums of some rows go: in home, the output or its gradient, or else in spare.
func (e *epilogue) place(home, spare []float32, first, rows int) []float32 {
	if e.inPlace() {
		return home[first*e.size():][:rows*e.size()]
	}
	return spare[:rows*e.size()]
}

func (e *epilogue) beginForward() { copy(e.shift, e.bias.data) }

// forward finishes the rows whose sums are given, from row first.
func (e *epilogue) forward(thread int, sums []float32, first int) {
	size, row := e.size(), e.out.W*e.channels
	for r := first; len(sums) > 0; r, sums = r+1, sums[size:] {
		out := e.out.data[r*e.out.row():][:e.out.row()]
		values := sums[:size]
		switch {
		case e.Pool:
			if values = out; e.ragged() {
				values = e.wide.of(thread)[:row]
			}
			if e.winners == nil {
				poolRow(values, sums[:size], e.shift, e.floor)
			} else {
				poolRowNoting(values, e.winners[r*row:][:row], sums[:size], e.shift, e.floor)
			}
		case e.bias.data != nil || e.Activation.Function == kernels.ReLU:
			addToEach(values, e.shift, e.floor)
		}
		activateFloored(e.Activation, values)
		if e.ragged() {
			restride(out, values, e.out.W, e.out.C, e.channels)
		}
	}
}

func (e *epilogue) beginBackward() {
	for thread := range e.threads {
		clear(e.biasGrads.of(thread))
	}
}

// backward fills in the gradient of the sums, from row first.
func (e *epilogue) backward(thread int, sums []float32, first int) {
	size, row := e.size(), e.out.W*e.channels
	for r := first; len(sums) > 0; r, sums = r+1, sums[size:] {
		grad, out := e.out.grad[r*e.out.row():][:e.out.row()], e.out.data[r*e.out.row():]
		if e.ragged() {
			wideGrad, wideOut := e.wider.of(thread)[:row], e.wide.of(thread)
			if !e.Pool {
				wideGrad = sums[:row]
			}
			restride(wideGrad, grad, e.out.W, e.channels, e.out.C)
			restride(wideOut, out, e.out.W, e.channels, e.out.C)
			grad, out = wideGrad, wideOut
		}
		applySlope(e.Activation, grad, out)
		if e.bias.grad != nil {
			sumEach(e.biasGrads.of(thread)[:e.channels], grad)
		}
		if e.Pool {
			unpoolRow(sums[:size], grad, e.winners[r*row:][:row], e.channels)
		}
	}
}

func (e *epilogue) endBackward() {
	clear(e.bias.grad)
	for thread := range e.threads {
		addTo(e.bias.grad, e.biasGrads.of(thread)[:len(e.bias.grad)])
	}
}

// alone makes a kernel of an epilogue with a pool, for sums that are stored whole.
func (e *epilogue) alone(l *layout, sums tensor) passes {
	each := func(all []float32, work func(thread int, sums []float32, first int)) func() {
		return l.team.split(e.out.N*e.out.H, e.size(), func(thread, lo, hi int) {
			for r := lo; r < hi; r++ {
				work(thread, all[(r/e.out.H*sums.H+r%e.out.H*e.fold)*sums.row():][:e.size()], r)
			}
		})
	}
	return passes{inOrder(e.beginForward, each(sums.data, e.forward)), inOrder(e.beginBackward, each(sums.grad, e.backward), e.endBackward)}
}

// addToEach adds shift to each pixel, and raises it to floor.
func addToEach(pixels, shift, floor []float32) {
	l := linesOf(len(shift), pixels, shift, floor)
	addChannels(&l, &l, len(pixels)/len(shift), len(shift))
}

// sumEach adds each pixel to total.
func sumEach(total, pixels []float32) {
	p, end, pixel := start(pixels), 4*len(pixels), 4*len(total)
	for c := 0; c < pixel; c += 4 * lanes {
		var sum simd.Float32s
		for i := c; i < end; i += pixel {
			sum = sum.Add(load(p, i))
		}
		store(start(total), c, sum.Add(load(start(total), c)))
	}
	avx.Leave()
}

// halves gives the two rows that a slice holds.
func halves(rows []float32) (upper, lower pointer) { return start(rows), start(rows[len(rows)/2:]) }

// poolRow writes the maxima of the 2×2 blocks of two rows, plus shift and raised to floor.
func poolRow(dst, rows, shift, floor []float32) {
	n, lower := len(shift), rows[len(rows)/2:]
	out, in := linesOf(n, dst), linesOf(2*n, rows, rows[n:], lower, lower[n:], shift, floor)
	poolBlocks(&out, &in, len(dst)/n, n)
}

// poolRowNoting is poolRow, and notes each maximum's place in its block, from 0 to 3.
func poolRowNoting(dst, winners, rows, shift, floor []float32) {
	upper, lower := halves(rows)
	out, notes, end, pixel := start(dst), start(winners), 4*len(dst), 4*len(shift)
	one, two, three := splat(1), splat(2), splat(3)
	for c := 0; c < pixel; c += 4 * lanes {
		by, least := load(start(shift), c), load(start(floor), c)
		for i, j := c, c; i < end; i, j = i+pixel, j+2*pixel {
			v0, v1, v2, v3 := load(upper, j), load(upper, j+pixel), load(lower, j), load(lower, j+pixel)
			second, fourth := v1.Greater(v0), v3.Greater(v2)
			top, bottom := v1.IfElse(second, v0), v3.IfElse(fourth, v2)
			below := bottom.Greater(top)
			store(out, i, larger(bottom.IfElse(below, top).Add(by), least))
			store(notes, i, three.IfElse(fourth, two).IfElse(below, one.Masked(second)))
		}
	}
	avx.Leave()
}

// unpoolRow fills two rows with zeros, but for each gradient at its winner's place.
func unpoolRow(rows, gradients, winners []float32, channels int) {
	var zero simd.Float32s
	upper, lower := halves(rows)
	grads, notes, end, pixel := start(gradients), start(winners), 4*len(gradients), 4*channels
	one, two, three := splat(1), splat(2), splat(3)
	for first := 0; first < end; first += pixel {
		for i, j := first, 2*first; i < first+pixel; i, j = i+4*zero.Len(), j+4*zero.Len() {
			g, winner := load(grads, i), load(notes, i)
			store(upper, j, g.Masked(winner.Equal(zero)))
			store(upper, j+pixel, g.Masked(winner.Equal(one)))
			store(lower, j, g.Masked(winner.Equal(two)))
			store(lower, j+pixel, g.Masked(winner.Equal(three)))
		}
	}
	avx.Leave()
	half := len(rows) / 2
	clear(rows[2*len(gradients) : half])
	clear(rows[half+2*len(gradients):])
}
