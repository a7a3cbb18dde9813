package search

import (
	"math/rand/v2"
)

// Random draws points uniformly on each parameter's own scale.
type Random struct {
	Space  Space
	Seed   uint64
	Trials int
}

// Propose implements Method.
func (r Random) Propose(trials []Trial) (Point, bool) {
	if r.Remaining(trials) == 0 {
		return nil, false
	}
	rng := rand.New(rand.NewPCG(r.Seed, uint64(len(trials))))
	if len(trials) == 0 {
		return r.Space.first(rng), true
	}
	return r.Space.untried(rng, byPoint(trials))
}

// Remaining implements Method.
func (r Random) Remaining(trials []Trial) int { return max(r.Trials-len(trials), 0) }

func (s Space) draw(rng *rand.Rand) []float64 {
	x := make([]float64, len(s))
	for i := range x {
		x[i] = rng.Float64()
	}
	return x
}

// first is a random point, but for the parameters that name a first value.
func (s Space) first(rng *rand.Rand) Point {
	point := Point{}
	for _, p := range s {
		switch {
		case !p.active(point):
		case p.First != "":
			point[p.Name] = p.First
		default:
			point[p.Name] = p.Value(rng.Float64())
		}
	}
	return point
}

// untried draws a new point. It fails once a finite space is used up: with
// this many draws, a single point left among those tried is all but sure to be found.
func (s Space) untried(rng *rand.Rand, tried map[string]*Trial) (Point, bool) {
	for range 200 * (len(tried) + 1) {
		point := s.decode(s.draw(rng))
		if _, seen := tried[point.String()]; !seen {
			return point, true
		}
	}
	return nil, false
}
