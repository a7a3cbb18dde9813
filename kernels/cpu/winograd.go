//go:build goexperiment.simd

package cpu

import "sulcus/kernels"

// A scheme is Winograd's F(outputs, taps) along one axis: output(filter(g) ⊙ input(d)) is the
// convolution of taps weights g with points inputs d. Each Back is a transform's exact adjoint;
// inputBack adds to its first taps−1 lines, which it shares with the tile before.
type scheme struct {
	outputs, taps, points int
	input, inputBack      transform
	filter, filterBack    transform
	output, outputBack    transform
}

// winograd is a convolution by square tiles. A strip is a row of tiles, and a sweep's rows are strips.
// A block's transformed tiles are a matrix, or plane, for each of points² places in a tile;
// the convolution is a product in each plane.
type winograd struct {
	convolution
	*scheme
	down, across int // tiles in an image
	channels     int // padded
	zeros        []float32
	cursors      []cursors
	rows, spare  region // a strip, transformed in one direction; and its sums
	dump         region // takes rows that fall outside the map
	staging      region // weights on their way through a transform
}

// cursors are a thread's arguments to a transform, which would escape from its stack.
type cursors struct {
	in, out lines
	_       [128]byte
}

// planes are a block's transformed tiles, for each slot of a sweep.
type planes struct {
	region
	stride, channels int
}

func (p planes) plane(t task, i int) []float32 { return p.of(t.slot)[i*p.stride:] }

func newWinograd(l *layout, c convolution, f *scheme, at operands) kernels.Kernel {
	w := &winograd{convolution: c, scheme: f, channels: padded(c.in.C), cursors: make([]cursors, l.team.size)}
	w.down, w.across = divideUp(c.sums.H, f.outputs), divideUp(c.sums.W, f.outputs)
	w.end = newEpilogue(l, c.Conv, at, c.sums.W)
	longest := staggered(w.stripWidth() * max(w.channels, w.end.channels))
	w.zeros, w.dump, w.rows = aligned(longest), l.perThread(longest), l.perThread(f.points*longest)
	w.spare = l.perThread(w.end.spare(f.outputs / w.end.fold))
	w.staging = l.perThread(f.taps * (f.taps + f.points) * chunkRows * panelWidth())
	widen, narrow := func() {}, func() {}
	if w.in.C != w.channels {
		in := newStandIn(l, w.in)
		w.in, widen, narrow = in.tensor, in.fill, in.drainGrad
	}
	shared := l.used
	k := passes{forward: inOrder(widen, w.planForward(l))}
	if at.out.grad != nil {
		l.rewind(shared)
		k.backward = inOrder(w.planBackward(l), narrow)
	}
	return k
}

// stripWidth is the number of input pixels, padding included, across a strip.
func (w *winograd) stripWidth() int { return w.across*w.outputs + w.taps - 1 }

// newSweep chooses blocks whose planes fit the second cache, or, if that would
// use each weight too few times for its fetching, somewhat larger ones.
func (w *winograd) newSweep(l *layout, grain, leastTiles int) (s *sweep, inputs, outputs planes) {
	strips, places := w.in.N*w.down, w.points*w.points
	together := w.crowded(strips*w.across) || strips/grain < w.threads
	block := max(leastTiles, planeBudget/(places*(w.channels+w.end.channels)))
	s = newSweep(l.team, w.threads, strips, grain, divideUp(block, w.across), together)
	reserve := func(channels int) planes {
		stride := staggered(s.block * w.across * channels)
		return planes{l.reserve(places*stride, s.slots), stride, channels}
	}
	return s, reserve(w.channels), reserve(w.end.channels)
}

// The floats in the planes of a block, and the fewest tiles in one.
const (
	planeBudget   = 48 << 10
	forwardTiles  = 24
	backwardTiles = 48
)

func (w *winograd) planForward(l *layout) func() {
	s, inputs, outputs := w.newSweep(l, 1, forwardTiles)
	weights, prepare := w.planWeights(l, false)
	s.phases = append(s.phases, func(t task) {
		for i, hi := t.share(t.rows); i < hi; i++ {
			w.transformInput(t, i, inputs)
		}
	}, func(t task) {
		if i, hi := t.share(w.points * w.points); i < hi {
			p := product{rowMajor(outputs.plane(t, i), outputs.channels), matrix{inputs.plane(t, i), w.channels, 1}, weights.plane(0, i),
				t.rows * w.across, outputs.channels, weights.rows, false}
			p.runPlanes(hi-i, outputs.stride, inputs.stride, weights.stride)
		}
	}, func(t task) {
		for i, hi := t.share(t.rows); i < hi; i++ {
			w.transformOutput(t, i, outputs)
		}
	})
	return inOrder(prepare, w.end.beginForward, s.run)
}

func (w *winograd) planBackward(l *layout) func() {
	grain := 1
	if w.in.grad != nil {
		grain = w.down // strips overlap within an image
	}
	s, inputs, outputs := w.newSweep(l, grain, backwardTiles)
	var weights, grads weightPlanes
	prepare, total := func() {}, func() {}
	if w.in.grad != nil {
		weights, prepare = w.planWeights(l, true)
	}
	if w.weights.grad != nil {
		grads, total = w.planWeightGrad(l, s.slots)
	}
	s.phases = append(s.phases, func(t task) {
		for i, hi := t.share(t.rows); i < hi; i++ {
			w.transformOutputBack(t, i, outputs)
			if w.weights.grad != nil {
				w.transformInput(t, i, inputs)
			}
		}
	}, func(t task) {
		count := t.rows * w.across
		for i, hi := t.share(w.points * w.points); i < hi; i++ {
			in, out := inputs.plane(t, i), outputs.plane(t, i)
			if w.weights.grad != nil {
				p := product{grads.plane(t.slot, i), matrix{in, 1, w.channels}, rowMajor(out, outputs.channels), grads.rows, outputs.channels, count, !t.fresh}
				p.run()
			}
			if w.in.grad != nil { // the gradient of the plane takes its place
				p := product{rowMajor(in, w.channels), matrix{out, outputs.channels, 1}, weights.plane(0, i), count, w.channels, weights.rows, false}
				p.run()
			}
		}
	})
	if w.in.grad != nil {
		s.phases = append(s.phases, func(t task) {
			for i, hi := t.eachImage(w.down); i < hi; i++ {
				w.transformInputBack(t, i, inputs)
			}
		})
	}
	return inOrder(prepare, w.end.beginBackward, s.run, w.end.endBackward, total)
}
