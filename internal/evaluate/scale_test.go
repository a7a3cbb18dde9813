package evaluate

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/samber/lo"

	"sulcus/internal/classify"
	"sulcus/internal/dataset"
)

// invented scores slices of two sources that have no patient IDs, which is the most work for the intervals.
func invented(slices int) *Scored {
	classes, random := []string{"glioma", "meningioma", "pituitary", "no_tumor"}, rand.New(rand.NewPCG(1, 1))
	s := &Scored{classes: classes, set: &dataset.Set{Classes: classes, Sources: []dataset.Source{{Name: "a"}, {Name: "b"}}}}
	for i := range slices {
		item := dataset.Item{Name: fmt.Sprint(i), Source: i % 2, Label: random.IntN(4)}
		verdict := classify.Verdict{Class: item.Label, Status: classify.OK, Probabilities: make([]float64, 4)}
		if random.IntN(10) == 0 {
			verdict.Class, verdict.Status = random.IntN(4), []classify.Status{classify.OK, classify.Unsupported}[random.IntN(2)]
		}
		doubt := random.Float64() / 2
		verdict.Probabilities[verdict.Class], verdict.Probabilities[(verdict.Class+1)%4] = 1-doubt, doubt
		s.set.Items, s.outcomes = append(s.set.Items, item), append(s.outcomes, outcome{item: i, verdict: verdict})
	}
	return s
}

func BenchmarkScaleScores(b *testing.B) {
	for _, slices := range []int{3000, 30000} {
		scored := invented(slices)
		var m *Metrics
		b.Run(fmt.Sprint("measure/", slices), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				m = lo.Must(Measure(dataset.Protocol{}, scored))
			}
		})
		b.Run(fmt.Sprint("report/", slices), func(b *testing.B) {
			if m == nil {
				m = lo.Must(Measure(dataset.Protocol{}, scored))
			}
			b.ReportAllocs()
			for b.Loop() {
				lo.Must(m.JSON(nil))
				m.page(Run{}, scored.set).HTML()
			}
		})
	}
}
