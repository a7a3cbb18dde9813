package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/samber/lo"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// drive runs a method to its end, one trial at a time. A value that is NaN fails its trial.
func drive(method Method, trials []Trial, f func(Point) float64) []Trial {
	for {
		point, ok := method.Propose(trials)
		if !ok {
			return trials
		}
		result := Result{State: Complete, Value: f(point)}
		if math.IsNaN(result.Value) {
			result = Result{State: Failed}
		}
		trials = append(trials, Trial{Number: len(trials) + 1, Point: point, Result: result})
	}
}

// hill peaks at 0 for SGD with a rate of 0.01, momentum 0.9 and batch 16. Dense does not matter.
func hill(p Point) float64 {
	value := -math.Pow(math.Log10(p.Number("lr"))+2, 2) - math.Pow(math.Log2(p.Number("batch"))-4, 2)/20
	if p["optimizer"] != "sgd" {
		return value - 0.5
	}
	return value - math.Abs(p.Number("momentum")-0.9)
}

func TestBayesBeatsRandom(t *testing.T) {
	var bayes, random []float64
	for seed := range uint64(5) {
		r := Random{Space: parse(t, mixedYAML), Seed: seed, Trials: 30}
		b, _ := Best(drive(Bayes(r), nil, hill))
		u, _ := Best(drive(r, nil, hill))
		bayes, random = append(bayes, -b.Value), append(random, -u.Value)
	}
	slices.Sort(bayes)
	slices.Sort(random)
	if !(bayes[2] < random[2]/3) {
		t.Errorf("regret %v, against %v at random", bayes, random)
	}
}

func TestMethodsUseUpAFiniteSpaceWithoutRepeats(t *testing.T) {
	space := parse(t, "optimizer: [adam, sgd]\nbatch: {min: 1, max: 4}\nmomentum: {values: [0.5, 0.7, 0.9], when: {optimizer: sgd}}")
	r := Random{Space: space, Trials: 100}
	for _, method := range []Method{r, Bayes(r)} {
		trials := drive(method, nil, func(p Point) float64 { return p.Number("batch") })
		if len(trials) != 16 || len(byPoint(trials)) != 16 {
			t.Errorf("%T ran %d trials on %d of 16 points", method, len(trials), len(byPoint(trials)))
		}
	}
}

func TestFirstTrialTakesFirstValues(t *testing.T) {
	if point, _ := (Bayes{Space: parse(t, mixedYAML), Trials: 1}).Propose(nil); point["lr"] != "0.001" {
		t.Error(point)
	}
}

func TestBayesKeepsAwayFromRunningTrials(t *testing.T) {
	space := parse(t, "lr: {min: 0, max: 1}\nmomentum: {min: 0, max: 1}")
	waves := func(p Point) float64 { return math.Sin(9*p.Number("lr")) * math.Cos(7*p.Number("momentum")) }
	b := Bayes{Space: space, Seed: 1, Trials: 8}
	trials := drive(b, nil, waves)
	b.Trials = 12
	for range 4 {
		point, _ := b.Propose(trials)
		for _, running := range trials[8:] {
			if d := floats.Distance(space.encode(point), space.encode(running.Point), 2); d < 0.02 {
				t.Errorf("%v is %g from the running %v", point, d, running.Point)
			}
		}
		trials = append(trials, Trial{Point: point, State: Running})
	}
}

func TestBayesLearnsWhereTrialsDiverge(t *testing.T) {
	// The value rises towards a cliff, so a search that ignored failures would keep walking off it.
	trials := drive(Bayes{Space: parse(t, "lr: {min: 0, max: 1}"), Trials: 30}, nil, func(p Point) float64 {
		if p.Number("lr") > 0.5 {
			return math.NaN()
		}
		return p.Number("lr")
	})
	if best, _ := Best(trials); Count(trials, Failed) > 10 || best.Value < 0.45 {
		t.Errorf("%d trials failed, and the best is %g", Count(trials, Failed), best.Value)
	}
}

func TestBayesCopesWithFlatAndFailedStudies(t *testing.T) {
	for _, value := range []float64{0.5, math.NaN()} {
		trials := drive(Bayes{Space: parse(t, mixedYAML), Trials: 15}, nil, func(Point) float64 { return value })
		if len(byPoint(trials)) != 15 {
			t.Errorf("%d distinct points at value %g", len(byPoint(trials)), value)
		}
	}
}

func sampleEvidence(t *testing.T) (e *evidence, x [][]float64, theta []float64) {
	space := parse(t, mixedYAML)
	x, y := observations(space, drive(Random{Space: space, Trials: 20}, nil, hill))
	e = newEvidence(space, x, y)
	rng := rand.New(rand.NewPCG(1, 2))
	for range e.beliefs {
		theta = append(theta, rng.Float64()-0.7)
	}
	return e, x, theta
}

func TestEvidenceGradient(t *testing.T) {
	e, _, theta := sampleEvidence(t)
	got := make([]float64, len(theta))
	want := fd.Gradient(nil, func(theta []float64) float64 { return e.cost(got, theta) }, theta, &fd.Settings{Formula: fd.Central})
	if e.cost(got, theta); !floats.EqualApprox(got, want, 1e-4) {
		t.Errorf("gradient %v, by differences %v", got, want)
	}
}

func TestProcessMatchesTheTextbookFormulae(t *testing.T) {
	e, x, theta := sampleEvidence(t)
	gp, n := &process{kernel: e.kernel(theta), prior: -1}, len(x)-1
	covariance, cross, residual := mat.NewDense(n, n, nil), mat.NewVecDense(n, nil), mat.NewVecDense(n, nil)
	for i := range n {
		gp.observe(x[i], e.y[i], gp.noise)
		for j := range n {
			covariance.Set(i, j, gp.covariance(x[i], x[j]))
		}
		covariance.Set(i, i, gp.amplitude+gp.noise)
		cross.SetVec(i, gp.covariance(x[i], x[n]))
		residual.SetVec(i, e.y[i]-gp.prior)
	}
	var weights mat.VecDense
	if err := weights.SolveVec(covariance, cross); err != nil {
		t.Fatal(err)
	}
	mean, variance := gp.predict(x[n])
	wantMean := gp.prior + mat.Dot(&weights, residual)
	got, want := []float64{mean, gp.meanFunction()(x[n]), variance}, []float64{wantMean, wantMean, gp.amplitude - mat.Dot(&weights, cross)}
	if !floats.EqualApprox(got, want, 1e-10) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestExpectedImprovementMatchesItsIntegral(t *testing.T) {
	for _, mean := range []float64{3, 0, -4, -49, -51, -70} {
		var integral float64
		const step = 1e-4
		for gain := step / 2; gain < 30; gain += step {
			integral += gain * math.Exp(-(gain-mean)*(gain-mean)/8) / math.Sqrt(8*math.Pi) * step
		}
		if got := logExpectedImprovement(mean, 4, 0); !(math.Abs(got-math.Log(integral)) < 1e-3) {
			t.Errorf("mean %g: %g, want %g", mean, got, math.Log(integral))
		}
	}
}

const stagedYAML = `
optimizer: [adam, sgd]
dense: [32, 64, 128]
lr: {min: 1e-4, max: 1e-1, log: true, steps: 4, stage: 2}
momentum: {values: [0.8, 0.9], when: {optimizer: sgd}, stage: 2}
`

func staged(p Point) float64 {
	value := p.Number("dense") + float64(len("adam")-len(p["optimizer"]))
	if p["lr"] != "" {
		value += p.Number("lr") * p.Number("momentum")
	}
	return value
}

func newGrid(t *testing.T, limit int) *Grid {
	grid, err := NewGrid(parse(t, stagedYAML), 1, limit)
	if err != nil {
		t.Fatal(err)
	}
	return grid
}

func TestGridStartsEachStageFromTheBestOfTheLast(t *testing.T) {
	grid := newGrid(t, 0)
	trials := drive(grid, nil, staged)
	best, _ := Best(trials)
	if len(trials) != 6+8 || best.Point.String() != "dense=128 lr=0.1 momentum=0.9 optimizer=sgd" {
		t.Fatalf("%d trials, the best at %v", len(trials), best.Point)
	}
	if got := grid.Remaining(trials[:7]); got != 7 {
		t.Errorf("%d remain after 7 of 14", got)
	}
	trials[5].State = Running
	if point, ok := grid.Propose(trials[:6]); ok {
		t.Errorf("%v was proposed before the first stage had ended", point)
	}
}

func TestAGridGoesOnPastAStageThatWasAllPruned(t *testing.T) {
	grid := lo.Must(NewGrid(parse(t, "dense: [32, 128]\nlr: {values: [0.1], stage: 2}\nmomentum: {values: [0.9], stage: 3}"), 1, 0))
	trials := drive(grid, nil, func(p Point) float64 { return float64(len(p["dense"])) })[:3]
	trials[2].State = Pruned
	if point, _ := grid.Propose(trials); point.String() != "dense=128 momentum=0.9" {
		t.Errorf("the third stage starts at %v", point)
	}
}

func TestAGridSharesItsLimitAmongItsStages(t *testing.T) {
	var trials []Trial
	for _, want := range []struct{ limit, first int }{{1, 1}, {4, 2}, {7, 4}, {12, 6}} {
		trials = drive(newGrid(t, want.limit), trials, func(p Point) float64 { return staged(Point{"dense": p["dense"], "optimizer": p["optimizer"]}) })
		first := slices.DeleteFunc(slices.Clone(trials), func(t Trial) bool { return t.Point["lr"] != "" })
		if len(byPoint(trials)) != want.limit || len(first) != want.first {
			t.Errorf("a limit of %d gave %d points, %d of them in the first stage", want.limit, len(byPoint(trials)), len(first))
		}
	}
}

func TestGridLevelsAndLimit(t *testing.T) {
	if got := parse(t, stagedYAML)[2].Levels(); !slices.Equal(got, []string{"0.0001", "0.001", "0.01", "0.1"}) {
		t.Error(got)
	}
	if _, err := NewGrid(parse(t, "lr: {min: 0, max: 1, steps: 999}\nmomentum: {min: 0, max: 1, steps: 999}"), 1, 0); err == nil {
		t.Error("a grid of a million points was accepted")
	}
}

func TestPrunerStopsOnlyTheHopeless(t *testing.T) {
	done := func(curve ...float64) Trial {
		return Trial{Curve: curve, State: Complete, Value: slices.Max(curve)}
	}
	trials := []Trial{done(.5, .7, .75, .8), done(.5, .6, .7, .75), done(.6, .8, .85, .9)}
	for _, c := range []struct {
		why    string
		curve  []float64
		trials []Trial
		want   bool
	}{
		{"far behind", []float64{.3, .3}, trials, true},
		{"warming up", []float64{.3}, trials, false},
		{"too few to compare with", []float64{.3, .3}, trials[:2], false},
		{"above the median", []float64{.3, .71}, trials, false},
		{"one bad step", []float64{.8, .3}, trials, false},
		{"at its last step", []float64{.3, .3, .3, .3}, trials, false},
		{"where slow starters win", []float64{.55, .55}, []Trial{done(.6, .6, .9), done(.3, .3, .9), done(.7, .7, .8)}, false},
		{"where the best started slowly", []float64{.3, .3}, append(trials[:3:3], done(.2, .2, .95)), false},
	} {
		if got := (Pruner{Warmup: 2}).Hopeless(c.curve, c.trials); got != c.want {
			t.Errorf("%s: hopeless is %v", c.why, got)
		}
	}
	pruned := Trial{Curve: []float64{.3, .3}, State: Pruned, Value: .3}
	if _, y := observations(nil, append(trials, pruned)); math.Abs(y[3]-0.4) > 1e-9 {
		t.Errorf("the model takes a pruned trial for %g, not for its level and a usual gain", y[3])
	}
}

func TestSurfaceFindsWhatMatters(t *testing.T) {
	space := parse(t, mixedYAML)
	trials := drive(Random{Space: space, Trials: 60}, nil, hill)
	if NewSurface(space, trials[:3]) != nil {
		t.Error("a surface was fitted to three trials")
	}
	surface := NewSurface(space, trials)
	if shares := surface.Importance(); floats.MaxIdx(shares) != 1 || !(shares[3] < 0.02) || math.Abs(floats.Sum(shares)-1) > 1e-9 {
		t.Errorf("importance of %v: %v", space.Names(), shares)
	}
	best, _ := Best(trials)
	rows := surface.Landscape(1, 0, 15, best.Point)
	if peak := floats.MaxIdx(rows[1]); len(rows) != 3 || peak < 9 || peak > 10 {
		t.Errorf("the rate should peak two thirds along: %v", rows)
	}
}
