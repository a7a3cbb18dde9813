package model

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"sulcus/kernels"
	"sulcus/model/internal/onnxfile"
)

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

// scramble gives every parameter a value of its own, above zero.
func scramble(m *Model) *Model {
	random := rand.New(rand.NewPCG(1, 2))
	for _, node := range m.Graph.Nodes {
		for _, values := range node.Params {
			for i := range values {
				values[i] = 0.01 + random.Float32()/4
			}
		}
	}
	return m
}

// everyOperator is a small model with what the architectures lack.
func everyOperator() *Model {
	g := NewGraph(9, 7, 2)
	add := func(name string, op kernels.Op, in ...Value) Value {
		if in == nil {
			in = []Value{g.Output}
		}
		return lo.Must(g.Add(Node{Name: name, Op: op, In: in}))
	}
	window := kernels.Window{H: 3, W: 2, StrideH: 1, StrideW: 2, Top: 2, Right: 1}
	grouped := add("grouped", kernels.Conv{Window: window, Filters: 4, Groups: 2})
	add("leaky", kernels.Activation{Function: kernels.LeakyReLU, Alpha: 0.2})
	add("sum", kernels.Add{}, grouped, g.Output)
	add("lrn", kernels.LRN{Size: 3, Alpha: 0.1, Beta: 0.5, Bias: 2})
	add("ceil", kernels.Pool{Window: kernels.Square(3, 2, 1), Average: true, Ceil: true, CountPadding: true})
	features := add("linear", kernels.Resize{H: 3, W: 5, Linear: true})
	g.Where = add("where", kernels.Conv{Window: kernels.Same(1), Filters: 1, Groups: 1, Bias: true})
	attended := add("attend", kernels.Attend{}, g.Where, features)
	peak := add("peak", kernels.Pool{Window: kernels.Whole(g.Shape(features))}, features)
	add("join", kernels.Concat{}, attended, peak)
	add("norm", kernels.BatchNorm{Epsilon: 1e-3, Momentum: 0.01})
	add("dropout", kernels.Dropout{Rate: 0.3, Stream: 5})
	add("spread", kernels.Resize{H: 2, W: 2})
	add("logits", kernels.Conv{Window: kernels.Whole(g.Shape(g.Output)), Filters: 2, Groups: 1})
	return scramble(&Model{g, Metadata{
		Classes:      []string{"a", `"é" <b>`},
		Preprocess:   Preprocess{Width: 7, Height: 9, Scaling: kernels.Scaling{Mean: []float32{0, 1}, Deviation: []float32{1, 2}}},
		Abstention:   &Abstention{Temperature: 1.3, Confidence: 0.6},
		Card:         Card{Name: "every operator"},
		Fingerprints: []byte{0, 255},
	}})
}

func TestRoundTripKeepsEveryBit(t *testing.T) {
	models := map[string]*Model{"every operator": everyOperator()}
	for _, arch := range Architectures {
		models[arch] = scramble(lo.Must(Build(Design{Arch: arch, Dropout: 0.25}, []string{"a", "b", "c"}, 1)))
	}
	for name := range activations {
		models[name] = lo.Must(Build(Design{Arch: "cnn5", Depth: 1, Size: 8, Activation: name}, []string{"a", "b"}, 1))
	}
	for name, m := range models {
		t.Run(name, func(t *testing.T) {
			data := lo.Must(m.Encode())
			kept := bytes.Clone(data)
			back := lo.Must(Decode(data))
			clear(data)
			if !reflect.DeepEqual(back, m) {
				t.Error("the model changed")
			}
			if !bytes.Equal(lo.Must(back.Encode()), kept) {
				t.Error("the file changed")
			}
		})
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	data := lo.Must(everyOperator().Encode())
	for n := range data {
		if _, err := Decode(data[:n]); !errors.Is(err, onnxfile.ErrMalformed) {
			t.Fatalf("%d of %d bytes gave %v", n, len(data), err)
		}
	}
}

func TestMetadata(t *testing.T) {
	file := lo.Must(onnxfile.Read(lo.Must(everyOperator().Encode()), nil))
	if got, want := file.Properties["classes"], `["a","\"é\" \u003cb\u003e"]`; got != want {
		t.Errorf("classes are %s, want %s", got, want)
	}
	with := func(properties map[string]string) (*Model, error) {
		file := lo.Must(exportGraph(everyOperator().Graph))
		file.Properties = properties
		return Decode(lo.Must(file.Write("test")))
	}
	if m := lo.Must(with(nil)); m.Classes != nil {
		t.Errorf("a foreign file has the classes %q", m.Classes)
	}
	for text, want := range map[string]string{
		`{"classes": 7, "format": 2}`:     "update Sulcus",
		`{"format": 1, "classes": 7}`:     "damaged",
		`{"classes": ["a", "b"]}`:         "no format",
		`{"format": 1, "classes": ["a"]}`: "1 class names for 2 outputs",
	} {
		_, err := with(map[string]string{"sulcus": text})
		wantError(t, err, want)
	}
}

func TestDivergedWeightsAreNotWritten(t *testing.T) {
	m := everyOperator()
	m.Graph.Nodes[1].Params[0][3] = float32(math.NaN())
	_, err := m.Encode()
	wantError(t, err, "grouped", "not numbers")
}

func TestLoadNamesTheFile(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "notes.onnx")
	if err := os.WriteFile(path, []byte("some text\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{path: "not an ONNX model", folder: "not a file", path + "x": "no such file"} {
		_, err := Load(path)
		wantError(t, err, path, want)
	}
}

func TestExternalWeightsStayInTheFolder(t *testing.T) {
	outer := t.TempDir()
	folder := filepath.Join(outer, "model")
	if err := errors.Join(
		os.Mkdir(folder, 0o700),
		os.WriteFile(filepath.Join(folder, "weights"), []byte("0123456789"), 0o600),
		os.WriteFile(filepath.Join(outer, "outside"), []byte("0123456789"), 0o600),
		os.Symlink("../outside", filepath.Join(folder, "link")),
	); err != nil {
		t.Fatal(err)
	}
	read := weightsIn(folder)
	if got := lo.Must(read("weights", 6, 4)); string(got) != "6789" {
		t.Errorf("read %q", got)
	}
	_, err := read("weights", 7, 4)
	wantError(t, err, "incomplete")
	for _, location := range []string{"../outside", filepath.Join(outer, "outside"), "link", "absent"} {
		_, err := read(location, 0, 4)
		wantError(t, err, location, "must be in the model's folder")
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(lo.Must(everyOperator().Encode()))
	for _, data := range refusals() {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := DecodeAt(data, 8, 8)
		if err != nil {
			return
		}
		if _, err := Decode(lo.Must(m.Encode())); err != nil {
			t.Errorf("what was read and written cannot be read again: %v", err)
		}
	})
}

// FuzzImport rewires sound nodes, which changing bytes seldom does.
func FuzzImport(f *testing.F) {
	ops := strings.Fields(`Conv Gemm MatMul MaxPool AveragePool GlobalMaxPool ReduceMean ReduceSum BatchNormalization LRN Elu Dropout
		Softmax Add Sub Mul Div Concat Gather Resize Pad Identity Cast CastLike Flatten Reshape Squeeze Unsqueeze Constant Shape Slice
		Expand ConstantOfShape Transpose`)
	keys := strings.Fields("axis axes group keepdims to start end pads strides kernel_shape transB size value_ints")
	data := lo.Must(everyOperator().Encode())
	f.Add([]byte{0, 0, 0, 0, 5, 1, 2, 3, 9, 2, 1, 1})
	f.Fuzz(func(_ *testing.T, edits []byte) {
		file := lo.Must(onnxfile.Read(data, nil))
		for ; len(edits) >= 4; edits = edits[4:] {
			at := int(edits[0]) % len(file.Nodes)
			node, a, b := &file.Nodes[at], int(edits[2]), int(edits[3])
			name := file.Nodes[b%(at+1)].Outputs[0]
			if b >= 128 {
				name = file.Constants[b%len(file.Constants)].Name
			}
			switch edits[1] % 6 {
			case 0:
				node.Op = ops[a%len(ops)]
			case 1:
				node.Inputs = slices.Insert(node.Inputs, a%(len(node.Inputs)+1), name)
			case 2:
				node.Inputs = node.Inputs[:a%(len(node.Inputs)+1)]
			case 3:
				node.Attributes[keys[a%len(keys)]] = int64(b%12 - 5)
			case 4:
				node.Attributes[keys[a%len(keys)]] = int64s(b%7-2, b/7%7-2, 1, 0)[:b%5]
			case 5:
				file.Opset = 7 + a%16
			}
		}
		if g, err := importGraph(file, 0, 0); err == nil {
			lo.Must(Decode(lo.Must((&Model{Graph: g}).Encode())))
		}
	})
}

// BenchmarkScaleONNX times files of about 1, 10 and 100 MB.
func BenchmarkScaleONNX(b *testing.B) {
	for _, filters := range []int{52, 166, 526} {
		g := NewGraph(8, 8, 3)
		for range 11 {
			lo.Must(g.Add(Node{Name: "conv", Op: kernels.Conv{Window: kernels.Same(3), Filters: filters, Groups: 1}, In: []Value{g.Output}}))
		}
		m := scramble(&Model{Graph: g})
		data := lo.Must(m.Encode())
		for _, work := range []struct {
			name string
			do   func()
		}{{"decode", func() { lo.Must(Decode(data)) }}, {"encode", func() { lo.Must(m.Encode()) }}} {
			b.Run(fmt.Sprintf("%s/%.0fMB", work.name, float64(len(data))/1e6), func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				b.ReportAllocs()
				for b.Loop() {
					work.do()
				}
			})
		}
	}
}
