package tune

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/samber/lo"

	"sulcus/internal/search"
	"sulcus/internal/train"
)

const scaleEpochs = 15

// madeUpStudy writes the journal of n trials, of which about half were pruned, and returns its folder.
func madeUpStudy(b *testing.B, plan *Plan, n int) string {
	dir, random := b.TempDir(), rand.New(rand.NewPCG(1, 1))
	check(lo.Must(search.Open(dir, plan.space, plan.identity())).Close())
	path := filepath.Join(dir, search.JournalFile)
	journal := bytes.NewBuffer(lo.Must(os.ReadFile(path)))
	for i, point := range somePoints(plan, n) {
		line := func(key string, value any) {
			check(json.NewEncoder(journal).Encode(map[string]any{"trial": i + 1, key: value}))
		}
		line("point", point)
		result, epochs := search.Result{State: search.Complete}, scaleEpochs
		if random.IntN(2) == 0 {
			result.State, epochs = search.Pruned, 3+random.IntN(scaleEpochs-3)
		}
		top := 0.9 - plan.space[0].Position(point[plan.space[0].Name])/4 + random.Float64()/20
		for epoch := range epochs {
			result.Value = top - 0.3/float64(epoch+1)
			line("steps", []float64{result.Value})
		}
		line("result", result)
	}
	check(os.WriteFile(path, journal.Bytes(), 0o644))
	return dir
}

func somePoints(plan *Plan, n int) (points []search.Point) {
	if grid, ok := plan.method.(*search.Grid); ok {
		return grid.Ahead(nil)[:n]
	}
	for seed := range uint64(n) {
		point, _ := search.Random{Space: plan.space, Seed: seed, Trials: 2}.Propose(make([]search.Trial, 1))
		points = append(points, point)
	}
	return points
}

// BenchmarkScaleStudy times what a study does besides training, by the number of trials behind it.
func BenchmarkScaleStudy(b *testing.B) {
	settings := train.Settings{"arch": "cnn5"}
	bayes := lo.Must(NewPlan(Request{Trials: 10_000, Settings: settings}))
	for _, n := range []int{40, 500, 5000} {
		// The grid is one of about as many points as there are trials, with a few left.
		space := fmt.Sprintf("dropout: {min: 0, max: 0.5, steps: %d}\nbatch: [8, 16]\nkernel: [3, 5]\nfilters: [8, 16, 24, 32, 48]", n/20+1)
		grid := lo.Must(NewPlan(Request{Method: "grid", Space: spaceFile(b.TempDir(), space), Settings: settings}))
		dir := madeUpStudy(b, bayes, n)
		journal, ofGrid := lo.Must(search.Read(dir)), lo.Must(search.Read(madeUpStudy(b, grid, n)))
		for _, work := range []struct {
			name string
			do   func()
		}{
			{"bayes", func() { lo.Must(bayes.method.Propose(journal.Trials)) }},
			{"grid", func() { lo.Must(grid.method.Propose(ofGrid.Trials)) }},
			{"prune", func() { search.Pruner{}.Hopeless(make([]float64, scaleEpochs/2), journal.Trials) }},
			{"replay", func() { lo.Must(search.Read(dir)) }},
			{"table", func() { check(writeTable(dir, journal)) }},
			{"report", func() { interimPage(journal) }},
		} {
			b.Run(work.name+"/"+strconv.Itoa(n), func(b *testing.B) {
				b.ReportAllocs()
				work.do()
				for b.Loop() {
					work.do()
				}
			})
		}
	}
}
