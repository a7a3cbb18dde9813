package classify

import (
	"fmt"
	"math"
	"slices"

	"sulcus/internal/scan"
	"sulcus/kernels"
	"sulcus/model"
)

// MapKind names a way to show where a model looked.
type MapKind string

// The kinds of map.
const (
	Locator   MapKind = "locator"   // the model's own probability of tumour; only some models have one
	GradCAM   MapKind = "gradcam"   // the features that raise the class's logit
	Occlusion MapKind = "occlusion" // the places whose hiding lowers the class's odds
)

// A Map is a coarse picture of where a model looked.
type Map struct {
	Kind          MapKind
	Width, Height int
	Values        []float32   // row by row, from 0 to 1
	Frame         model.Frame // the part of the slice that it covers
	Peak          [2]int      // x and y of its maximum, in the slice's pixels
	// Empty says that it marks nothing. Peak is then merely the least unlikely place.
	Empty bool
}

// Kinds lists the maps that the model can give, its usual one first.
func (c *Classifier) Kinds() []MapKind {
	if c.Model.Graph.Where == model.Input {
		return []MapKind{GradCAM, Occlusion}
	}
	return []MapKind{Locator, GradCAM, Occlusion}
}

// Map gives one kind of map for a slice's most probable class.
func (c *Classifier) Map(slice *scan.Slice, kind MapKind) (*Map, error) {
	if !slices.Contains(c.Kinds(), kind) {
		return nil, fmt.Errorf("this model has no %q map; it has %v", kind, c.Kinds())
	}
	if kind == Occlusion {
		return c.Occlude(slice, new(Occluding), func() bool { return false })
	}
	view := c.look(slice)
	if err := c.main.run(c.input); err != nil {
		return nil, err
	}
	if kind == Locator {
		return c.locate(view), nil
	}
	return c.gradCAM(view, argmax(c.main.logits()))
}

// faint is the probability of tumour below which a locator's map is empty.
const faint = 0.1

// locate follows a run of the main pass.
func (c *Classifier) locate(view view) *Map {
	where := c.Model.Graph.Where
	scores := c.main.read(where)
	m := view.newMap(Locator, c.Model.Graph.Shape(where), scores)
	for i, logit := range scores {
		m.Values[i] = float32(1 / (1 + math.Exp(-float64(logit))))
	}
	m.Empty = slices.Max(m.Values) < faint
	return m
}

// camSide is the smallest map on which Grad-CAM can still point at something.
const camSide = 7

// CAMLayer is the layer that Grad-CAM explains: the last activation with a map of at least 7×7,
// or else the last with any map, or else the input.
func CAMLayer(g *model.Graph) model.Value {
	for _, side := range []int{camSide, 2} {
		for _, v := range slices.Backward(activationMaps(g)) {
			if min(g.Shape(v).H, g.Shape(v).W) >= side {
				return v
			}
		}
	}
	return model.Input
}

// activationMaps lists the activations that are maps and lead to the logits.
func activationMaps(g *model.Graph) []model.Value {
	var maps []model.Value
	leads := map[model.Value]bool{g.Logits(): true}
	for v := g.Logits(); v > model.Input; v-- {
		if !leads[v] {
			continue
		}
		node := g.Nodes[v]
		for _, in := range node.In {
			leads[in] = true
		}
		if _, ok := node.Op.(kernels.Activation); ok && node.Shape.H*node.Shape.W > 1 {
			maps = append(maps, v)
		}
	}
	slices.Reverse(maps)
	return maps
}

func gradientOptions(g *model.Graph) model.PlanOptions {
	return model.PlanOptions{Roots: []model.Value{g.Logits()}, Probes: []model.Value{CAMLayer(g)}}
}

// gradCAM follows a run of the main pass (Selvaraju and others, 2017).
func (c *Classifier) gradCAM(view view, class int) (_ *Map, err error) {
	g := c.Model.Graph
	if c.gradient == nil {
		if c.gradient, err = newPass(g, c.backend, gradientOptions(g)); err != nil {
			return nil, err
		}
	}
	p := c.gradient
	if p != c.main.pass {
		if err := p.run(c.input); err != nil {
			return nil, err
		}
	}
	seed := make([]float32, len(c.Model.Classes))
	seed[class] = 1
	p.plan.Tensor(g.Logits()).Grad.Write(seed)
	if err := p.backward(1); err != nil {
		return nil, err
	}
	at := CAMLayer(g)
	layer := p.plan.Tensor(at)
	gradient, weights := make([]float32, layer.Len()), make([]float32, layer.C)
	layer.Grad.Read(gradient)
	for cell := range slices.Chunk(gradient, layer.C) {
		for ch, slope := range cell {
			weights[ch] += slope
		}
	}
	scores := make([]float32, 0, layer.H*layer.W)
	for cell := range slices.Chunk(p.read(at), layer.C) {
		var score float32
		for ch, activation := range cell {
			score += weights[ch] * activation
		}
		scores = append(scores, score)
	}
	return view.relativeMap(GradCAM, layer.Shape, scores), nil
}

// relativeMap keeps the scores above zero, as shares of the highest.
func (v view) relativeMap(kind MapKind, shape kernels.Shape, scores []float32) *Map {
	m := v.newMap(kind, shape, scores)
	top := slices.Max(scores)
	if m.Empty = top < 1e-4; !m.Empty {
		for i, score := range scores {
			m.Values[i] = max(score, 0) / top
		}
	}
	return m
}

// newMap places the peak of some scores, and leaves the Values to the caller.
func (v view) newMap(kind MapKind, shape kernels.Shape, scores []float32) *Map {
	m := &Map{Kind: kind, Width: shape.W, Height: shape.H, Values: make([]float32, len(scores)), Frame: v.frame}
	best := argmax(scores)
	// A parabola through the best cell and its neighbours finds the peak between cells.
	along := func(at, count, stride int) float64 {
		position := float64(at) + 0.5
		if at > 0 && at < count-1 {
			before, after := scores[best]-scores[best-stride], scores[best]-scores[best+stride]
			if before+after > 0 {
				position += float64((before - after) / (before + after) / 2)
			}
		}
		return position / float64(count)
	}
	x := v.frame.X + v.frame.Width*along(best%shape.W, shape.W, 1)
	y := v.frame.Y + v.frame.Height*along(best/shape.W, shape.H, shape.W)
	m.Peak = [2]int{min(max(int(x), 0), v.width-1), min(max(int(y), 0), v.height-1)}
	return m
}
