package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// leastToCompare is the number of complete trials that pruning waits for.
const leastToCompare = 3

// Pruner stops trials that are both behind and unlikely to catch up.
type Pruner struct {
	// Warmup is the number of steps that every trial gets.
	Warmup int
}

// Hopeless reports whether a trial's best value so far is below the median of the complete
// trials at the same step, and would stay below the best result even if it went on to gain
// as much as the best trial did, or as three quarters of them did at most.
func (p Pruner) Hopeless(curve []float64, trials []Trial) bool {
	step := len(curve)
	levels, gains := outlook(step, trials)
	if step < p.Warmup || len(levels) < leastToCompare {
		return false
	}
	best, _ := Best(trials)
	_, bestGain := outlook(step, []Trial{best})
	level, hope := slices.Max(curve), slices.Max(append(bestGain, quantile(0.75, gains)))
	return level < quantile(0.5, levels) && level+hope < best.Value
}

// outlook gives, for each complete trial that went on after a step, its best value until then and what it gained later.
func outlook(step int, trials []Trial) (levels, gains []float64) {
	for _, t := range trials {
		if t.State == Complete && step > 0 && len(t.Curve) > step {
			level := slices.Max(t.Curve[:step])
			levels, gains = append(levels, level), append(gains, t.Value-level)
		}
	}
	return levels, gains
}

// projector gives a trial's value or, if it was pruned, what it would have reached with a usual gain.
// Its value as it stands would make all that is near it look worse than it is.
func projector(trials []Trial) func(Trial) float64 {
	usualGain := map[int]float64{} // after each step; NaN if no trial went on from there
	return func(t Trial) float64 {
		if t.State != Pruned {
			return t.Value
		}
		step := len(t.Curve)
		if _, known := usualGain[step]; !known {
			usualGain[step] = math.NaN()
			if _, gains := outlook(step, trials); len(gains) > 0 {
				usualGain[step] = quantile(0.5, gains)
			}
		}
		if math.IsNaN(usualGain[step]) {
			return t.Value
		}
		return slices.Max(t.Curve) + usualGain[step]
	}
}

func quantile(p float64, values []float64) float64 {
	return stat.Quantile(p, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}
