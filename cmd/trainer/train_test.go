package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"sulcus/assets"
	"sulcus/internal/scan/scantest"
	"sulcus/model"
)

func trainLine(data, out string, flags ...string) []string {
	return append([]string{"train", data, "--out", out, "--device", "cpu", "--size", "48", "--filters", "8"}, flags...)
}

func metricsIn(t *testing.T, dir string) (m struct {
	Accuracy float64
	Inflated bool
	Rate     float64 `json:"train_slices_per_second"`
	Folds    []any
},
) {
	t.Helper()
	if err := json.Unmarshal(lo.Must(os.ReadFile(filepath.Join(dir, "metrics.json"))), &m); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestTrainEvaluateAndFineTune(t *testing.T) {
	data, out := phantoms(t, "--patients", "16"), t.TempDir()
	_, stderr := trainer(t, 0, trainLine(data, out, "--epochs", "20", "--augment", "0.3")...)
	contains(t, stderr, "Backend: cpu", "Split by patient")
	if m := metricsIn(t, out); m.Accuracy < 0.7 || m.Inflated || m.Rate <= 0 {
		t.Errorf("%+v", m)
	}
	file := filepath.Join(out, "model.onnx")
	if m := lo.Must(model.Load(file)); m.Abstention == nil || len(m.Card.Figures) == 0 || m.Fingerprints != nil || strings.Contains(string(lo.Must(os.ReadFile(file))), data) {
		t.Errorf("the model's abstention is %v, and its card %+v; or it holds fingerprints or a path", m.Abstention, m.Card)
	}
	stdout, _ := trainer(t, 0, "evaluate", data, "--model", file, "--json")
	contains(t, stdout, `"inflated_with_them"`)

	onnx, _ := assets.Model("phantom")
	stranger, child := filepath.Join(out, "stranger.onnx"), t.TempDir()
	lo.Must0(os.WriteFile(stranger, onnx, 0o644))
	stdout, _ = trainer(t, 0, "evaluate", data, "--model", stranger)
	contains(t, stdout, "no fingerprints of its own")
	trainer(t, 0, "train", data, "--out", child, "--device", "cpu", "--from", stranger, "--size", "32", "--epochs", "1")
	stdout, _ = trainer(t, 0, "evaluate", data, "--model", filepath.Join(child, "model.onnx"))
	contains(t, stdout, "trained before")

	for _, kind := range []string{"five", "grades"} {
		tuned := t.TempDir()
		trainer(t, 0, "train", phantoms(t, "--kind", kind, "--patients", "16", "--seed", "7"), "--out", tuned, "--device", "cpu", "--from", file, "--lr", "0.003", "--augment", "0.3")
		if m := metricsIn(t, tuned); m.Accuracy < 0.55 {
			t.Errorf("%s: %+v", kind, m)
		}
	}
}

func TestFoldsAndTheSplitBySlice(t *testing.T) {
	out := t.TempDir()
	stdout, _ := trainer(t, 0, trainLine(phantoms(t), out, "--arch", "cnn5", "--epochs", "1", "--folds", "3", "--split", "slice")...)
	m := lo.Must(model.Load(filepath.Join(out, "model.onnx")))
	for _, text := range []string{stdout, string(lo.Must(os.ReadFile(filepath.Join(out, "report.html")))), string(lo.Must(json.Marshal(m.Card.Figures[0])))} {
		contains(t, strings.ToLower(text), "inflated")
	}
	contains(t, lo.Must(model.Load(filepath.Join(out, "fold-2", "model.onnx"))).Card.Protocol, "Scored on 32 other slices", "inflated")
	if got := metricsIn(t, out); !got.Inflated || len(got.Folds) != 3 {
		t.Errorf("%+v", got)
	}
}

func TestKilledTrainingsReachTheSameWeights(t *testing.T) {
	data, unbroken, broken := phantoms(t), t.TempDir(), t.TempDir()
	trainer(t, 0, trainLine(data, unbroken, "--epochs", "8")...)
	random := rand.New(rand.NewPCG(1, 2))
	for kill := range 5 {
		cmd := program(t, trainLine(data, broken, "--epochs", "8")...)
		lines := bufio.NewScanner(lo.Must(cmd.StderrPipe()))
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		for lines.Scan() && !strings.HasPrefix(lines.Text(), []string{"Split", "Epoch"}[min(kill, 1)]) {
		}
		time.Sleep(time.Duration(random.IntN(120)) * time.Millisecond)
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}
	trainer(t, 0, trainLine(data, broken, "--epochs", "8")...)
	if !slices.Equal(lo.Must(os.ReadFile(filepath.Join(broken, "model.onnx"))), lo.Must(os.ReadFile(filepath.Join(unbroken, "model.onnx")))) {
		t.Error("the models differ")
	}
}

func TestNoFolderIsOverwritten(t *testing.T) {
	data, out := phantoms(t), t.TempDir()
	trainer(t, 0, trainLine(data, out, "--epochs", "1")...)
	before := lo.Must(os.ReadFile(filepath.Join(out, "model.onnx")))
	for want, line := range map[string][]string{
		`epochs was "1" and is now "2"`: trainLine(data, out, "--epochs", "2"),
		"the data has changed":          trainLine(phantoms(t, "--seed", "9"), out, "--epochs", "1"),
		"already holds other files":     trainLine(data, data, "--epochs", "1"),
		"holds":                         {"tune", data, "--out", out, "--arch", "cnn5", "--trials", "1", "--epochs", "1"},
	} {
		_, stderr := trainer(t, 1, line...)
		contains(t, stderr, want)
	}
	if !slices.Equal(before, lo.Must(os.ReadFile(filepath.Join(out, "model.onnx")))) {
		t.Error("the model changed")
	}
}

func TestAnUnreadableSliceStopsTraining(t *testing.T) {
	data := phantoms(t)
	victim := lo.Must(filepath.Glob(filepath.Join(data, "images", "*")))[3]
	if err := os.Truncate(victim, 200); err != nil {
		t.Fatal(err)
	}
	_, stderr := trainer(t, 1, trainLine(data, t.TempDir())...)
	contains(t, stderr, filepath.Base(victim))
}

func TestAManifestInAZipIsNotIgnored(t *testing.T) {
	zip := scantest.Zip(scantest.File{Name: "labels.csv"}, scantest.File{Name: "glioma/1.png", Data: scantest.PNG(head("glioma"))})
	_, stderr := trainer(t, 1, trainLine(filepath.Join(scantest.Write(t, scantest.File{Name: "set.zip", Data: zip}), "set.zip"), t.TempDir())...)
	contains(t, stderr, "labels.csv is a manifest")
}

func TestManifestsThatWouldLeakOrMislead(t *testing.T) {
	data := phantoms(t)
	lines := strings.Split(strings.TrimSpace(string(lo.Must(os.ReadFile(filepath.Join(data, "labels.csv"))))), "\n")
	// manifest takes every step'th row, and fills one more column.
	manifest := func(name string, first, step int, column string, cell func(row int, image string) string) string {
		text := "image,label,patient," + column + "\n"
		for row := first + 1; row < len(lines); row += step {
			cells := strings.Split(lines[row], ",")
			image := filepath.Join(data, cells[0])
			text += strings.Join([]string{image, cells[1], cells[2], cell(row, image)}, ",") + "\n"
		}
		path := filepath.Join(data, name)
		lo.Must0(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
		return path
	}
	none := func(int, string) string { return "" }
	conflict := scantest.Write(t, scantest.File{Name: "no/copy.png", Data: lo.Must(os.ReadFile(filepath.Join(data, "images/phantom001_1.png")))})
	for want, c := range map[string]struct {
		status int
		data   string
		more   []string
	}{
		"Left out 12 slices":         {0, data, []string{"--exclude", manifest("outside.csv", 0, 25, "note", none)}},
		"32 patient IDs in common":   {0, manifest("a/labels.csv", 0, 2, "note", none), []string{manifest("b/labels.csv", 1, 2, "note", none)}},
		"1 picture with conflicting": {0, data, []string{conflict}},
		`"split" is not used`:        {0, manifest("split.csv", 0, 1, "split", none), nil},
		"the image and its mask":     {1, manifest("mask.csv", 0, 1, "mask", func(_ int, image string) string { return image }), nil},
		"the same fold":              {1, manifest("fold.csv", 0, 1, "fold", func(row int, _ string) string { return strconv.Itoa(row % 3) }), []string{"--folds", "3"}},
	} {
		_, stderr := trainer(t, c.status, trainLine(c.data, t.TempDir(), append(c.more, "--epochs", "1")...)...)
		contains(t, stderr, want)
	}
}

func TestExcludedPicturesAreLeftOut(t *testing.T) {
	data := phantoms(t)
	outside := scantest.Write(t, scantest.File{Name: "glioma/copy.png", Data: lo.Must(os.ReadFile(lo.Must(filepath.Glob(filepath.Join(data, "images", "*")))[0]))})
	_, stderr := trainer(t, 0, trainLine(data, t.TempDir(), "--epochs", "1", "--exclude", outside)...)
	if contains(t, stderr, "Left out "); strings.Contains(stderr, "Left out 0") {
		t.Error(stderr)
	}
	_, stderr = trainer(t, 1, trainLine(data, t.TempDir(), "--exclude", data)...)
	contains(t, stderr, "every slice of the class")
}
