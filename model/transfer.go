package model

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"sulcus/kernels"
)

// A Transfer says how to adapt a trained network to new classes.
type Transfer struct {
	// Size is the side of the new input, or zero to keep it. Hidden dense layers that no
	// longer fit go with the classifier.
	Size int
	// Dense, above zero, replaces all the network's dense layers by one hidden layer of
	// that many units, with the Activation (ReLU if empty), before the classifier.
	Dense      int
	Activation string
	// Dropout is the rate before the classifier. Zero keeps any that the network has.
	Dropout float64
	// Freeze leaves alone the layers up to and including one: its name or its block's, or a
	// count of convolutions and dense layers. FreezeAll trains only the new head.
	Freeze string
}

// FreezeAll is the Transfer.Freeze for every layer that was kept.
const FreezeAll = "all"

// ImageNet is the scaling of a three-channel network that does not state its own.
var ImageNet = kernels.Scaling{Mean: []float32{0.485, 0.456, 0.406}, Deviation: []float32{0.229, 0.224, 0.225}}

// Retarget returns a copy of the model with a classifier for other classes, whose first weights the
// seed decides. A class that the model already names keeps its weights, if the rest of the head is
// kept. Where stays; what was measured on the old model goes.
func (m *Model) Retarget(t Transfer, classes []string, seed uint64) (*Model, error) {
	activation, err := ParseActivation(cmp.Or(t.Activation, "relu"))
	if err = errors.Join(err, Design{Size: t.Size, Dense: t.Dense}.Check()); err != nil {
		return nil, err
	}
	old, pre := m.Graph, m.Preprocess
	in := old.Shape(Input)
	pre.Height, pre.Width = cmp.Or(t.Size, in.H), cmp.Or(t.Size, in.W)
	if len(pre.Scaling.Mean) == 0 && in.C == len(ImageNet.Mean) {
		pre.Scaling.Mean, pre.Scaling.Deviation = ImageNet.Mean, ImageNet.Deviation
	}

	head := old.denseHead()
	g, whole, err := old.trunkFor(t, head, pre)
	if err != nil {
		return nil, fmt.Errorf("at %d×%d pixels: %w", pre.Height, pre.Width, err)
	}
	if err := g.freeze(t.Freeze); err != nil {
		return nil, err
	}

	b := &builder{graph: g, random: rand.New(rand.NewPCG(seed, 0))}
	b.parameters, _ = g.Cost()
	names := namer{}
	for _, node := range g.Nodes {
		names.unique(node.Name)
	}
	if s := g.Shape(g.Output); len(head) == 0 && s.H*s.W > 1 {
		b.add(names.unique("pool"), kernels.Pool{Window: kernels.Whole(s), Average: true})
	}
	if t.Dense > 0 {
		b.add(names.unique("dense"), b.dense(t.Dense))
		b.add(names.unique("activation"), activation)
	}
	if t.Dropout != 0 {
		b.add(names.unique("dropout"), kernels.Dropout{Rate: float32(t.Dropout)})
	}
	b.add(names.unique("logits"), b.dense(len(classes)))
	b.add(names.unique("probabilities"), kernels.Softmax{})
	if b.err != nil {
		return nil, b.err
	}
	if whole {
		keepRows(g.Nodes[g.Logits()], classes, old.Nodes[head[len(head)-1]], m.Classes)
	}
	adapted := &Model{Graph: g, Classes: classes, Preprocess: pre}
	if err := adapted.Check(); err != nil {
		return nil, err
	}
	return adapted, nil
}

// denseHead lists, in order, the dense layers that end the network. It is empty for one that ends in features.
func (g *Graph) denseHead() (head []Value) {
	for v := g.Logits(); len(g.Nodes[v].In) == 1 && g.Shape(v).H*g.Shape(v).W == 1; v = g.Nodes[v].In[0] {
		if g.isDense(g.Nodes[v]) {
			head = append(head, v)
		}
	}
	slices.Reverse(head)
	return head
}

// trunkFor copies the layers that a transfer keeps, and reports whether only the classifier was left out.
func (g *Graph) trunkFor(t Transfer, head []Value, pre Preprocess) (trunk *Graph, whole bool, err error) {
	if len(head) == 0 {
		trunk, err = g.copyAt(g.Logits(), pre)
		return trunk, false, err
	}
	before := func(dense Value) Value {
		v := g.Nodes[dense].In[0]
		if _, ok := g.Nodes[v].Op.(kernels.Dropout); ok && (t.Dropout != 0 || t.Dense > 0) {
			return g.Nodes[v].In[0]
		}
		return v
	}
	features := before(head[0])
	trunk, err = g.copyAt(features, pre)
	if err != nil || t.Dense > 0 || trunk.Shape(trunk.Output) != g.Shape(features) {
		return trunk, false, err
	}
	if len(head) > 1 {
		trunk, err = g.copyAt(before(head[len(head)-1]), pre)
	}
	return trunk, true, err
}

// copyAt copies the layers that an output and Where need, for an input of the recipe's size.
func (g *Graph) copyAt(output Value, pre Preprocess) (*Graph, error) {
	needed := make([]bool, len(g.Nodes))
	needed[output], needed[g.Where] = true, true
	for v, node := range slices.Backward(g.Nodes) {
		for _, in := range node.In {
			needed[in] = needed[in] || needed[v]
		}
	}
	copied := NewGraph(pre.Height, pre.Width, g.Shape(Input).C)
	moved := make([]Value, len(g.Nodes))
	// sizes holds what has become of each size of map, so that a Resize still meets its skip connection.
	sizes := map[kernels.Window]kernels.Shape{kernels.Whole(g.Shape(Input)): copied.Shape(Input)}
	var cost budget
	for v, node := range g.Nodes {
		if !needed[v] || v == int(Input) {
			continue
		}
		from, to := g.Shape(node.In[0]), copied.Shape(moved[node.In[0]])
		next := Node{Name: node.Name, Op: node.Op}
		switch op := node.Op.(type) {
		case kernels.Pool:
			if op.Window == kernels.Whole(from) {
				op.Window = kernels.Whole(to)
			}
			next.Op = op
		case kernels.Resize:
			op.H, op.W = op.H*to.H/from.H, op.W*to.W/from.W
			if s, ok := sizes[kernels.Whole(node.Shape)]; ok {
				op.H, op.W = s.H, s.W
			}
			next.Op = op
		}
		for _, in := range node.In {
			next.In = append(next.In, moved[in])
		}
		for _, values := range node.Params {
			next.Params = append(next.Params, slices.Clone(values))
		}
		var err error
		if moved[v], err = copied.Add(next); err != nil {
			return nil, err
		}
		if err := cost.admit(copied.Nodes[moved[v]]); err != nil {
			return nil, err
		}
		sizes[kernels.Whole(node.Shape)] = copied.Shape(moved[v])
	}
	copied.Output, copied.Where = moved[output], moved[g.Where]
	return copied, nil
}

// keepRows gives each class that the old classifier knew its old weights.
func keepRows(node Node, classes []string, old Node, oldClasses []string) {
	for to, class := range classes {
		from := slices.Index(oldClasses, class)
		if from < 0 {
			continue
		}
		for p, values := range old.Params {
			for row := range len(values) / len(oldClasses) {
				node.Params[p][row*len(classes)+to] = values[row*len(oldClasses)+from]
			}
		}
	}
}

// freeze marks the layers that Transfer.Freeze describes, with the normalisation that follows the last.
func (g *Graph) freeze(upTo string) error {
	if upTo == "" || upTo == "0" {
		return nil
	}
	var counted []Value
	last := Input
	for v, node := range g.Nodes {
		if _, ok := node.Op.(kernels.Conv); ok {
			counted = append(counted, Value(v))
		}
		if upTo == FreezeAll || isWithin(node.Name, upTo) {
			last = Value(v)
		}
	}
	if n, err := strconv.Atoi(upTo); err == nil {
		if last = Input; n > 0 && n <= len(counted) {
			last = counted[n-1]
		}
	}
	if last == Input {
		example := ""
		if len(counted) > 0 {
			example = fmt.Sprintf(" such as %q", g.Nodes[counted[len(counted)/2]].Name)
		}
		return fmt.Errorf("cannot freeze up to %q: give %s, a count from 0 to %d, or the name of a layer%s", upTo, FreezeAll, len(counted), example)
	}
	for v := range g.Nodes {
		node := &g.Nodes[v]
		_, normalises := node.Op.(kernels.BatchNorm)
		node.Frozen = len(node.Params) > 0 && (Value(v) <= last || normalises && node.In[0] == last)
	}
	return nil
}

// isWithin reports whether a layer has a name, or lies in a block of that name, as
// "layer2.0.conv1" and "/layer2/layer2.0/conv1/Conv" lie in "layer2" and in "layer2.0".
func isWithin(layer, name string) bool {
	return strings.HasPrefix(modulePath(layer), modulePath(name))
}

// modulePath undoes the way that PyTorch's older exporter repeats a container's name in its items'.
func modulePath(name string) string {
	parts := strings.Split(strings.Trim(name, "/"), "/")
	var path strings.Builder
	for i, part := range parts {
		if i+1 == len(parts) || !strings.HasPrefix(parts[i+1], part+".") {
			path.WriteString(part + ".")
		}
	}
	return path.String()
}
