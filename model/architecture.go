package model

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"sulcus/kernels"
)

// Architectures are the names that Build knows.
var Architectures = []string{"locator", "cnn5", "c1", "c2", "c3"}

// A Design chooses an architecture and varies it. A zero field keeps the architecture's own value,
// except for Dropout.
type Design struct {
	Arch        string
	Size        int    // the side of the input, in pixels
	Activation  string // see ParseActivation
	Depth       int    // convolution blocks; not for the locator
	Filters     int    // of the first block, which the others follow; in c1 to c3, of every block
	Kernel      int    // the side of a convolution's window
	Dense       int    // units in a hidden dense layer; not for the locator
	DenseLayers int    // counting the one that gives the logits; not for the locator
	Dropout     float64
}

// Limits on a design, far above what trains usefully, which stop a slip from filling memory.
const (
	maxSize       = 1024
	maxUnits      = 1 << 14
	maxLayers     = 16
	maxParameters = 1 << 28
)

var activations = map[string]kernels.Activation{
	"relu":      {Function: kernels.ReLU},
	"leakyrelu": {Function: kernels.LeakyReLU, Alpha: 0.01},
	"elu":       {Function: kernels.ELU, Alpha: 1},
	"selu":      {Function: kernels.SELU},
	"sigmoid":   {Function: kernels.Sigmoid},
	"tanh":      {Function: kernels.Tanh},
}

// ParseActivation knows relu, leakyrelu, elu, selu, sigmoid and tanh, in any letter case.
func ParseActivation(name string) (kernels.Activation, error) {
	a, ok := activations[strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(name))]
	if !ok {
		return a, fmt.Errorf("no activation is called %q; choose from %s", name, strings.Join(slices.Sorted(maps.Keys(activations)), ", "))
	}
	return a, nil
}

// Build makes an untrained model. The seed decides its first weights.
func Build(d Design, classes []string, seed uint64) (*Model, error) {
	activation, err := ParseActivation(cmp.Or(d.Activation, "relu"))
	if err != nil {
		return nil, err
	}
	if err := d.Check(); err != nil {
		return nil, err
	}
	var (
		pre   Preprocess
		size  int
		layer func(*builder)
	)
	switch d.Arch {
	case "locator":
		pre, size, layer = Preprocess{Crop: true, Scaling: kernels.Scaling{Standardise: true}}, 128, (*builder).locator
	case "cnn5":
		size, layer = 64, (*builder).cnn5
	case "c1", "c2", "c3":
		size, layer = 227, (*builder).gridNet
	default:
		return nil, fmt.Errorf("no architecture is called %q; choose from %s", d.Arch, strings.Join(Architectures, ", "))
	}
	pre.Width, pre.Height = cmp.Or(d.Size, size), cmp.Or(d.Size, size)
	b := &builder{
		Design: d, graph: NewGraph(pre.Height, pre.Width, 1), activation: activation,
		random: rand.New(rand.NewPCG(seed, 0)), counts: map[string]int{},
	}
	layer(b)
	b.add("logits", b.dense(len(classes)))
	b.add("probabilities", kernels.Softmax{})
	if b.err != nil {
		return nil, fmt.Errorf("%s at %d pixels: %w", d.Arch, pre.Width, b.err)
	}
	return &Model{Graph: b.graph, Classes: classes, Preprocess: pre}, nil
}

// Check reports numbers that are out of range, or that the architecture does not have.
func (d Design) Check() error {
	for _, field := range []struct {
		name        string
		value, most int
	}{
		{"size", d.Size, maxSize}, {"depth", d.Depth, maxLayers}, {"filters", d.Filters, maxUnits}, {"kernel", d.Kernel, maxLayers},
		{"dense", d.Dense, maxUnits}, {"dense layers", d.DenseLayers, maxLayers},
	} {
		if field.value < 0 || field.value > field.most {
			return fmt.Errorf("%s must be from 1 to %d, not %d", field.name, field.most, field.value)
		}
	}
	if d.Arch == "locator" && d.Depth+d.Dense+d.DenseLayers > 0 {
		return fmt.Errorf("the locator has a fixed depth and no hidden dense layer; those settings are for %s",
			strings.Join(Architectures[1:], ", "))
	}
	return nil
}

// cnn5 is the network of Ait Amou and others (2022).
func (b *builder) cnn5() {
	widths := []int{1, 2, 2, 4, 8}
	for i := range cmp.Or(b.Depth, len(widths)) {
		filters := cmp.Or(b.Filters, 32) * widths[min(i, len(widths)-1)]
		b.next("conv", kernels.Conv{Window: kernels.Same(cmp.Or(b.Kernel, 3)), Filters: filters, Groups: 1, Bias: true})
		b.next("activation", b.activation)
		b.next("pool", kernels.Halve)
	}
	b.hidden(32)
}

// gridBlocks are the filters and kernels of c1 to c3, a reconstruction of those of Srinivasan and others (2024).
var gridBlocks = map[string][][2]int{
	"c1": {{128, 6}, {96, 2}},
	"c2": {{128, 6}, {96, 6}, {96, 2}, {24, 6}, {24, 6}, {32, 4}},
	"c3": {{128, 6}, {96, 6}, {96, 2}},
}

func (b *builder) gridNet() {
	blocks := gridBlocks[b.Arch]
	for i := range cmp.Or(b.Depth, len(blocks)) {
		block := blocks[min(i, len(blocks)-1)]
		window := kernels.Square(cmp.Or(b.Kernel, block[1]), 1, 2)
		if i == 0 {
			window = kernels.Square(window.H, 4, 0)
		}
		b.next("conv", kernels.Conv{Window: window, Filters: cmp.Or(b.Filters, block[0]), Groups: 1, Bias: true})
		b.next("activation", b.activation)
		if i == 0 {
			b.next("norm", kernels.LRN{Size: 5, Alpha: 1e-4, Beta: 0.75, Bias: 2})
		}
		b.next("pool", kernels.Halve)
	}
	b.hidden(512)
}

// locator finds the tumour on a map an eighth of the input's side, and names what it finds there.
func (b *builder) locator() {
	kernel := cmp.Or(b.Kernel, 3)
	blocks := func(kernel int, widths ...int) {
		for _, width := range widths {
			b.next("conv", kernels.Conv{Window: kernels.Same(kernel), Filters: cmp.Or(b.Filters, 16) * width, Groups: 1})
			b.next("norm", kernels.BatchNorm{Epsilon: 1e-5, Momentum: 0.1})
			b.next("activation", b.activation)
		}
	}
	for _, widths := range [][]int{{1}, {2}, {4, 4}} {
		blocks(kernel, widths...)
		b.next("pool", kernels.Halve)
	}
	blocks(kernel, 6, 6)
	detail := b.graph.Output
	b.next("pool", kernels.Halve)
	blocks(kernel, 8, 8, 8)
	b.add("upsample", kernels.Resize{H: b.graph.Shape(detail).H, W: b.graph.Shape(detail).W})
	b.add("join", kernels.Concat{}, detail, b.graph.Output)
	blocks(1, 6)
	blocks(kernel, 6)
	features := b.graph.Output
	b.add("where", kernels.Conv{Window: kernels.Same(1), Filters: 1, Groups: 1, Bias: true})
	if b.err != nil {
		return
	}
	b.graph.Where = b.graph.Output
	b.graph.Nodes[b.graph.Where].Params[1][0] = -4 // tumours cover about 2% of a slice
	b.add("evidence", kernels.Attend{}, b.graph.Where, features)
	b.dropout()
}

// A builder chains layers, and keeps the first error.
type builder struct {
	Design
	graph      *Graph
	activation kernels.Activation
	random     *rand.Rand
	counts     map[string]int
	parameters int
	err        error
}

// add appends a layer on the given inputs, or on the last layer.
func (b *builder) add(name string, op kernels.Op, in ...Value) {
	if b.err != nil {
		return
	}
	if len(in) == 0 {
		in = []Value{b.graph.Output}
	}
	for _, shape := range kernels.ParamShapes(op, b.graph.shapes(in)) {
		b.parameters += shape.Len()
	}
	if b.parameters > maxParameters {
		b.err = fmt.Errorf("layer %s takes the network past %d parameters", name, maxParameters)
		return
	}
	var v Value
	if v, b.err = b.graph.Add(Node{Name: name, Op: op, In: in}); b.err == nil {
		b.graph.Nodes[v].Initialise(b.random)
	}
}

// next adds a layer numbered among those of its kind.
func (b *builder) next(kind string, op kernels.Op) {
	b.counts[kind]++
	b.add(fmt.Sprint(kind, b.counts[kind]), op)
}

func (b *builder) dense(units int) kernels.Conv {
	return kernels.Conv{Window: kernels.Whole(b.graph.Shape(b.graph.Output)), Filters: units, Groups: 1, Bias: true}
}

func (b *builder) hidden(units int) {
	for range cmp.Or(b.DenseLayers, 2) - 1 {
		b.next("dense", b.dense(cmp.Or(b.Dense, units)))
		b.next("activation", b.activation)
	}
	b.dropout()
}

func (b *builder) dropout() {
	if b.Dropout != 0 {
		b.add("dropout", kernels.Dropout{Rate: float32(b.Dropout)})
	}
}

// Initialise gives a new layer its first weights: Glorot-uniform for convolutions and dense layers,
// and the identity for batch normalisation.
func (n *Node) Initialise(random *rand.Rand) {
	switch op := n.Op.(type) {
	case kernels.Conv:
		weights := n.Params[0]
		fanIn, fanOut := len(weights)/op.Filters, op.Filters
		if n.Shape.H*n.Shape.W > 1 {
			fanOut *= op.H * op.W
		}
		limit := float32(math.Sqrt(6 / float64(fanIn+fanOut)))
		for i := range weights {
			weights[i] = (2*random.Float32() - 1) * limit
		}
	case kernels.BatchNorm:
		for c := range n.Params[0] {
			n.Params[0][c], n.Params[3][c] = 1, 1
		}
	}
}
