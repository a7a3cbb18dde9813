package model_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/samber/lo"

	"sulcus/kernels"
	"sulcus/kernels/cpu"
	"sulcus/kernels/kerneltest"
	"sulcus/kernels/reference"
	"sulcus/model"
)

var threeClasses = []string{"a", "b", "c"}

func noise(n int, seed uint64) []float32 {
	random, values := rand.New(rand.NewPCG(seed, 1)), make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func contents(b kernels.Buffer) []float32 {
	values := make([]float32, b.Len())
	b.Read(values)
	return values
}

// branching has a value with three readers, an operator that reads one value twice, and all that a plan can fuse.
func branching() *model.Graph {
	g, random := model.NewGraph(6, 6, 2), rand.New(rand.NewPCG(3, 4))
	add := func(op kernels.Op, in ...model.Value) model.Value {
		v := lo.Must(g.Add(model.Node{Op: op, In: in}))
		g.Nodes[v].Initialise(random)
		for _, param := range g.Nodes[v].Params {
			for i := range param {
				param[i] += 0.2 * random.Float32()
			}
		}
		return v
	}
	conv := func(in model.Value) model.Value {
		return add(kernels.Conv{Window: kernels.Same(3), Filters: 3, Groups: 1, Bias: true}, in)
	}
	tanh := kernels.Activation{Function: kernels.Tanh}
	trunk := add(tanh, add(kernels.BatchNorm{Epsilon: 1e-3}, conv(model.Input)))
	sum := add(tanh, add(kernels.Add{}, trunk, conv(trunk)))
	joined := add(kernels.Concat{}, add(kernels.Add{}, sum, sum), trunk)
	last := add(kernels.Dropout{Rate: 0.5}, add(tanh, conv(joined)))
	add(kernels.Conv{Window: kernels.Whole(g.Shape(last)), Filters: 2, Groups: 1}, last)
	return g
}

func TestFusingAndFoldingChangeNoResult(t *testing.T) {
	graphs := map[string]*model.Graph{"branching": branching()}
	for _, arch := range model.Architectures {
		design := model.Design{Arch: arch, Size: 48, Filters: 4, Dropout: 0.2}
		if arch == "c2" {
			design.Size = 227
		}
		graphs[arch] = lo.Must(model.Build(design, threeClasses, 1)).Graph
	}
	for name, g := range graphs {
		t.Run(name, func(t *testing.T) {
			var every []model.Value
			for v := range g.Nodes {
				every = append(every, model.Value(v))
			}
			run := func(backend kernels.Backend, outputs ...model.Value) []float32 {
				defer backend.Close()
				plan := lo.Must(model.Compile(g, backend, model.PlanOptions{Batch: 2, Outputs: outputs}))
				in := plan.Tensor(model.Input)
				in.Data.Write(noise(in.Len(), 1))
				plan.Forward()
				return contents(plan.Tensor(g.Logits()).Data)
			}
			if err := kerneltest.Compare(run(cpu.New(2), g.Logits()), run(reference.New(), every...), 1e-3); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestGradientsSumOverBranches(t *testing.T) {
	g, backend := branching(), reference.New()
	weights := lo.Must(model.Upload(g, backend, true))
	step := lo.Must(backend.Alloc(kernels.RowLen[kernels.Step]()))
	plan := lo.Must(model.Compile(g, backend, model.PlanOptions{Batch: 3, Roots: []model.Value{g.Output}, Weights: weights, Step: step}))
	in, out := plan.Tensor(model.Input), plan.Tensor(g.Output)
	in.Data.Write(noise(in.Len(), 1))
	seed := noise(out.Len(), 2)
	loss := func() (total float64) {
		plan.Forward()
		for i, v := range contents(out.Data) {
			total += float64(v * seed[i])
		}
		return total
	}
	loss()
	out.Grad.Write(seed)
	plan.Backward()
	values := kernels.Floats(weights.Data)
	for i, got := range contents(weights.Grad) {
		const h = 2e-3
		values[i] += h
		above := loss()
		values[i] -= 2 * h
		want := (above - loss()) / (2 * h)
		values[i] += h
		if !(math.Abs(float64(got)-want) <= 5e-3*(1+math.Abs(want))) {
			t.Fatalf("weight %d has the gradient %g, and finite differences give %g", i, got, want)
		}
	}
}

func TestFrozenLayersLeaveTheLearnedPart(t *testing.T) {
	g := branching()
	before := model.NewLayout(g)
	g.Nodes[1].Frozen, g.Nodes[2].Frozen = true, true
	if after := model.NewLayout(g); after.Learned >= before.Learned || after.Total != before.Total {
		t.Errorf("freezing took the layout from %+v to %+v", before, after)
	}
}

func TestArchitecturesHaveTheirPublishedCost(t *testing.T) {
	for arch, want := range map[string]int{"cnn5": 39, "locator": 166} {
		if _, got := lo.Must(model.Build(model.Design{Arch: arch}, threeClasses, 1)).Graph.Cost(); (got+500_000)/1_000_000 != want {
			t.Errorf("%s takes %d multiply-adds, not %d million", arch, got, want)
		}
	}
}

func TestImpossibleDesignsAreRefused(t *testing.T) {
	for want, design := range map[string]model.Design{
		"no architecture": {Arch: "vgg"},
		"no activation":   {Arch: "cnn5", Activation: "swish"},
		"does not fit":    {Arch: "cnn5", Depth: 7},
		"parameters":      {Arch: "cnn5", Depth: 1, Size: 1024, Dense: 4096},
		"fixed depth":     {Arch: "locator", Dense: 64},
		"size must be":    {Arch: "c1", Size: -1},
	} {
		if _, err := model.Build(design, threeClasses, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, not an error about %q", design, err, want)
		}
	}
}
