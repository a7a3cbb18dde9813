package metrics

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat/distuv"
)

// Resamples is how many times patients are drawn again for an interval.
const Resamples = 2000

// A Rate is a share of some slices, patients or studies, with its 95% interval.
type Rate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	Count int     `json:"count"`
	Total int     `json:"total"`
}

// Decimal writes a figure to three places, or a dash for a figure of nothing.
func Decimal(v *float64) string {
	if v == nil {
		return "–"
	}
	return fmt.Sprintf("%.3f", *v)
}

// Percent writes a share as 97.3%. It never rounds to 0% or 100% what is not.
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*shown(share)) }

func shown(share float64) float64 {
	if share > 0 && share < 1 {
		return min(max(share, 0.001), 0.999)
	}
	return share
}

// Interval writes the interval in percent, as 96.1–98.2. It holds the value as Percent writes that.
func (r *Rate) Interval() string {
	return fmt.Sprintf("%.1f–%.1f", 100*min(r.Low, shown(r.Value)), 100*max(r.High, shown(r.Value)))
}

// String gives the value and its interval, or a dash for a rate of nothing.
func (r *Rate) String() string {
	if r == nil {
		return "–"
	}
	return fmt.Sprintf("%s (%s)", Percent(r.Value), r.Interval())
}

// A Tally counts hits patient by patient. Its zero value is empty.
type Tally struct {
	position map[int]int
	patients []count
}

type count struct{ hits, total int32 }

// Add counts one trial of a patient.
func (t *Tally) Add(patient int, hit bool) {
	p, ok := t.position[patient]
	if !ok {
		if t.position == nil {
			t.position = map[int]int{}
		}
		p = len(t.patients)
		t.position[patient] = p
		t.patients = append(t.patients, count{})
	}
	t.patients[p].total++
	if hit {
		t.patients[p].hits++
	}
}

// Rate gives the share of hits, or nil if nothing was counted. One patient's slices succeed and fail together, so
// the interval is from a percentile bootstrap that draws whole patients. Where all patients score alike that would
// be a single point, and Wilson's interval for the number of patients stands in.
func (t *Tally) Rate() *Rate {
	if len(t.patients) == 0 {
		return nil
	}
	r := &Rate{}
	for _, p := range t.patients {
		r.Count += int(p.hits)
		r.Total += int(p.total)
	}
	r.Value = float64(r.Count) / float64(r.Total)
	if slices.ContainsFunc(t.patients, func(p count) bool { return int(p.hits)*r.Total != r.Count*int(p.total) }) {
		r.Low, r.High = t.bootstrap()
	} else {
		r.Low, r.High = wilson(r.Value, float64(len(t.patients)))
	}
	r.Low, r.High = min(r.Low, r.Value), max(r.High, r.Value)
	return r
}

func (t *Tally) bootstrap() (low, high float64) {
	// Sorted, so that the interval does not depend on the order in which patients were met.
	patients := slices.SortedFunc(slices.Values(t.patients), func(a, b count) int {
		return cmp.Or(cmp.Compare(a.total, b.total), cmp.Compare(a.hits, b.hits))
	})
	const manyOfAKind = 1000
	resample := eachPatient(patients)
	if kinds := slices.Compact(slices.Clone(patients)); len(patients) >= manyOfAKind*len(kinds) {
		resample = eachKind(kinds, patients)
	}
	random, shares := rand.NewPCG(1, 2), make([]float64, Resamples)
	for i := range shares {
		hits, total := resample(random)
		shares[i] = float64(hits) / float64(total)
	}
	slices.Sort(shares)
	const tail = Resamples / 40
	return shares[tail-1], shares[Resamples-tail]
}

// A resampler draws as many patients as there are, with replacement, and sums their counts.
type resampler func(random *rand.PCG) (hits, total int)

func eachPatient(patients []count) resampler {
	return func(random *rand.PCG) (hits, total int) {
		for range patients {
			p := patients[random.Uint64()>>32*uint64(len(patients))>>32]
			hits += int(p.hits)
			total += int(p.total)
		}
		return hits, total
	}
}

// eachKind has the same distribution, from how many patients of each kind are drawn. Thousands of slices without
// IDs are of two kinds, right and wrong, and then this takes one draw where eachPatient takes thousands.
func eachKind(kinds, patients []count) resampler {
	sizes := lo.CountValues(patients)
	return func(random *rand.PCG) (hits, total int) {
		wanted, others := len(patients), len(patients)
		for _, kind := range kinds {
			drawn := wanted
			if sizes[kind] < others && wanted > 0 {
				drawn = int(distuv.Binomial{N: float64(wanted), P: float64(sizes[kind]) / float64(others), Src: random}.Rand())
			}
			hits, total = hits+drawn*int(kind.hits), total+drawn*int(kind.total)
			wanted, others = wanted-drawn, others-sizes[kind]
		}
		return hits, total
	}
}

func wilson(share, n float64) (low, high float64) {
	const z = 1.959964
	centre, reach := share+z*z/(2*n), z*math.Sqrt(share*(1-share)/n+z*z/(4*n*n))
	return max(0, (centre-reach)/(1+z*z/n)), min(1, (centre+reach)/(1+z*z/n))
}
