package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Fitting costs the cube of the observations many times over, and conditioning once.
const (
	maxFitted      = 120
	maxConditioned = 600
)

// Plain expected improvement spends a small budget on the corners of the space, where it
// knows least. These three hold it back. They were not chosen on the benchmark's problems.
const (
	openingMargin = 0.2 // the share of each end of a range that the opening trials leave out
	pessimism     = 0.7 // far from all trials, expect this share of the way from their mean to the worst
	curiosity     = 0.7 // the share of the model's variance that counts towards improvement
)

const randomStarts = 300

// Bayes proposes the point of the highest expected improvement under a Gaussian process.
type Bayes Random

// Remaining implements Method.
func (b Bayes) Remaining(trials []Trial) int { return Random(b).Remaining(trials) }

// Propose implements Method.
func (b Bayes) Propose(trials []Trial) (Point, bool) {
	if len(trials) == 0 || b.Remaining(trials) == 0 {
		return Random(b).Propose(trials)
	}
	rng := rand.New(rand.NewPCG(b.Seed, uint64(len(trials))))
	a := ascent{space: b.Space, rng: rng, tried: byPoint(trials), top: math.Inf(-1)}
	x, y := observations(b.Space, trials)
	if len(trials) < b.opening() || len(y) < 3 || y[0] == y[len(y)-1] {
		a.spread(trials)
	} else {
		a.improve(x, y, trials)
	}
	if a.found == nil {
		return b.Space.untried(rng, a.tried)
	}
	return a.found, true
}

// opening is the number of trials that are spread over the space before the model takes over.
func (b Bayes) opening() int { return 4 + min(len(b.Space), 8)/2 }

// observations returns the finished trials, best first. A failed trial counts as the worst seen.
func observations(space Space, trials []Trial) (x [][]float64, y []float64) {
	type observation struct {
		point Point
		value float64
	}
	var ranked []observation
	projected := projector(trials)
	for _, t := range trials {
		if t.Scored() {
			ranked = append(ranked, observation{t.Point, projected(t)})
		}
	}
	if len(ranked) == 0 {
		return nil, nil
	}
	slices.SortStableFunc(ranked, func(a, b observation) int { return cmp.Compare(b.value, a.value) })
	for _, t := range trials {
		if t.State == Failed {
			ranked = append(ranked, observation{t.Point, ranked[len(ranked)-1].value})
		}
	}
	for _, o := range thin(ranked, maxConditioned) {
		x, y = append(x, space.encode(o.point)), append(y, o.value)
	}
	return x, y
}

// thin keeps at most n of a ranked list: the best n/3, and the rest at even steps.
func thin[T any](ranked []T, n int) []T {
	if len(ranked) <= n {
		return ranked
	}
	kept, rest := slices.Clone(ranked[:n/3]), ranked[n/3:]
	for i, picks := 0, n-n/3; i < picks; i++ {
		kept = append(kept, rest[i*(len(rest)-1)/(picks-1)])
	}
	return kept
}

// ascent looks for the untried point of the highest score.
type ascent struct {
	space Space
	rng   *rand.Rand
	tried map[string]*Trial
	score func(x []float64) float64

	settled []float64
	found   Point
	top     float64
}

// try scores a position, and keeps its point if that is the best so far and new.
func (a *ascent) try(x []float64) float64 {
	a.settled = append(a.settled[:0], x...)
	a.space.settle(a.settled, x)
	score := a.score(a.settled)
	if score > a.top {
		point := a.space.decode(x)
		if _, seen := a.tried[point.String()]; seen {
			return math.Inf(-1)
		}
		a.found, a.top = point, score
	}
	return score
}

// spread fills the space: it prefers a point that is unlike every trial in
// each single parameter, so that all categories are seen early.
func (a *ascent) spread(trials []Trial) {
	var others [][]float64
	for _, t := range trials {
		others = append(others, a.space.encode(t.Point))
	}
	a.score = func(x []float64) float64 {
		var crowding float64
		for _, other := range others {
			closeness := 1.0
			for i, p := range a.space {
				closeness /= gap(p.Kind == Categorical, x[i], other[i]) + 0.01
			}
			crowding += closeness
		}
		return -crowding
	}
	for range 30 {
		x := a.space.draw(a.rng)
		for i, p := range a.space {
			if len(p.Values) == 0 {
				x[i] = openingMargin + (1-2*openingMargin)*x[i]
			}
		}
		a.try(x)
	}
}

// improve maximises the expected improvement, from the best trials and the best of many random points.
func (a *ascent) improve(x [][]float64, y []float64, trials []Trial) {
	k, w := newEvidence(a.space, thin(x, maxFitted), thin(y, maxFitted)).fit()
	w.apply(y, y)
	gp := &process{kernel: k, prior: pessimism * floats.Min(y)}
	for i := range x {
		gp.observe(x[i], y[i], k.noise)
	}
	// With noise, the highest value seen overstates the best: take the model's word.
	best, mean := math.Inf(-1), gp.meanFunction()
	for _, seen := range x {
		best = max(best, mean(seen))
	}
	// A running trial is taken to bring what the model expects, and no gain, so nothing is to be learnt near it.
	for _, t := range trials {
		if t.State == Running {
			pending := a.space.encode(t.Point)
			gp.observe(pending, min(mean(pending), best), leastNoise*k.amplitude)
		}
	}
	a.score = func(x []float64) float64 {
		mean, variance := gp.predict(x)
		return logExpectedImprovement(mean, curiosity*variance, best)
	}

	type start struct {
		x     []float64
		score float64
	}
	starts := make([]start, randomStarts)
	for i := range starts {
		x := a.space.draw(a.rng)
		starts[i] = start{x, a.try(x)}
	}
	slices.SortFunc(starts, func(a, b start) int { return cmp.Compare(b.score, a.score) })
	for _, s := range starts[:3] {
		a.climb(s.x, 0.1)
	}
	for _, seen := range x[:3] {
		a.climb(seen, 0.05)
	}
}

// climb takes random steps uphill, longer after a success and shorter after a
// failure. Needing no gradient, it treats every kind of parameter alike.
func (a *ascent) climb(from []float64, stride float64) {
	x, next := slices.Clone(from), slices.Clone(from)
	score := a.try(x)
	for range 40 + 20*min(len(x), 12) {
		copy(next, x)
		i := a.rng.IntN(len(x))
		jump := len(a.space[i].Values) > 0 || a.rng.IntN(8) == 0
		if jump {
			next[i] = a.rng.Float64()
		} else {
			for j, p := range a.space {
				if p.Kind != Categorical && (j == i || a.rng.IntN(2) == 0) {
					next[j] = min(max(x[j]+stride*a.rng.NormFloat64(), 0), 1)
				}
			}
		}
		factor := 0.9
		if s := a.try(next); s > score {
			x, next, score, factor = next, x, s, 1.4
		}
		if !jump {
			stride = min(stride*factor, 0.3)
		}
	}
}
