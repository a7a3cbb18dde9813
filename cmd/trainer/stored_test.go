package main

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/samber/lo"
)

// The files under testdata/format-1 were written by the first release, from the phantoms beside them. Never write them again.
func TestFilesOfFormatOneStillOpen(t *testing.T) {
	dir := t.TempDir()
	lo.Must0(os.CopyFS(dir, os.DirFS("testdata/format-1")))
	t.Chdir(dir)
	run := func(line string) (stdout, stderr string) { return trainer(t, 0, strings.Fields(line)...) }
	const settings = " phantoms --arch cnn5 --size 32 --filters 2 --depth 3 --dense 4"

	stdout, _ := run("classify --json --model finished/model.onnx phantoms/images/phantom001_1.png")
	if r := records(t, stdout)[0]; !(math.Abs(r.Probabilities["no_tumor"]-0.267111) < 1e-5) || *r.Peak != [2]int{30, 25} {
		t.Errorf("the model now gives %s", stdout)
	}
	stdout, _ = run("evaluate phantoms --model finished/model.onnx")
	contains(t, stdout, "The model was trained on 40 of these 48 slices")

	for _, c := range []struct{ line, want, again string }{
		{"train --epochs 2 --out finished", "Wrote", "Epoch 1 "},
		{"train --epochs 30 --out interrupted", "Epoch 30 of 30", "Epoch 1 "},
		{"tune --epochs 2 --trials 3 --out study", "Trial 3 ", "Trial 1 "},
	} {
		_, stderr := run(c.line + settings)
		if contains(t, stderr, c.want); strings.Contains(stderr, c.again) {
			t.Errorf("%s started again:\n%s", c.line, stderr)
		}
	}
}
