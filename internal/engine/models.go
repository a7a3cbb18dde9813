package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"sulcus/internal/classify"
	"sulcus/internal/scan"
	"sulcus/kernels"
	"sulcus/model"
)

type loaded struct {
	*classify.Runner
	classifier *classify.Classifier // nil until the model is described
	backend    kernels.Backend
}

// ModelInfo is what the page knows of a model.
type ModelInfo struct {
	// Described is false for a model from another tool until its classes and scaling are given.
	// Until then it only runs on numbers.
	Described  bool               `json:"described"`
	OpenSize   bool               `json:"openSize"` // the file leaves its input's size to the user
	Calibrated bool               `json:"calibrated"`
	Outputs    int                `json:"outputs"`
	Classes    []string           `json:"classes"`
	Input      [3]int             `json:"input"` // channels, height, width
	Card       model.Card         `json:"card"`
	Maps       []classify.MapKind `json:"maps"`
	Layers     []string           `json:"layers"`
}

func (e *Engine) load(r Request, files []scan.File) (*ModelInfo, error) {
	if len(files) != 1 {
		return nil, errors.New("a model is one ONNX file")
	}
	data, err := files[0].ReadAll()
	if err != nil {
		return nil, err
	}
	info, err := e.prepare(data, r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", files[0].Name, err)
	}
	return info, nil
}

// usualSize is the side of the input of most networks whose file leaves it open.
const usualSize = 224

func (e *Engine) prepare(data []byte, r Request) (*ModelInfo, error) {
	m, err := model.Decode(data)
	openSize := errors.Is(err, model.ErrOpenSize)
	if size := cmp.Or(r.Size, usualSize); openSize {
		m, err = model.DecodeAt(data, size, size)
	}
	if err == nil && len(m.Classes) == 0 && len(r.Classes) > 0 {
		err = describe(m, r.Classes, r.Scaling)
	}
	if err != nil {
		return nil, err
	}
	in := m.Graph.Shape(model.Input)
	info := &ModelInfo{
		Described: len(m.Classes) > 0, OpenSize: openSize, Calibrated: m.Abstention != nil, Outputs: m.Graph.Shape(m.Graph.Output).Len(),
		Classes: append([]string{}, m.Classes...), Input: [3]int{in.C, in.H, in.W}, Card: m.Card,
	}
	l := &loaded{backend: e.open()}
	if !info.Described {
		l.Runner = classify.NewRunner(m.Graph, l.backend)
	} else if l.classifier, err = classify.New(m, l.backend); err != nil {
		l.backend.Close()
		return nil, err
	} else {
		l.Runner, info.Maps, info.Layers = l.classifier.Runner, l.classifier.Kinds(), l.classifier.LayerNames()
	}
	e.unload(r.Model)
	e.models[r.Model] = l
	return info, nil
}

// scalings are the usual ways to feed a network. One mean and deviation stand for all channels.
var scalings = map[string]kernels.Scaling{
	"unit":     {Mean: []float32{0}, Deviation: []float32{1}},
	"byte":     {Mean: []float32{0}, Deviation: []float32{1.0 / 255}},
	"signed":   {Mean: []float32{0.5}, Deviation: []float32{0.5}},
	"standard": {Mean: []float32{0}, Deviation: []float32{1}, Standardise: true},
	"imagenet": model.ImageNet,
}

// describe gives metadata to a model from another tool.
func describe(m *model.Model, classes []string, scalingName string) error {
	in, out := m.Graph.Shape(model.Input), m.Graph.Shape(m.Graph.Output)
	if out.H*out.W != 1 || out.C < 2 {
		return fmt.Errorf("its output is %d×%d×%d, and a classifier has one number for each of two or more classes", out.C, out.H, out.W)
	}
	scaling, known := scalings[scalingName]
	if !known {
		return fmt.Errorf("unknown scaling %q: choose from %v", scalingName, slices.Sorted(maps.Keys(scalings)))
	}
	if len(scaling.Mean) == 1 {
		scaling.Mean, scaling.Deviation = slices.Repeat(scaling.Mean, in.C), slices.Repeat(scaling.Deviation, in.C)
	}
	if scaling.Channels() != in.C {
		return fmt.Errorf("the %s scaling is for %d channels, and this model takes %d", scalingName, scaling.Channels(), in.C)
	}
	m.Classes, m.Preprocess = classes, model.Preprocess{Width: in.W, Height: in.H, Scaling: scaling}
	return nil
}

func (e *Engine) unload(id int) {
	if l := e.models[id]; l != nil {
		l.backend.Close()
		delete(e.models, id)
		e.latest = nil
	}
}

var errNoModel = errors.New("the model is closed")

func (e *Engine) classifier(id int) (*classify.Classifier, error) {
	switch l := e.models[id]; {
	case l == nil:
		return nil, errNoModel
	case l.classifier == nil:
		return nil, errors.New("this model does not name its classes: load it with {classes, scaling}")
	default:
		return l.classifier, nil
	}
}

// Run takes an NCHW batch and returns a model's first output. It bypasses JSON, as small models take under a millisecond.
func (e *Engine) Run(id int, batch []float32) ([]float32, error) {
	if l := e.models[id]; l != nil {
		return l.Run(batch)
	}
	return nil, errNoModel
}
