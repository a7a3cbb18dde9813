//go:build !cuda

package verify

import (
	"fmt"
	"slices"

	"github.com/samber/lo"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"sulcus/kernels"
)

type term = *gorgonia.Node

// An expression is one layer as a Gorgonia graph.
type expression struct {
	layer
	graph     *gorgonia.ExprGraph
	variables []term  // by operand
	origins   [][]int // of each variable's elements in its operand, or −1 for padding; nil if they are in order
	planar    bool    // the result is NCHW
	named     int
}

// differentiate is peer.apply for one layer. It turns Gorgonia's errors and its panics into one error.
func differentiate(l layer, slope []float64) (out []float64, gradients [][]float64, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("in Gorgonia: %v", cause)
		}
	}()
	e := &expression{layer: l, graph: gorgonia.NewGraph(), variables: make([]term, l.varying()), origins: make([][]int, l.varying())}
	result := e.formula()
	var order []int
	if e.planar {
		order, _ = planes(l.out, kernels.Window{})
	}
	wanted := gorgonia.Nodes{result}
	if slope != nil {
		weighted := times(result, e.tensor(gather(slope, order, 0), result.Shape()...))
		if wanted, err = gorgonia.Grad(lo.Must(gorgonia.Sum(reshape(weighted, l.out.Len()))), e.variables...); err != nil {
			return nil, nil, err
		}
	}
	values := make([]gorgonia.Value, len(wanted))
	for i, node := range wanted {
		gorgonia.Read(node, &values[i])
	}
	machine := gorgonia.NewTapeMachine(e.graph)
	defer machine.Close()
	if err := machine.RunAll(); err != nil {
		return nil, nil, err
	}
	if slope == nil {
		return scatter(values[0], order, l.out.Len()), nil, nil
	}
	for i, value := range values {
		gradients = append(gradients, scatter(value, e.origins[i], len(l.operands[i])))
	}
	return nil, gradients, nil
}

// tensor makes a leaf. Gorgonia merges leaves that share a name.
func (e *expression) tensor(values []float64, shape ...int) term {
	e.named++
	return gorgonia.NodeFromAny(e.graph, tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values)), gorgonia.WithName(fmt.Sprint(e.named)))
}

func (e *expression) filled(value float64, rows, columns int) term {
	return e.tensor(slices.Repeat([]float64{value}, rows*columns), rows, columns)
}

// variable makes the leaf of operand i, rearranged and padded as its origins say.
func (e *expression) variable(i int, origins []int, padding float64, shape ...int) term {
	e.variables[i], e.origins[i] = e.tensor(gather(e.operands[i], origins, padding), shape...), origins
	return e.variables[i]
}

// rows is input i with a row for each pixel.
func (e *expression) rows(i int) term {
	return e.variable(i, nil, 0, e.in[i].Len()/e.in[i].C, e.in[i].C)
}

// maps is the first input in NCHW order, with a window's padding.
func (e *expression) maps(w kernels.Window, padding float64) term {
	origins, s := planes(e.in[0], w)
	return e.variable(0, origins, padding, s.N, s.C, s.H, s.W)
}

// planes lists the place in an NHWC tensor of each element of its padded NCHW form.
func planes(s kernels.Shape, w kernels.Window) (origins []int, padded kernels.Shape) {
	padded = kernels.Shape{N: s.N, H: s.H + w.Top + w.Bottom, W: s.W + w.Left + w.Right, C: s.C}
	origins = slices.Repeat([]int{-1}, padded.Len())
	for i := range s.Len() {
		n, y, x, c := i/(s.H*s.W*s.C), i/(s.W*s.C)%s.H, i/s.C%s.W, i%s.C
		origins[((n*s.C+c)*padded.H+y+w.Top)*padded.W+x+w.Left] = i
	}
	return origins, padded
}

// gather always copies, because Gorgonia may overwrite its operands.
func gather(values []float64, origins []int, padding float64) []float64 {
	if origins == nil {
		return slices.Clone(values)
	}
	gathered := slices.Repeat([]float64{padding}, len(origins))
	for i, from := range origins {
		if from >= 0 {
			gathered[i] = values[from]
		}
	}
	return gathered
}

// scatter undoes gather.
func scatter(value gorgonia.Value, origins []int, n int) []float64 {
	values := tensor.Materialize(value.(tensor.Tensor)).(*tensor.Dense).Float64s()
	if origins == nil {
		return slices.Clone(values)
	}
	scattered := make([]float64, n)
	for i, to := range origins {
		if to >= 0 {
			scattered[to] = values[i]
		}
	}
	return scattered
}

func plus(a, b term) term               { return lo.Must(gorgonia.Add(a, b)) }
func minus(a, b term) term              { return lo.Must(gorgonia.Sub(a, b)) }
func times(a, b term) term              { return lo.Must(gorgonia.HadamardProd(a, b)) }
func over(a, b term) term               { return lo.Must(gorgonia.HadamardDiv(a, b)) }
func product(a, b term) term            { return lo.Must(gorgonia.Mul(a, b)) }
func reshape(a term, shape ...int) term { return lo.Must(gorgonia.Reshape(a, shape)) }

func number[T float32 | float64](v T) term { return gorgonia.NewConstant(float64(v)) }
