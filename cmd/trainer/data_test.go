package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"sulcus/assets"
	"sulcus/internal/dataset"
	"sulcus/internal/evaluate"
	"sulcus/internal/inspect"
	"sulcus/internal/scan/scantest"
)

func resultOf[T any](t *testing.T, args ...string) (result T) {
	t.Helper()
	stdout, _ := trainer(t, 0, append(args, "--json")...)
	if err := json.Unmarshal([]byte(stdout), &result); err != nil {
		t.Fatalf("%v in %s", err, stdout)
	}
	return result
}

func TestEvaluateUsesARunsFingerprintsAndSparesItsFolder(t *testing.T) {
	data := phantoms(t)
	set := lo.Must(dataset.Open(data))
	if err := set.Fingerprint(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	onnx, _ := assets.Model("phantom")
	run := scantest.Write(t, scantest.File{Name: "model.onnx", Data: onnx},
		scantest.File{Name: dataset.FingerprintFile, Data: lo.Must(set.Seen([]int{0}).MarshalBinary())})
	out := filepath.Join(t.TempDir(), "report")
	args := []string{"evaluate", data, "--model", filepath.Join(run, "model.onnx"), "--out"}
	for range 2 {
		m := resultOf[evaluate.Metrics](t, append(args, out, "--classes", "Glioma,healthy")...)
		if m.Slices != 45 || m.Trained.Images != 1 || m.Trained.Related != 2 || m.Trained.With.Slices != 48 {
			t.Errorf("%d slices, and trained on %+v", m.Slices, m.Trained)
		}
	}
	contains(t, string(lo.Must(os.ReadFile(filepath.Join(out, evaluate.ReportFile)))), "trained on 1 of these 48")
	for folder, want := range map[string]string{out: "the data has changed", run: "new or empty folder"} {
		_, stderr := trainer(t, 1, append(args, folder)...)
		contains(t, stderr, want)
	}
}

func TestInspectTellsWhatAPathHolds(t *testing.T) {
	data := phantoms(t)
	again := scantest.Write(t, scantest.File{Name: "no/copy.png", Data: lo.Must(os.ReadFile(filepath.Join(data, "images/phantom001_1.png")))})
	if d := resultOf[inspect.Data](t, "inspect", data, again); d.Slices != 97 || d.Patients != 32 || len(d.Conflicts) != 1 || d.Sources[1].Shared != 1 {
		t.Errorf("the data set is %+v", d)
	}
	if m := resultOf[inspect.Model](t, "inspect", "phantom"); len(m.Classes) != 4 || !m.Locates || m.Parameters == 0 {
		t.Errorf("the model is %+v", m)
	}
	stdout, stderr := trainer(t, 1, "inspect", scantest.Write(t, scantest.File{Name: "a.png", Data: scantest.PNG(scantest.Head(20, 30))}, scantest.File{Name: "b.png"}), "--scans")
	contains(t, stdout, "a.png", "20 × 30")
	contains(t, stderr, "b.png", "empty")
}

func TestNoHeaderIdentityReachesAnOutput(t *testing.T) {
	series := scantest.DICOM{}.Files(scantest.Stack(5, scantest.Head(32, 32), scantest.Head(32, 32)))
	for i := range series {
		series[i].Name = "glioma/SE1/" + series[i].Name
	}
	data, out := scantest.Write(t, append(series, scantest.Clutter()...)...), t.TempDir()
	var all strings.Builder
	for kind, args := range map[string][]string{
		`"kind":"scan"`: {"inspect", filepath.Join(data, "glioma")}, `"kind":"dataset"`: {"inspect", data}, `"accuracy"`: {"evaluate", data, "--model", "phantom", "--out", out},
	} {
		for _, format := range []string{"--json=false", "--json"} {
			stdout, stderr := trainer(t, 0, append(args, format)...)
			all.WriteString(stdout + stderr)
		}
		contains(t, all.String(), kind)
	}
	for _, file := range lo.Must(filepath.Glob(filepath.Join(out, "*.*"))) {
		all.Write(lo.Must(os.ReadFile(file)))
	}
	for _, secret := range []string{"SECRETNAME", scantest.PatientID, scantest.BirthDate} {
		if strings.Contains(all.String(), secret) {
			t.Errorf("%s is in an output", secret)
		}
	}
}
