package compare

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"sulcus/internal/device"
	"sulcus/internal/metrics"
	"sulcus/internal/phantom"
	"sulcus/internal/train"
)

func TestEntries(t *testing.T) {
	list := strings.Split("CNN5,dir/Inception_V3.onnx,lr=0.1/model.onnx,size=96,epochs=2", ",")
	entries := lo.Must(Entries(list, "bayes-paper", train.Settings{"epochs": "5", "freeze": "3", "depth": "4", "split": "patient"}))
	cnn, inception, own := entries[0].Config, entries[1].Config, entries[2].Config
	if cnn.Activation != "tanh" || cnn.Epochs != 5 || cnn.Depth != 4 || cnn.Freeze != "" || entries[0].Published != 0.987 {
		t.Errorf("cnn5 is %+v", entries[0])
	}
	if inception.Size != 150 || inception.Rate != 5e-5 || inception.Dense != 256 || inception.Freeze != "3" || inception.Augment != 0 {
		t.Errorf("Inception is %+v", inception)
	}
	if own.Size != 96 || own.Epochs != 2 || entries[2].Name != "lr-0.1_size-96_epochs-2" {
		t.Errorf("the last is %+v", entries[2])
	}
	if o := cnn.SplitOptions(); o != own.SplitOptions() || o.By != "patient" || o.Test != 0.1 {
		t.Errorf("the splits are %+v and %+v", o, own.SplitOptions())
	}
	for list, want := range map[string]string{
		"cnn5": "at least two", "cnn5,c1,seed=2": "one network alone", "a/x.onnx,b/x.onnx": "two networks are called x",
		"size=3,cnn5": "must come first", "cnn5,c1,sise=3": "no setting", "cnn5,,c1": "must come first",
	} {
		if _, err := Entries(strings.Split(list, ","), "", nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", list, err, want)
		}
	}
}

func TestSignFlipMatchesEnumeration(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		leads, observed := make([]int, random.IntN(9)), 0
		for i := range leads {
			leads[i] = random.IntN(11) - 4
			observed += leads[i]
		}
		extreme := 0
		for signs := range 1 << len(leads) {
			sum := 0
			for i, lead := range leads {
				sum += lead * (1 - 2*(signs>>i&1))
			}
			if sum*sum >= observed*observed {
				extreme++
			}
		}
		if got, want := signFlip(leads), float64(extreme)/float64(int(1)<<len(leads)); got != want {
			t.Fatalf("%v gave %v, want %v", leads, got, want)
		}
	}
}

func TestOnePatientIsOnePieceOfEvidence(t *testing.T) {
	for patients, want := range map[int]float64{1: 1, 10: 2.0 / 1024} {
		var first, second []metrics.Case
		for i := range 10 {
			first = append(first, metrics.Case{Patient: i % patients}, metrics.Case{Patient: 100 + i})
			second = append(second, metrics.Case{Patient: i % patients, Predicted: 1}, metrics.Case{Patient: 100 + i})
		}
		if p := test(first, second); p.P != want || p.Difference != 0.5 || p.Wins != patients || p.Losses != 0 || !(p.Low < 0.5 && p.High > 0.5) {
			t.Errorf("ten slices of %d patients gave %+v, want p = %v", patients, p, want)
		}
	}
}

func TestHolm(t *testing.T) {
	pairs := []Pair{{P: 0.04}, {P: 0.01}, {P: 0.03}, {P: 0.6}}
	holm(pairs)
	for i, want := range []float64{0.09, 0.04, 0.09, 0.6} {
		if !(math.Abs(pairs[i].Adjusted-want) < 1e-12) {
			t.Errorf("%v became %v, want %v", pairs[i].P, pairs[i].Adjusted, want)
		}
	}
}

func TestPatientsWhomOneSourceSawAreLeftOutForAll(t *testing.T) {
	result := func(name string, patients ...int) Result {
		var cases []metrics.Case
		for _, patient := range patients {
			cases = append(cases, metrics.Case{Patient: patient, Predicted: min(patient, 1), Probabilities: []float64{0.5, 0.5}})
		}
		return Result{Name: name, Scores: metrics.Score([]string{"a", "b"}, cases)}
	}
	c := &Comparison{Results: []Result{result("new", 0, 0, 1, 1, 2, 2), result("saw all", 0, 1, 2), result("saw one", 0, 0, 2, 2)}}
	if dropped := c.align(); len(dropped) != 1 || !strings.HasPrefix(dropped[0].Error(), "saw all") || len(lo.Must(pairs(c.Results))) != 1 {
		t.Fatalf("%v were dropped, leaving %d", dropped, len(c.Results))
	}
	for _, r := range c.Results {
		if r.Scores.Slices != 4 || r.Scores.Accuracy != 0.5 {
			t.Errorf("%s has %v right of %d slices", r.Name, r.Scores.Accuracy, r.Scores.Slices)
		}
	}
}

func TestRunResumesAndGrows(t *testing.T) {
	data, out := t.TempDir(), t.TempDir()
	if err := phantom.Write(data, phantom.Options{Kind: phantom.Grades, Patients: 8, Slices: 2, Size: 48, Seed: 1}); err != nil {
		t.Fatal(err)
	}
	shared := train.Settings{"size": "32", "filters": "2", "epochs": "2"}
	run := func(settings train.Settings, list ...string) (*Comparison, error) {
		base := train.Run{Set: lo.Must(train.OpenData([]string{data}, nil)), Device: lo.Must(device.Open("cpu", 1)), Output: train.Output{Dir: out}}
		return Run(t.Context(), base, lo.Must(Entries(list, "", settings)), "")
	}
	first := lo.Must(run(shared, "cnn5", "locator"))
	backbone := filepath.Join(t.TempDir(), "<mine>.onnx")
	if err := os.WriteFile(backbone, lo.Must(os.ReadFile(filepath.Join(out, runsFolder, "cnn5", train.ModelFile))), 0o600); err != nil {
		t.Fatal(err)
	}

	second, err := run(shared, "cnn5", "cnn5", "optimizer=sgd", "lr=1e6", "epochs=9", "locator", backbone, "freeze=all")
	if !errors.Is(err, train.ErrDiverged) || len(second.Results) != 3 || len(second.Pairs) != 3 {
		t.Fatalf("got %v and %v, want three networks and one that diverged", second, err)
	}
	for i, was := range first.Results {
		// The stored time of the steps would change if they were taken again.
		if now := second.Results[i]; now.Seconds != was.Seconds || now.Epochs != 2 || !slices.EqualFunc(now.Scores.Confusion, was.Scores.Confusion, slices.Equal) {
			t.Errorf("%s was trained again", was.Name)
		}
	}
	page := lo.Must(os.ReadFile(filepath.Join(out, "report.html")))
	for _, want := range []string{"cnn5 against locator", "failed, and is left out", "-mine-_freeze-all: The network was trained before", `href="runs/-mine-_freeze-all/report.html"`} {
		if !bytes.Contains(page, []byte(want)) {
			t.Errorf("the report lacks %s", want)
		}
	}
	if _, err := run(shared.With(train.Settings{"seed": "2"}), "c1", "size=64", "locator"); err == nil || !strings.Contains(err.Error(), "seed") {
		t.Errorf("other splits in the same folder gave %v", err)
	}
}
