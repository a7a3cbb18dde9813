package search

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	defaultSteps = 3
	maxGridSize  = 100_000
)

// Grid tries every combination of each stage's parameters, one stage after
// another. A stage starts from the best point of the stage before.
type Grid struct {
	stages []Space
	seed   uint64
	limit  int   // on the trials in all
	shares []int // of the limit, for each stage but the last, which gets what is left
	listed []listing
}

// A listing is a stage's points as they were last listed, which saves doing so for every proposal.
type listing struct {
	base   Point
	points []Point
	keys   []string
}

// NewGrid returns a grid over space. A limit above zero is shared evenly among the
// stages, which take their points in an order fixed by the seed, so a higher limit extends a lower.
func NewGrid(space Space, seed uint64, limit int) (*Grid, error) {
	g := &Grid{seed: seed, limit: cmp.Or(limit, math.MaxInt32)}
	sorted := slices.Clone(space)
	slices.SortStableFunc(sorted, func(a, b Param) int { return a.Stage - b.Stage })
	size := 0
	for i, p := range sorted {
		if i == 0 || p.Stage != sorted[i-1].Stage {
			g.stages, size = append(g.stages, nil), 1
		}
		g.stages[len(g.stages)-1] = append(g.stages[len(g.stages)-1], p)
		if size *= len(p.Levels()); size > maxGridSize {
			return nil, fmt.Errorf("the grid has more than %d points: list fewer values, split it into stages, or use Bayesian search", maxGridSize)
		}
	}
	g.listed = make([]listing, len(g.stages))
	stages, left := g.outline(), g.limit
	for s := 0; s+1 < len(stages); s++ {
		even, spare := (left-1)/(len(stages)-s)+1, left-len(slices.Concat(stages[s+1:]...))
		g.shares = append(g.shares, min(max(even, spare), len(stages[s])))
		left -= g.shares[s]
	}
	return g, nil
}

// outline lists each stage's points. Where a stage starts is not known
// beforehand, so it assumes the first point of the stage before.
func (g *Grid) outline() (stages [][]Point) {
	base := Point{}
	for s := range g.stages {
		stages = append(stages, g.points(s, base))
		base = stages[s][0]
	}
	return stages
}

// Levels returns the values that a grid takes: all listed ones, or Steps spread evenly from Min to Max.
func (p Param) Levels() []string {
	if len(p.Values) > 0 {
		return p.Values
	}
	steps := p.Steps
	if steps == 0 {
		steps = defaultSteps
	}
	low, high := p.position(p.Min), p.position(p.Max)
	levels := make([]string, steps)
	for i := range levels {
		levels[i] = p.Value(low + (high-low)*float64(i)/float64(steps-1))
	}
	return slices.Compact(levels)
}

// points lists a stage's points around base.
func (g *Grid) points(stage int, base Point) []Point {
	points := []Point{base}
	for _, p := range g.stages[stage] {
		var grown []Point
		levels := p.Levels()
		for _, point := range points {
			if !p.active(point) {
				grown = append(grown, point)
				continue
			}
			for _, level := range levels {
				next := maps.Clone(point)
				next[p.Name] = level
				grown = append(grown, next)
			}
		}
		points = grown
	}
	// In shuffled order, any first part of a grid is a fair sample of it.
	rand.New(rand.NewPCG(g.seed, uint64(stage))).Shuffle(len(points), func(i, j int) {
		points[i], points[j] = points[j], points[i]
	})
	if stage < len(g.shares) {
		return points[:min(max(g.shares[stage], 1), len(points))]
	}
	return points
}

func (g *Grid) list(stage int, base Point) listing {
	l := &g.listed[stage]
	if l.points == nil || !maps.Equal(l.base, base) {
		*l = listing{base: base, points: g.points(stage, base)}
		for _, point := range l.points {
			l.keys = append(l.keys, point.String())
		}
	}
	return *l
}

// walk finds the first stage that is not finished, and its untried points.
func (g *Grid) walk(trials []Trial) (stage int, untried []Point) {
	tried, base := byPoint(trials), Point{}
	for stage := range g.stages {
		l := g.list(stage, base)
		for i, key := range l.keys {
			if tried[key] == nil {
				untried = append(untried, l.points[i])
			}
		}
		if len(untried) > 0 {
			return stage, untried
		}
		own := make([]Trial, len(l.keys))
		for i, key := range l.keys {
			own[i] = *tried[key]
		}
		if Count(own, Running) > 0 {
			return stage, nil
		}
		// A later stage with no complete trial leaves the base as it was.
		if best, ok := Best(own); ok {
			base = best.Point
		} else if stage == 0 {
			break
		}
	}
	return len(g.stages), nil
}

// Propose implements Method.
func (g *Grid) Propose(trials []Trial) (Point, bool) {
	if _, untried := g.walk(trials); len(untried) > 0 && len(trials) < g.limit {
		return untried[0], true
	}
	return nil, false
}

// Remaining implements Method.
func (g *Grid) Remaining(trials []Trial) int { return len(g.Ahead(trials)) }

// Ahead lists the points still to be tried, with stand-ins for those of the stages to come.
func (g *Grid) Ahead(trials []Trial) []Point {
	stage, ahead := g.walk(trials)
	for s, points := range g.outline() {
		if s > stage {
			ahead = append(ahead, points...)
		}
	}
	return ahead[:min(len(ahead), max(g.limit-len(trials), 0))]
}
