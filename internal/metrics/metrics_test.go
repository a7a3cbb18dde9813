package metrics

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func TestFiguresOfASmallSetWorkedOnPaper(t *testing.T) {
	answer := func(patient, truth int, p float64) Case {
		return Case{Patient: patient, Truth: truth, Predicted: int(math.Round(p)), Probabilities: []float64{1 - p, p, 0}, Abstained: math.Abs(p-0.5) < 0.2}
	}
	s := Score([]string{"a", "b", "absent"}, []Case{answer(0, 0, 0.125), answer(0, 0, 0.625), answer(1, 0, 0.25), answer(1, 1, 0.25), answer(2, 1, 0.875)})
	a, b, absent := s.Classes[0], s.Classes[1], s.Classes[2]
	if got, want := [][]int{s.Confusion[0], s.Confusion[1], {a.TP, a.TN, a.FP, a.FN}, {a.Right, a.Wrong, a.Abstained}},
		[][]int{{2, 1, 0}, {1, 1, 0}, {2, 1, 1, 1}, {2, 0, 1}}; !reflect.DeepEqual(got, want) {
		t.Errorf("counts %v, not %v", got, want)
	}
	for name, pair := range map[string][2]float64{
		"accuracy": {s.Accuracy, 0.6}, "by patient": {s.ByPatient.Value, 0.75}, "patients": {float64(s.Patients), 3},
		"balanced": {s.Balanced, 7.0 / 12}, "majority": {s.Majority, 0.6}, "coverage": {s.Coverage.Value, 0.8}, "answered": {s.Answered.Value, 0.75},
		"precision": {a.Precision.Value, 2.0 / 3}, "specificity": {a.Specificity.Value, 0.5}, "F1": {*b.F1, 0.5}, "AUC with a tie": {*b.AUC, 0.75},
		"calibration": {s.Calibration.Error, (0.25 + 0.5 + 0.625) / 5}, "Brier": {s.Calibration.Brier, 2 * (2*0.015625 + 0.390625 + 0.0625 + 0.5625) / 5},
	} {
		if !(math.Abs(pair[0]-pair[1]) < 1e-12) {
			t.Errorf("%s is %g, not %g", name, pair[0], pair[1])
		}
	}
	if absent.Sensitivity != nil || absent.Precision != nil || absent.F1 != nil || absent.AUC != nil {
		t.Errorf("a class with no slices has figures: %+v", absent)
	}
}

func TestRefusedSlicesAreTheLeastConfident(t *testing.T) {
	cases := []Case{{Truth: 1, Probabilities: []float64{1, 0}, Abstained: true, Refused: true}}
	for i := range 9 {
		cases = append(cases, Case{Patient: i, Probabilities: []float64{0.6, 0.4}})
	}
	if s := Score([]string{"a", "b"}, cases); s.Confident.Count != 9 || s.Confident.Total != 9 {
		t.Errorf("the most confident 90%% score %+v", *s.Confident)
	}
}

// Patients differ in how hard they are. An interval that took their slices for independent would cover far less often.
func TestIntervalsCoverTheTruthWhenSlicesGoTogether(t *testing.T) {
	const trials, truth = 200, 0.75
	random, covered := rand.New(rand.NewPCG(1, 1)), 0
	for range trials {
		var tally Tally
		for patient := range 60 {
			skill := math.Cbrt(random.Float64())
			for range 30 {
				tally.Add(patient, random.Float64() < skill)
			}
		}
		if r := tally.Rate(); r.Low <= truth && truth <= r.High {
			covered++
		}
	}
	if covered < 180 || covered > 198 {
		t.Errorf("%d of %d intervals hold the truth", covered, trials)
	}
}

func TestDrawingKindsAgreesWithDrawingPatients(t *testing.T) {
	kinds, patients := []count{{0, 1}, {1, 1}, {2, 5}, {0, 9}}, []count(nil)
	for i, size := range []int{40, 300, 60, 2} {
		patients = append(patients, slices.Repeat(kinds[i:i+1], size)...)
	}
	moments := func(resample resampler) (mean, deviation float64) {
		random, shares := rand.NewPCG(1, 1), make([]float64, 4000)
		for i := range shares {
			hits, total := resample(random)
			shares[i] = float64(hits) / float64(total)
		}
		return stat.MeanStdDev(shares, nil)
	}
	mean, deviation := moments(eachPatient(patients))
	if m, d := moments(eachKind(kinds, patients)); !(math.Abs(m-mean) < deviation/10 && math.Abs(d-deviation) < deviation/15) {
		t.Errorf("got %g ± %g, want %g ± %g", m, d, mean, deviation)
	}
}

func TestTheIntervalOfManyLoneSlicesIsTheBinomials(t *testing.T) {
	var tally Tally
	for i := range 10000 {
		tally.Add(i, i%10 > 0)
	}
	if r, reach := tally.Rate(), 1.96*math.Sqrt(0.9*0.1/10000); !(math.Abs(0.9-reach-r.Low) < reach/10 && math.Abs(0.9+reach-r.High) < reach/10) {
		t.Errorf("got %+v, want 0.9 ± %g", *r, reach)
	}
}

func TestAPerfectScoreOnFewPatientsIsUncertain(t *testing.T) {
	var tally Tally
	for i := range 1000 {
		tally.Add(i%10, true)
	}
	if got := tally.Rate().String(); got != "100.0% (72.2–100.0)" {
		t.Error(got)
	}
	if got := Percent(0.99999) + Percent(0.00001); got != "99.9%0.1%" {
		t.Errorf("rounded to %s", got)
	}
}

func TestAWrittenIntervalHoldsItsWrittenValue(t *testing.T) {
	rare, usual := Rate{Value: 0.0003, Low: 0.0001, High: 0.0004}, Rate{Value: 0.9997, Low: 0.9996, High: 0.9999}
	if got := rare.String() + " " + usual.String(); got != "0.1% (0.0–0.1) 99.9% (99.9–100.0)" {
		t.Error(got)
	}
}
