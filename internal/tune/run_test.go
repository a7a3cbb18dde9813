package tune

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"sulcus/internal/dataset"
	"sulcus/internal/device"
	"sulcus/internal/evaluate"
	"sulcus/internal/phantom"
	"sulcus/internal/progress"
	"sulcus/internal/search"
	"sulcus/internal/train"
	"sulcus/model"
)

var tiny = train.Settings{"arch": "cnn5", "size": "16", "depth": "2", "filters": "4", "epochs": "4"}

// workshop makes a folder with a few phantoms and a space file.
func workshop(t *testing.T, space string) string {
	dir, options := t.TempDir(), phantom.Default()
	options.Patients, options.Slices, options.Size = 8, 2, 32
	check(phantom.Write(filepath.Join(dir, "data"), options))
	spaceFile(dir, space)
	return dir
}

func newRun(dir, out string, request Request) Run {
	if request.Space == "" {
		request.Space = filepath.Join(dir, "space.yaml")
	}
	request.Settings = tiny.With(request.Settings)
	return Run{
		Plan: lo.Must(NewPlan(request)), Set: lo.Must(dataset.Open(filepath.Join(dir, "data"))),
		Device: lo.Must(device.Open("cpu", 1)), Threads: 1, Output: train.Output{Dir: filepath.Join(dir, out)},
	}
}

func do(r Run) error {
	_, _, err := r.Do(context.Background())
	return err
}

func read(path ...string) string { return string(lo.Must(os.ReadFile(filepath.Join(path...)))) }

const smallSpace = "lr: {min: 1e-4, max: 3e-2, log: true}\nbatch: [4, 8]\nactivation: [relu, tanh]"

func TestASearchPublishesItsBestAndCanBeExtended(t *testing.T) {
	dir := workshop(t, smallSpace)
	check(do(newRun(dir, "out", Request{Trials: 3})))
	before := read(dir, "out", TableFile)
	summary, metrics, err := newRun(dir, "out", Request{Trials: 7}).Do(t.Context())
	check(err)
	table := read(dir, "out", TableFile)
	rows := lo.Must(csv.NewReader(strings.NewReader(table)).ReadAll())
	if !strings.HasPrefix(table, before) || len(rows) != 8 || strings.Join(rows[0], ",") != "trial,state,value,lr,batch,activation" {
		t.Errorf("%s\nbecame\n%s", before, table)
	}
	var stored struct {
		Accuracy float64
		Rate     float64 `json:"train_slices_per_second"`
		Settings train.Settings
	}
	check(json.Unmarshal([]byte(read(dir, "out", "metrics.json")), &stored))
	if stored.Accuracy != metrics.Accuracy || stored.Rate <= 0 || stored.Settings["lr"] != summary.Best.Point["lr"] {
		t.Errorf("metrics.json holds %+v, and the best is %v", stored, summary.Best)
	}
	page := read(dir, "out", evaluate.ReportFile)
	for _, want := range []string{"Convergence", "The best trials", "Importance", `class="field"`, "Values tried"} {
		if !strings.Contains(page, want) {
			t.Errorf("the report lacks %s", want)
		}
	}

	// The flags that the summary gives must train the very same weights.
	var config train.Config
	flags, settings := config.Flags(), train.Settings{}
	check(flags.Parse(strings.Fields(summary.Flags)))
	for name, value := range config.Settings() {
		if flags.Changed(name) {
			settings[name] = value
		}
	}
	again := newRun(dir, "again", Request{})
	lo.Must(train.Run{Config: lo.Must(settings.Resolve()), Set: again.Set, Device: again.Device, Threads: 1, Output: again.Output}.Do(t.Context()))
	weights := func(out string) []byte {
		m := lo.Must(model.Load(filepath.Join(dir, out, train.ModelFile)))
		m.Card = model.Card{}
		return lo.Must(m.Encode())
	}
	if !bytes.Equal(weights("out"), weights("again")) {
		t.Errorf("%s trains another model", summary.Flags)
	}
}

func TestChangesAreRefused(t *testing.T) {
	dir := workshop(t, smallSpace)
	check(do(newRun(dir, "out", Request{Trials: 1})))
	refused := func(want, out string, request Request) {
		t.Helper()
		if err := do(newRun(dir, out, request)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	refused(`epochs was "4" and is now "5"`, "out", Request{Settings: train.Settings{"epochs": "5"}})
	refused(`method was "bayes"`, "out", Request{Method: "random"})
	refused("already holds other files", "data", Request{})
	labels := read(dir, "data", "labels.csv")
	check(os.WriteFile(filepath.Join(dir, "data", "labels.csv"), []byte(strings.Replace(labels, ",glioma,", ",pituitary,", 1)), 0o644))
	refused("the data has changed", "out", Request{})
}

func TestAGridCrossValidatesAndSkipsWhatCannotRun(t *testing.T) {
	dir := workshop(t, "dense_layers: [1, 2]\nkernel: [3, 16]\nlr: {values: [0.01, 1e6], stage: 2}")
	run := newRun(dir, "out", Request{Method: "grid", Settings: train.Settings{"arch": "c1", "dense": "8", "l2": "1", "batch": "4", "folds": "3", "optimizer": "sgd", "activation": "selu"}})
	var messages bytes.Buffer
	run.Log = progress.New(&messages)
	check(do(run))
	if !strings.Contains(messages.String(), "6 trials to run, 18 trainings of up to 4 epochs, 1 at a time here: about ") {
		t.Error(messages.String())
	}
	for _, trial := range lo.Must(search.Read(run.Output.Dir)).Trials {
		sound := trial.State == search.Complete && len(trial.Curve) == 3*4
		if trial.Point["kernel"] == "16" {
			sound = trial.State == search.Failed && strings.Contains(trial.Reason, "no valid network")
		} else if trial.Point["lr"] == "1e+06" {
			sound = trial.State == search.Failed && strings.Contains(trial.Reason, "diverged")
		}
		if !sound {
			t.Errorf("%+v", trial)
		}
	}
}

func TestTrialsAndWorkersNeverGetTheTestPart(t *testing.T) {
	dir := workshop(t, smallSpace)
	for _, folds := range []string{"0", "3"} {
		s := &session{Run: newRun(dir, "out", Request{Settings: train.Settings{"folds": folds}})}
		check(s.prepare(t.Context()))
		sent, _, err := unpack(lo.Must(s.pack("1", nil)), "1")
		check(err)
		pixels := func(t task, i int) []uint16 { return t.Data.Images.Pixels[i*16*16:][:16*16] }
		for _, f := range s.Folds {
			for _, i := range slices.Concat(f.Train, f.Validation) {
				if slices.Contains(s.split.Test, i) || !slices.Equal(pixels(sent, i), pixels(s.task, i)) {
					t.Fatalf("slice %d is a test slice, or was not sent whole", i)
				}
			}
		}
		if len(s.split.Test) == 0 || slices.ContainsFunc(s.split.Test, func(i int) bool { return slices.Max(pixels(sent, i)) > 0 }) {
			t.Errorf("test slices were sent, of %v", s.split.Test)
		}
		if _, _, err := unpack(lo.Must(s.pack("1", nil)), "2"); err == nil {
			t.Error("a worker of another release was let in")
		}
	}
}

func TestTheFirstPapersFiguresAreLabelled(t *testing.T) {
	dir := workshop(t, "")
	check(do(newRun(dir, "out", Request{Space: bayesPaper, Trials: 2, Settings: train.Settings{"epochs": "1"}})))
	for _, file := range []string{evaluate.ReportFile, "metrics.json", train.ModelFile} {
		if !strings.Contains(read(dir, "out", file), "also chose the trial and the epoch") {
			t.Errorf("%s does not say that the scored slices chose the model", file)
		}
	}
}

func TestWorkersGetAModelWithItsExternalWeights(t *testing.T) {
	dir := workshop(t, smallSpace)
	from := filepath.Join("testdata", "external.onnx")
	s := &session{Run: newRun(dir, "out", Request{})}
	s.Plan = lo.Must(NewPlan(Request{Settings: train.Settings{"from": from}}))
	check(s.prepare(t.Context()))
	if _, err := model.Decode([]byte(read(from))); err == nil {
		t.Fatal("the file holds its own weights")
	}
	if sent := lo.Must(model.Decode(lo.Must(s.sourceModel()))); !reflect.DeepEqual(sent, lo.Must(model.LoadAt(from, 224, 224))) {
		t.Error("a worker is sent another model")
	}
}
