package abstain

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"sulcus/internal/classify"
	"sulcus/model"
)

// overconfident draws two-class readings whose logits are some times what the truth warrants.
func overconfident(times float32) (readings []reading) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 4000 {
		odds := 2 + 3*random.NormFloat64()
		r := reading{logits: []float32{times * float32(odds), 0}}
		if random.Float64() > 1/(1+math.Exp(-odds)) {
			r.label = 1
		}
		readings = append(readings, r)
	}
	return readings
}

func TestTheTemperatureUndoesOverconfidence(t *testing.T) {
	for _, times := range []float32{0.5, 1, 3} {
		if got := fitTemperature(overconfident(times)); math.Abs(got/float64(times)-1) > 0.1 {
			t.Errorf("logits %g times too large get the temperature %g", times, got)
		}
	}
}

func TestTheLevelWithholdsNoMoreThanItMust(t *testing.T) {
	all := func(int) bool { return true }
	readings := overconfident(1)
	level, withheld := fitLevel(readings, 1, math.Inf(1), all), 0
	for _, r := range readings {
		if slices.Max(classify.Softmax(r.logits, 1)) < level {
			withheld++
		}
	}
	if level <= lowestLevel || withheld != int(mostWithheld*float64(len(readings))) {
		t.Errorf("a weak model withholds %d verdicts, below %g", withheld, level)
	}
	right := slices.Repeat([]reading{{logits: []float32{2, 0}}}, 100)
	if level := fitLevel(right, 1, math.Inf(1), all); level != lowestLevel {
		t.Errorf("a model that is always right answers from %g", level)
	}
	if level := fitLevel(append(right, slices.Repeat([]reading{{logits: []float32{1, 0}, label: 1}}, 9)...), 1, math.Inf(1), all); level < 0.73 {
		t.Errorf("mistakes at 0.731 leave the level at %g", level)
	}
}

func TestEasyHealthySlicesDoNotHideClearedTumours(t *testing.T) {
	some := func(n, label int, forClear float32) []reading {
		return slices.Repeat([]reading{{logits: []float32{0, forClear}, label: label}}, n)
	}
	readings, isClear := slices.Concat(some(1000, 1, 2), some(90, 0, -2), some(10, 0, 1)), func(class int) bool { return class == 1 }
	if byAccuracy, level := fitLevel(readings, 1, math.Inf(1), isClear), fitLevel(readings, 1, mostCleared*100, isClear); byAccuracy != lowestLevel || level < 0.73 {
		t.Errorf("a tenth of the tumours look clear at 0.731; the level is %g, and %g by accuracy alone", level, byAccuracy)
	}
}

func TestAGateKnowsWhichFeaturesGoTogether(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var readings []reading
	for i := range 600 {
		shared := float32(random.NormFloat64())
		readings = append(readings, reading{group: i / 10, features: [][]float32{{shared, shared + 0.1*float32(random.NormFloat64()), 0}}})
	}
	gate := model.Gate{Mean: make([]float32, 3)}
	if err := fitGate(&gate, 0, readings); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		features []float32
		passes   bool
	}{{[]float32{2, 2, 0}, true}, {[]float32{1, -1, 0}, false}, {[]float32{0, 0, 1}, false}} {
		if distance := classify.Distance(gate, c.features); (distance <= gate.Limit) != c.passes {
			t.Errorf("%v is at %g, and the limit is %g", c.features, distance, gate.Limit)
		}
	}
}

func TestDecoysAreFiniteAndVaried(t *testing.T) {
	scan := model.Picture{Width: 3, Height: 2, Pix: []float32{0, 1, 0.5, 0.2, 0.9, 0}}
	seen := map[float32]bool{}
	for seed := range uint64(300) {
		decoy := Decoy(scan, 16, rand.New(rand.NewPCG(seed, 0)))
		if slices.ContainsFunc(decoy.Pix, func(v float32) bool { return !(v >= 0 && v < 100) }) {
			t.Fatalf("seed %d gives %v", seed, decoy.Pix)
		}
		seen[decoy.Pix[8*16+8]] = true
	}
	if len(seen) < 250 {
		t.Errorf("300 decoys have only %d levels at their centres", len(seen))
	}
}
