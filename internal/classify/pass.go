package classify

import (
	"slices"

	"sulcus/kernels"
	"sulcus/model"
)

// A pass is a recorded plan for one slice at a time.
type pass struct {
	plan              *model.Plan
	forward, backward kernels.Program
	copies            map[model.Value][]float32
}

func newPass(g *model.Graph, backend kernels.Backend, o model.PlanOptions) (*pass, error) {
	o.Batch = 1
	plan, err := model.Compile(g, backend, o)
	if err != nil {
		return nil, err
	}
	p := &pass{plan: plan, copies: map[model.Value][]float32{}}
	if p.forward, err = backend.Record(plan.Forward); err != nil {
		return nil, err
	}
	if p.backward, err = backend.Record(plan.Backward); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *pass) run(input []float32) error {
	p.plan.Tensor(model.Input).Data.Write(input)
	return p.forward(1)
}

// read returns an output, which is good until the next read of the same one.
func (p *pass) read(v model.Value) []float32 {
	data := p.plan.Tensor(v).Data
	if p.copies[v] == nil {
		p.copies[v] = make([]float32, data.Len())
	}
	data.Read(p.copies[v])
	return p.copies[v]
}

// A reader is the pass that gives all that a verdict needs: logits, a map and the gates' features.
type reader struct {
	*pass
	graph *model.Graph
	gates []model.Gate
	cells []model.Value // by gate
}

func newReader(g *model.Graph, gates []model.Gate, backend kernels.Backend) (*reader, error) {
	r := &reader{graph: g, gates: gates}
	o := model.PlanOptions{Outputs: []model.Value{g.Logits(), g.Where}}
	if g.Where == model.Input {
		o = gradientOptions(g)
	}
	extended := *g
	extended.Nodes = slices.Clone(g.Nodes)
	for _, gate := range gates {
		layer, _ := g.Find(gate.Layer)
		h, w := g.Shape(layer).H/gate.Grid, g.Shape(layer).W/gate.Grid
		average := kernels.Pool{H: h, W: w, StrideH: h, StrideW: w, Average: true}
		cells, err := extended.Add(model.Node{Name: "gate on " + gate.Layer, Op: average, In: []model.Value{layer}})
		if err != nil {
			return nil, err
		}
		r.cells = append(r.cells, cells)
	}
	o.Outputs = append(o.Outputs, r.cells...)
	var err error
	r.pass, err = newPass(&extended, backend, o)
	return r, err
}

func (r *reader) logits() []float32 { return r.read(r.graph.Logits()) }

func (r *reader) features(gate int) []float32 {
	return r.read(r.cells[gate])[:len(r.gates[gate].Mean)]
}
