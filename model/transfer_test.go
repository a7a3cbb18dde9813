package model

import (
	"reflect"
	"slices"
	"testing"

	"github.com/samber/lo"

	"sulcus/kernels"
)

func layerNames(g *Graph, keep func(Node) bool) (names []string) {
	for _, node := range g.Nodes {
		if keep(node) {
			names = append(names, node.Name)
		}
	}
	return names
}

func hasParams(node Node) bool { return len(node.Params) > 0 }

func TestRetargetKeepsKnownClasses(t *testing.T) {
	old := scramble(lo.Must(Build(Design{Arch: "locator", Size: 32, Filters: 2}, []string{"a", "b", "c"}, 1)))
	old.Abstention, old.Card.Name = &Abstention{Temperature: 2}, "old"
	before := old.Graph.Clone()

	same := lo.Must(old.Retarget(Transfer{}, old.Classes, 2))
	if !reflect.DeepEqual(same.Graph, old.Graph) {
		t.Error("the same classes gave another graph")
	}
	if same.Abstention != nil || same.Card.Name != "" {
		t.Error("what was measured on the old model survived")
	}
	clear(same.Graph.Nodes[1].Params[0])
	if !reflect.DeepEqual(old.Graph, before) {
		t.Error("the copy shares its weights")
	}

	m := lo.Must(old.Retarget(Transfer{Size: 56}, []string{"c", "new"}, 2))
	if got, want := m.Graph.Shape(m.Graph.Where), (kernels.Shape{N: 1, H: 7, W: 7, C: 1}); got != want {
		t.Errorf("Where is %v, want %v", got, want)
	}
	was, is := old.Graph.Nodes[old.Graph.Logits()].Params, m.Graph.Nodes[m.Graph.Logits()].Params
	for p := range is {
		for row := range len(is[p]) / 2 {
			if is[p][2*row] != was[p][3*row+2] || slices.Contains(was[p], is[p][2*row+1]) {
				t.Fatalf("row %d of parameter %d is %v, and was %v", row, p, is[p][2*row:][:2], was[p][3*row:][:3])
			}
		}
	}
}

func TestRetargetHeads(t *testing.T) {
	old := lo.Must(Build(Design{Arch: "cnn5", Size: 8, Depth: 1, Filters: 2, DenseLayers: 3, Dropout: 0.1}, []string{"a", "b"}, 1))
	for name, c := range map[string]struct {
		Transfer
		layers  []string
		dropout []float32
	}{
		"classifier":   {Transfer{}, []string{"conv1", "dense1", "dense2", "logits"}, []float32{0.1}},
		"dropout":      {Transfer{Dropout: 0.4}, []string{"conv1", "dense1", "dense2", "logits"}, []float32{0.4}},
		"papers' head": {Transfer{Dense: 5, Dropout: 0.5}, []string{"conv1", "dense", "logits"}, []float32{0.5}},
		"another size": {Transfer{Size: 12}, []string{"conv1", "logits"}, nil},
	} {
		g := lo.Must(old.Retarget(c.Transfer, []string{"x", "y", "z"}, 1)).Graph
		var rates []float32
		for _, node := range g.Nodes {
			if op, ok := node.Op.(kernels.Dropout); ok {
				rates = append(rates, op.Rate)
			}
		}
		if got := layerNames(g, hasParams); !slices.Equal(got, c.layers) || !slices.Equal(rates, c.dropout) {
			t.Errorf("%s: got layers %v and dropout %v, want %v and %v", name, got, rates, c.layers, c.dropout)
		}
	}
	_, err := old.Retarget(Transfer{Size: 1}, old.Classes, 1)
	wantError(t, err, "1×1 pixels", "pool1")
}

func TestRetargetForeignFeatures(t *testing.T) {
	g := NewGraph(8, 8, 3)
	lo.Must(g.Add(Node{Name: "logits", Op: kernels.Conv{Window: kernels.Same(3), Filters: 6, Groups: 1}, In: []Value{Input}}))
	m := lo.Must((&Model{Graph: g}).Retarget(Transfer{Size: 5}, []string{"a", "b"}, 1))
	if want := (Preprocess{Width: 5, Height: 5, Scaling: ImageNet}); !reflect.DeepEqual(m.Preprocess, want) {
		t.Errorf("the preprocessing is %+v, want %+v", m.Preprocess, want)
	}
	if classifier := m.Graph.Nodes[m.Graph.Logits()]; len(classifier.Params[0]) != 6*2 || classifier.Name == "logits" {
		t.Errorf("the classifier %s has %d weights, want a new name and 12", classifier.Name, len(classifier.Params[0]))
	}
}

func TestFreeze(t *testing.T) {
	old := lo.Must(Build(Design{Arch: "locator", Size: 16, Filters: 1}, []string{"a", "b"}, 1))
	all := layerNames(old.Graph, hasParams)
	for upTo, want := range map[string][]string{
		"": nil, "0": nil, "1": all[:2], "conv1": all[:2], "2": all[:4], "pool2": all[:4], FreezeAll: all[:len(all)-1],
	} {
		g := lo.Must(old.Retarget(Transfer{Freeze: upTo}, old.Classes, 1)).Graph
		if got := layerNames(g, func(n Node) bool { return n.Frozen }); !slices.Equal(got, want) {
			t.Errorf("freezing up to %q froze %v, want %v", upTo, got, want)
		}
	}
	for _, upTo := range []string{"-1", "13", "conv", "logits"} {
		_, err := old.Retarget(Transfer{Freeze: upTo}, old.Classes, 1)
		wantError(t, err, upTo, "from 0 to 12", "conv7")
	}
}

func TestBlockNames(t *testing.T) {
	for _, layer := range []string{"layer2.1.conv1", "/layer2/layer2.1/conv1/Conv"} {
		for name, want := range map[string]bool{
			layer: true, "layer2": true, "layer2.1": true, "layer2.1.conv1": true, "layer": false, "layer2.0": false, "conv1": false,
		} {
			if isWithin(layer, name) != want {
				t.Errorf("isWithin(%q, %q) is not %v", layer, name, want)
			}
		}
	}
}
