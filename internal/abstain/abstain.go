// Package abstain fits, on validation slices alone, when a model should give no label: it calibrates
// the probabilities, sets the levels below which a verdict is unsure, and fits the gates that refuse
// other pictures. It also draws the decoys that a screen learns from. Package classify applies the result.
package abstain

import (
	"errors"
	"math"
	"slices"

	"github.com/samber/lo"

	"sulcus/internal/classify"
	"sulcus/kernels"
	"sulcus/model"
)

// A Slice is one validation slice.
type Slice struct {
	// Inputs are the slice, preprocessed, and then any copies altered as in training.
	// The copies teach the gates to pass what the model has learnt to cope with.
	Inputs [][]float32
	Label  int
	Group  int // equal for slices that may be of one patient
	Colour float64
}

// A reading is a model's response to one input.
type reading struct {
	label, group int
	altered      bool
	logits       []float32
	features     [][]float32 // by gate
}

// greyEnough is the colour of a grey scan under a tinted window, a screenshot's marks or a phone's white balance.
const greyEnough = 0.15

// Fit sets m.Abstention from count slices, and folds the temperature into m's last layer.
func Fit(m *model.Model, count int, slice func(i int) Slice, backend kernels.Backend) error {
	if count == 0 {
		return errors.New("there are no validation slices to fit abstention on")
	}
	gates := chooseGates(m.Graph)
	probe, err := classify.NewProbe(m.Graph, gates, backend)
	if err != nil {
		return err
	}
	var readings []reading
	var colours []float64
	for i := range count {
		s := slice(i)
		colours = append(colours, s.Colour)
		for j, input := range s.Inputs {
			r := reading{label: s.Label, group: s.Group, altered: j > 0}
			if r.logits, r.features, err = probe.Read(input); err != nil {
				return err
			}
			readings = append(readings, r)
		}
	}
	for i := range gates {
		if err := fitGate(&gates[i], i, readings); err != nil {
			return err
		}
	}
	plain := slices.DeleteFunc(readings, func(r reading) bool { return r.altered })
	a := &model.Abstention{Gates: gates, Temperature: fitTemperature(plain), MaxColour: math.Max(greyEnough, 1.5*quantile(colours, 0.99))}
	clear := slices.Index(m.Classes, model.NoTumor)
	tumours := lo.CountBy(plain, func(r reading) bool { return r.label != clear })
	a.Confidence = fitLevel(plain, a.Temperature, math.Inf(1), func(class int) bool { return class != clear })
	a.Clearance = fitLevel(plain, a.Temperature, mostCleared*float64(tumours), func(class int) bool { return class == clear })
	last := m.Graph.Nodes[m.Graph.Logits()]
	if op, ok := last.Op.(kernels.Conv); !ok || op.Then != (kernels.Epilogue{}) {
		return errors.New("only a model that ends in a dense layer can be calibrated")
	}
	for _, param := range last.Params {
		for i := range param {
			param[i] /= float32(a.Temperature)
		}
	}
	m.Abstention = a
	return nil
}

// ScreenLimit gives the limit for a screen, from how likely it finds each validation slice to be no scan.
// The first and last slices of a volume often are none, so a few may be refused.
func ScreenLimit(doubts []float64) float64 { return min(max(quantile(doubts, 0.95), 0.35), 0.7) }

func quantile(values []float64, share float64) float64 {
	return slices.Sorted(slices.Values(values))[int(math.Ceil(share*float64(len(values)-1)))]
}
