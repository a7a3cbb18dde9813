//go:build !cuda

package verify

import (
	"math"

	"github.com/samber/lo"
	"gorgonia.org/gorgonia"

	"sulcus/kernels"
)

// lacking names what Gorgonia would need for a layer, or is empty.
func lacking(l layer) string {
	switch op := l.op.(type) {
	case kernels.Conv:
		if op.Groups > 1 {
			return "grouped convolution"
		}
	case kernels.Pool:
		if op.Average && (op.Ceil || !op.CountPadding && op.Top+op.Left+op.Bottom+op.Right > 0) {
			return "average over part of a window"
		}
	case kernels.Resize:
		if in := l.in[0]; op.Linear || op.H == in.H || op.H%in.H != 0 || op.W != op.H/in.H*in.W {
			return "resizing but by repeating each pixel"
		}
	}
	return ""
}

// formula writes the layer's forward pass. Its backward pass is Gorgonia's work alone.
func (e *expression) formula() term {
	switch op := e.op.(type) {
	case kernels.Conv:
		return e.conv(op)
	case kernels.Pool:
		return e.pool(op)
	case kernels.Activation:
		return activate(op, e.rows(0))
	case kernels.BatchNorm:
		return e.batchNorm(op)
	case kernels.LRN:
		return e.lrn(op)
	case kernels.Add:
		return plus(e.rows(0), e.rows(1))
	case kernels.Concat:
		return e.concat()
	case kernels.Resize:
		e.planar = true
		return lo.Must(gorgonia.Upsample2D(e.maps(kernels.Window{}, 0), op.H/e.in[0].H))
	case kernels.Softmax:
		powers := lo.Must(gorgonia.Exp(e.rows(0)))
		return over(powers, product(powers, e.filled(1, e.out.C, e.out.C)))
	case kernels.Attend:
		return e.attend()
	}
	panic("no formula for this operator")
}

// matrix is a constant with a one wherever marked says so.
func (e *expression) matrix(rows, columns int, marked func(row, column int) bool) term {
	values := make([]float64, rows*columns)
	for i := range values {
		if marked(i/columns, i%columns) {
			values[i] = 1
		}
	}
	return e.tensor(values, rows, columns)
}

// spread repeats a row for each pixel of the output.
func (e *expression) spread(row term) term { return product(e.filled(1, e.out.Len()/e.out.C, 1), row) }

// patches has a row for each position of a window, and in it each channel's taps.
func patches(maps term, w kernels.Window) term {
	columns := lo.Must(gorgonia.Im2Col(maps, []int{w.H, w.W}, []int{0, 0}, []int{w.StrideH, w.StrideW}, []int{1, 1}))
	width := columns.Shape()[3]
	return reshape(columns, columns.Shape().TotalSize()/width, width)
}

func (e *expression) conv(op kernels.Conv) term {
	taps, channels := op.H*op.W, e.in[0].C
	origins := make([]int, taps*channels*op.Filters)
	for i := range origins {
		row, filter := i/op.Filters, i%op.Filters
		origins[i] = (row%taps*channels+row/taps)*op.Filters + filter
	}
	y := product(patches(e.maps(op.Window, 0), op.Window), e.variable(1, origins, 0, channels*taps, op.Filters))
	if op.Bias {
		y = plus(y, e.spread(e.variable(2, nil, 0, 1, op.Filters)))
	}
	return y
}

func (e *expression) pool(op kernels.Pool) term {
	e.planar = true
	w := op.Window
	if op.Average {
		origins, s := planes(e.in[0], w)
		return product(patches(e.variable(0, origins, 0, s.N*s.C, 1, s.H, s.W), w), e.filled(1/float64(w.H*w.W), w.H*w.W, 1))
	}
	// An overhanging window is one over more padding.
	w.Bottom = max(w.Bottom, (e.out.H-1)*w.StrideH+w.H-e.in[0].H-w.Top)
	w.Right = max(w.Right, (e.out.W-1)*w.StrideW+w.W-e.in[0].W-w.Left)
	return lo.Must(gorgonia.MaxPool2D(e.maps(w, -math.MaxFloat32), []int{w.H, w.W}, []int{0, 0}, []int{w.StrideH, w.StrideW}))
}

func activate(op kernels.Activation, x term) term {
	switch op.Function {
	case kernels.Sigmoid:
		return lo.Must(gorgonia.Sigmoid(x))
	case kernels.Tanh:
		return lo.Must(gorgonia.Tanh(x))
	case kernels.Identity:
		return times(x, number(1.0))
	}
	// Gorgonia's Rectify takes the slope of the right side at zero, where ours take that of the left.
	above := times(x, lo.Must(gorgonia.Gt(x, number(0.0), true)))
	switch op.Function {
	case kernels.LeakyReLU:
		return plus(above, times(minus(x, above), number(op.Alpha)))
	case kernels.ELU:
		return plus(above, times(lo.Must(gorgonia.Expm1(minus(x, above))), number(op.Alpha)))
	case kernels.SELU:
		return times(plus(above, times(lo.Must(gorgonia.Expm1(minus(x, above))), number(kernels.SELUAlpha))), number(kernels.SELUScale))
	}
	return above
}

func (e *expression) batchNorm(op kernels.BatchNorm) term {
	x, channels := e.rows(0), e.out.C
	var centred, variance term
	if pixels := e.out.Len() / channels; op.Learn {
		mean := func(x term) term { return product(e.filled(1/float64(pixels), 1, pixels), x) }
		centred = minus(x, e.spread(mean(x)))
		variance = mean(lo.Must(gorgonia.Square(centred)))
	} else {
		centred, variance = minus(x, e.spread(e.tensor(e.operands[3], 1, channels))), e.tensor(e.operands[4], 1, channels)
	}
	gain := over(e.variable(1, nil, 0, 1, channels), lo.Must(gorgonia.Sqrt(plus(variance, number(op.Epsilon)))))
	return plus(times(centred, e.spread(gain)), e.spread(e.variable(2, nil, 0, 1, channels)))
}

func (e *expression) lrn(op kernels.LRN) term {
	x := e.rows(0)
	band := e.matrix(e.out.C, e.out.C, func(from, to int) bool { return from >= to-(op.Size-1)/2 && from <= to+op.Size/2 })
	base := plus(times(product(lo.Must(gorgonia.Square(x)), band), number(float64(op.Alpha)/float64(op.Size))), number(op.Bias))
	return over(x, lo.Must(gorgonia.Exp(times(lo.Must(gorgonia.Log(base)), number(op.Beta)))))
}

func (e *expression) concat() term {
	// In NCHW order, joining channels is joining each slice's numbers.
	var parts []term
	for i, s := range e.in {
		origins, _ := planes(s, kernels.Window{})
		parts = append(parts, e.variable(i, origins, 0, s.N, s.Len()/s.N))
	}
	e.planar = true
	return lo.Must(gorgonia.Concat(1, parts...))
}

func (e *expression) attend() term {
	pixels := e.in[0].H * e.in[0].W
	sum := e.matrix(batch, batch*pixels, func(slice, pixel int) bool { return pixel/pixels == slice })
	powers := product(lo.Must(gorgonia.Exp(e.rows(0))), e.filled(1, 1, e.out.C))
	return over(product(sum, times(powers, e.rows(1))), product(sum, powers))
}
