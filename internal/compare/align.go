package compare

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"sulcus/internal/metrics"
)

// align scores all networks on the same slices. They differ when one is fine-tuned from a model that saw some
// of the test patients, whom its own figures leave out. It returns an error for each network that has to go.
func (c *Comparison) align() (dropped []error) {
	bySlices := func(a, b Result) int { return cmp.Compare(a.Scores.Slices, b.Scores.Slices) }
	shared := sharedPatients(c.Results)
	for len(shared) == 0 {
		name := slices.MinFunc(c.Results, bySlices).Name
		c.Results = slices.DeleteFunc(c.Results, func(r Result) bool { return r.Name == name })
		c.note(name + " is left out, because its source was trained on every test patient that could be compared.")
		dropped = append(dropped, fmt.Errorf("%s: its source was trained on every test patient that could be compared; split by patient, or use other data", name))
		shared = sharedPatients(c.Results)
	}
	for i, r := range c.Results {
		cases := lo.Filter(r.Scores.Cases, func(one metrics.Case, _ int) bool { return shared[one.Patient] > 0 })
		if len(cases) < len(r.Scores.Cases) {
			c.Results[i].Scores = metrics.Score(lo.Map(r.Scores.Classes, func(class metrics.ClassScores, _ int) string { return class.Name }), cases)
			c.note("Test patients whom any network's source had seen are left out for all, so a network's own report may count more slices.")
		}
	}
	return dropped
}

// sharedPatients counts the slices of each patient of whom every network was scored on as many.
func sharedPatients(results []Result) map[int]int {
	count := func(r Result) map[int]int {
		return lo.CountValuesBy(r.Scores.Cases, func(one metrics.Case) int { return one.Patient })
	}
	shared := count(results[0])
	for _, r := range results[1:] {
		own := count(r)
		shared = lo.PickBy(shared, func(patient, n int) bool { return own[patient] == n })
	}
	return shared
}
