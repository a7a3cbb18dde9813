//go:build cuda

package cuda_test

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/blas/blas32"

	"sulcus/internal/train"
	"sulcus/kernels"
	"sulcus/kernels/cpu"
	"sulcus/kernels/cuda"
	"sulcus/model"
)

// The sides are small, but leave batch normalisation more than one distinct value of each picture.
var backbones = []struct{ name, side string }{
	{"alexnet", "63"}, {"vgg16", "32"}, {"vgg19", "32"}, {"googlenet", "80"}, {"inception_v3", "139"},
	{"resnet50", "33"}, {"resnet101", "33"}, {"densenet121", "61"}, {"densenet201", "61"},
}

// A fineTuning is two steps of plain descent on one batch of two.
type fineTuning struct {
	losses [2]float64
	moved  blas32.Vector // the weights by the first step, which is the gradient times the rate
}

// An updated backend notes the weights that its optimiser changes.
type updated struct {
	kernels.Backend
	weights kernels.Buffer
}

func (u *updated) Prepare(op kernels.Op, at kernels.Operands) (kernels.Kernel, error) {
	if _, ok := op.(kernels.Update); ok {
		u.weights = at.Out.Data
	}
	return u.Backend.Prepare(op, at)
}

func fineTune(t *testing.T, m *model.Model, job train.Job, b kernels.Backend) (f fineTuning) {
	defer b.Close()
	u := &updated{Backend: b}
	trainer, err := train.NewTrainer(m, job.Config, job.Data, u)
	must(t, err)
	weights := func() blas32.Vector { return blas32.Vector{N: u.weights.Len(), Inc: 1, Data: contents(u.weights)} }
	f.moved = weights()
	for n := range f.losses {
		epoch, err := trainer.Epoch(t.Context(), n, func(int) {})
		must(t, err)
		if f.losses[n] = epoch.Loss; n == 0 {
			blas32.Axpy(-1, weights(), f.moved)
		}
	}
	if !(f.losses[1] < f.losses[0]) {
		t.Errorf("on %s the loss went from %g to %g", b.Name(), f.losses[0], f.losses[1])
	}
	return f
}

// tame moves each normalised layer mostly to the right of its ReLU's kink. With random weights about
// the kink, a deep network is chaotic: rounding alone moves its gradient by its whole length.
func tame(g *model.Graph) {
	for _, node := range g.Nodes {
		if _, ok := node.Op.(kernels.BatchNorm); ok {
			for c, scale := range node.Params[0] {
				node.Params[1][c] = 2 * scale
			}
		}
	}
}

func TestBackbones(t *testing.T) {
	folder := os.Getenv("SULCUS_BACKBONES")
	if folder == "" {
		t.Skip("needs the nine backbones: run make conformance-backbones")
	}
	for _, backbone := range backbones {
		t.Run(backbone.name, func(t *testing.T) {
			m, job := newJob(t, train.Settings{
				"from": filepath.Join(folder, backbone.name+".onnx"), "size": backbone.side, "augment": "0", "schedule": "constant", "warmup": "0", "lr": "1e-5",
			})
			job.Data.Train, job.Data.Validation = job.Data.Train[:2], nil
			tame(m.Graph)
			want := fineTune(t, m, job, cpu.New(1))
			cuda.EachCard(t, func(t *testing.T, c cuda.TestCard) {
				// Rounding flips ReLUs and maxima, and each flip moves a gradient by a whole term. A wrong kernel moves it by its length.
				lossLimit, gradientLimit := 1e-3, 0.03
				if c.TensorCores {
					lossLimit, gradientLimit = 0.1, 0.5
				}
				got := fineTune(t, m, job, c.Open())
				blas32.Axpy(-1, want.moved, got.moved)
				loss := max(math.Abs(got.losses[0]/want.losses[0]-1), math.Abs(got.losses[1]/want.losses[1]-1))
				gradient := float64(blas32.Nrm2(got.moved) / blas32.Nrm2(want.moved))
				t.Logf("the losses %.4f differ by %.0e, and the gradient by %.1e", want.losses, loss, gradient)
				if !(loss < lossLimit && gradient < gradientLimit) {
					t.Errorf("the limits are %g and %g", lossLimit, gradientLimit)
				}
			})
		})
	}
}
