package classify

import (
	"math"
	"slices"

	"sulcus/internal/scan"
	"sulcus/kernels"
	"sulcus/model"
)

// Occluding is an occlusion map in the making. Its zero value has not begun.
type Occluding struct {
	Places int       `json:"places"`
	Class  int       `json:"class"`
	Odds   float32   `json:"odds"`   // of the Class, with nothing hidden
	Scores []float32 `json:"scores"` // of the places hidden so far
}

// occlusionGrid is the number of places, along each side, at which a patch of twice their spacing is hidden.
// Each costs a run, so a large network gets fewer.
func occlusionGrid(g *model.Graph) int {
	const budget = 40e9 // multiply-adds
	_, cost := g.Cost()
	return int(min(max(math.Sqrt(budget/float64(cost+1)), 5), 12))
}

// Occlude carries on with a slice's occlusion map (Zeiler and Fergus, 2014). If pause says
// so between two places, it returns no map, and may be called again with the same o.
func (c *Classifier) Occlude(slice *scan.Slice, o *Occluding, pause func() bool) (*Map, error) {
	view, in, grid := c.look(slice), c.Model.Graph.Shape(model.Input), occlusionGrid(c.Model.Graph)
	if o.Places == 0 {
		if err := c.main.run(c.input); err != nil {
			return nil, err
		}
		o.Places, o.Class = grid*grid, argmax(c.main.logits())
		o.Odds = logOdds(c.main.logits(), o.Class)
	}
	grey := make([]float32, in.C)
	for i, v := range c.input {
		grey[i%in.C] += v / float32(in.H*in.W)
	}
	span := func(cell, size int) (from, to int) {
		return max(0, (2*cell-1)*size/(2*grid)), min(size, (2*cell+3)*size/(2*grid))
	}
	hidden := make([]float32, len(c.input))
	for i := len(o.Scores); i < o.Places; i++ {
		copy(hidden, c.input)
		left, right := span(i%grid, in.W)
		for y, bottom := span(i/grid, in.H); y < bottom; y++ {
			for x := left; x < right; x++ {
				copy(hidden[(y*in.W+x)*in.C:], grey)
			}
		}
		// The main pass does a little more than is needed, but another would hold the weights again.
		if err := c.main.run(hidden); err != nil {
			return nil, err
		}
		o.Scores = append(o.Scores, o.Odds-logOdds(c.main.logits(), o.Class))
		if len(o.Scores) < o.Places && pause() {
			return nil, nil
		}
	}
	return view.relativeMap(Occlusion, kernels.Shape{H: grid, W: grid}, o.Scores), nil
}

func logOdds(logits []float32, class int) float32 {
	p := Softmax(logits, 1)
	own, others := p[class], 0.0
	for _, q := range slices.Delete(p, class, class+1) {
		others += q
	}
	return float32(math.Log((own + 1e-30) / (others + 1e-30)))
}
