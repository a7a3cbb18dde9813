package model

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"sulcus/model/internal/onnxfile"
)

// step makes a node from text such as "y = Conv x w", whose name is its output's in capitals.
func step(text string, attrs attributes) onnxfile.Node {
	words := strings.Fields(text)
	return onnxfile.Node{Name: strings.ToUpper(words[0]), Op: words[2], Inputs: words[3:], Outputs: words[:1], Attributes: attrs}
}

// foreign writes a file from x, which is 2×side×side, to y.
func foreign(side int, nodes ...onnxfile.Node) []byte {
	file := onnxfile.File{
		Opset: 18, Nodes: nodes,
		Inputs: []onnxfile.Port{{Name: "x", Dims: []int{onnxfile.Open, 2, side, side}}}, Outputs: []onnxfile.Port{{Name: "y"}},
	}
	for name, t := range map[string]*onnxfile.Tensor{
		"w":     onnxfile.FloatTensor(make([]float32, 2*2*3*3), 2, 2, 3, 3),
		"wide":  onnxfile.FloatTensor(make([]float32, 64*2), 64, 2, 1, 1),
		"nan":   onnxfile.FloatTensor([]float32{0, float32(math.NaN())}, 1, 2, 1, 1),
		"short": onnxfile.FloatTensor(make([]float32, 3), 1<<20, 2, 3, 3),
		"big":   onnxfile.IntTensor([]int{1, 2, 1 << 20, 1 << 20}, 4),
		"pads":  onnxfile.IntTensor([]int{0, 0, 1, 1, 0, 0, 1, 1}, 8),
		"rows":  onnxfile.IntTensor([]int{-1, 2}, 2),
		"axes":  onnxfile.IntTensor([]int{2, 3}, 2),
	} {
		t.Name = name
		file.Constants = append(file.Constants, t)
	}
	slices.SortFunc(file.Constants, func(a, b *onnxfile.Tensor) int { return strings.Compare(a.Name, b.Name) })
	return lo.Must(file.Write("test"))
}

// refusals are files by a part of their error.
func refusals() map[string][]byte {
	huge := onnxfile.FloatTensor(nil, 1<<40, 1<<40)
	declared := onnxfile.File{Opset: 18, Nodes: []onnxfile.Node{step("y = Relu x", nil)}, Constants: []*onnxfile.Tensor{huge}}
	chain := []onnxfile.Node{step("a = Relu x", nil)}
	for i := 1; i < 10; i++ {
		chain = append(chain, step(string(rune('a'+i))+" = Relu "+chain[i-1].Outputs[0], nil))
	}
	return map[string][]byte{
		`node "Y" (HardSwish): the operator HardSwish is not supported`: foreign(8, step("y = HardSwish x", nil)),

		"only a dilation of one":         foreign(8, step("y = Conv x w", attributes{"dilations": int64s(2, 2)})),
		"strides has the wrong type":     foreign(8, step("y = Conv x w", attributes{"strides": "two"})),
		"a stride above zero":            foreign(8, step("y = Conv x w", attributes{"strides": int64s(0, 1)})),
		"does not fit a 2×2 map":         foreign(2, step("y = Conv x w", nil)),
		"not numbers":                    foreign(8, step("y = Conv x nan", nil)),
		`tensor "short" does not fit`:    foreign(8, step("y = Conv x short", nil)),
		"must be a constant":             foreign(8, step("y = Conv x x", nil)),
		"only Mul by a constant":         foreign(8, step("y = Mul x x", nil)),
		"only Pad before":                foreign(8, step("p = Pad x pads", nil), step("y = Relu p", nil)),
		"between Relu and a maximum":     foreign(8, step("p = Pad x pads", nil), step("y = MaxPool p", attributes{"kernel_shape": int64s(3, 3)})),
		"keeps the batch first":          foreign(8, step("y = Reshape x rows", nil)),
		"a softmax over the channels":    foreign(8, step("y = Softmax x", nil)),
		"joining channels":               foreign(8, step("y = Concat x x", attributes{"axis": int64(2)})),
		`input "y" is not a constant`:    foreign(8, step("y = Relu y", nil)),
		"no layer computes":              foreign(8, step("z = Relu x", nil)),
		"a size of 5000×5000":            foreign(5000, step("y = Relu x", nil)),
		"a size of 1048576×1048576":      foreign(8, onnxfile.Node{Op: "Resize", Inputs: []string{"x", "", "", "big"}, Outputs: []string{"y"}}),
		"1×4096×4096×64 output is past":  foreign(4096, step("y = Conv x wide", nil)),
		"numbers in all layers' outputs": foreign(4096, append(chain, step("y = Relu j", nil))...),
		"multiply-adds":                  foreign(4096, step("y = MaxPool x", attributes{"kernel_shape": int64s(2000, 2000)})),
		"filling a small tensor":         foreign(8, step("c = ConstantOfShape big", nil), step("y = Add x c", nil)),
		"the limit is 268435456":         lo.Must(declared.Write("test")),
	}
}

func TestRefusals(t *testing.T) {
	files := refusals()
	files["limit of 20000 nodes"] = foreign(8, slices.Repeat([]onnxfile.Node{step("y = Relu x", nil)}, MaxNodes+1)...)
	for want, data := range files {
		_, err := Decode(data)
		wantError(t, err, want)
	}
}

func TestOpenSize(t *testing.T) {
	nodes := []onnxfile.Node{step("unused = Erf x", nil), step("c = Conv x w", nil), step("y = ReduceMean c axes", nil)}
	if _, err := Decode(foreign(onnxfile.Open, nodes...)); !errors.Is(err, ErrOpenSize) {
		t.Errorf("got %v, want ErrOpenSize", err)
	}
	for side, want := range map[int][]int{onnxfile.Open: {2, 9, 5}, 8: {2, 8, 8}} {
		if got := chw(lo.Must(DecodeAt(foreign(side, nodes...), 9, 5)).Graph.Shape(Input)); !slices.Equal(got, want) {
			t.Errorf("a file of side %d has the input %v, want %v", side, got, want)
		}
	}
}
