package kerneltest

import (
	"fmt"
	"math"
	"slices"

	"sulcus/kernels"
)

// Cases is the table.
func Cases() []Case {
	return slices.Concat(convCases(), poolCases(), normCases(), elementCases(), sampleCases(), trainingCases())
}

func shape(n, h, w, c int) kernels.Shape { return kernels.Shape{N: n, H: h, W: w, C: c} }

// signal is an input that takes a gradient.
func signal(s kernels.Shape) Operand { return Operand{Shape: s, Fill: normal(0, 1), Gradient: true} }

func plain(name string, op kernels.Op, in ...kernels.Shape) Case {
	c := Case{Name: name, Op: op}
	for _, s := range in {
		c.In = append(c.In, signal(s))
	}
	return c
}

// filled replaces the contents of the first input.
func (c Case) filled(fill Fill) Case {
	c.In = slices.Clone(c.In)
	c.In[0].Fill = fill
	return c
}

func (c Case) tied(fill Fill) Case {
	c.Ties = true
	return c.filled(fill)
}

var (
	relu = kernels.Activation{Function: kernels.ReLU}
	tanh = kernels.Activation{Function: kernels.Tanh}

	activations = []struct {
		name string
		kernels.Activation
	}{
		{"identity", kernels.Activation{}},
		{"relu", relu},
		{"leaky", kernels.Activation{Function: kernels.LeakyReLU, Alpha: 0.2}},
		{"elu", kernels.Activation{Function: kernels.ELU, Alpha: 0.7}},
		{"selu", kernels.Activation{Function: kernels.SELU}},
		{"sigmoid", kernels.Activation{Function: kernels.Sigmoid}},
		{"tanh", tanh},
	}
)

// ConvCase is a convolution whose weights keep the output's variance near one.
func ConvCase(name string, op kernels.Conv, in kernels.Shape) Case {
	op.Groups = max(op.Groups, 1)
	c := plain("conv/"+name, op, in)
	c.Params = []Operand{{Fill: normal(0, 1/math.Sqrt(float64(op.H*op.W*in.C/op.Groups))), Gradient: true}}
	if op.Bias {
		c.Params = append(c.Params, Operand{Fill: normal(0, 0.5), Gradient: true})
	}
	return c
}

func convCases() []Case {
	layer := func(w kernels.Window, filters int, then kernels.Epilogue) kernels.Conv {
		return kernels.Conv{Window: w, Filters: filters, Bias: true, Then: then}
	}
	same := kernels.Same(3)
	none, rectify := kernels.Epilogue{}, kernels.Epilogue{Activation: relu}
	block, smoothBlock := kernels.Epilogue{Pool: true, Activation: relu}, kernels.Epilogue{Pool: true, Activation: tanh}
	lopsided := kernels.Window{H: 3, W: 2, StrideH: 2, StrideW: 1, Top: 2, Left: 0, Bottom: 1, Right: 1}
	cases := []Case{
		ConvCase("one-element", layer(kernels.Same(1), 1, none), shape(1, 1, 1, 1)),
		ConvCase("grey-first-layer", layer(same, 32, smoothBlock), shape(2, 32, 32, 1)),
		ConvCase("grey-odd", layer(same, 5, block), shape(3, 11, 13, 1)),
		ConvCase("grey-no-bias", kernels.Conv{Window: same, Filters: 16}, shape(2, 20, 18, 1)),
		ConvCase("grey-6x6-stride-4", layer(kernels.Square(6, 4, 0), 24, rectify), shape(2, 31, 35, 1)),
		ConvCase("colour-7x7-stride-2", layer(kernels.Square(7, 2, 3), 20, rectify), shape(2, 21, 18, 3)),
		ConvCase("3x3-16-pixels", layer(same, 64, block), shape(1, 16, 16, 32)),
		ConvCase("3x3-8-pixels", layer(same, 48, smoothBlock), shape(3, 8, 8, 64)),
		ConvCase("3x3-4-pixels", layer(same, 144, block), shape(2, 4, 4, 128)),
		ConvCase("3x3-2-pixels", layer(same, 16, block), shape(5, 2, 2, 16)),
		ConvCase("3x3-one-pixel", layer(same, 9, none), shape(2, 1, 1, 17)),
		ConvCase("3x3-no-bias", kernels.Conv{Window: same, Filters: 96}, shape(2, 12, 12, 16)),
		ConvCase("3x3-many-tiles", layer(same, 16, block), shape(5, 36, 40, 8)),
		ConvCase("3x3-odd", layer(same, 19, rectify), shape(2, 13, 9, 21)),
		ConvCase("3x3-odd-pooled", layer(same, 35, block), shape(3, 11, 15, 18)),
		ConvCase("3x3-valid", layer(kernels.Square(3, 1, 0), 16, block), shape(2, 15, 12, 16)),
		ConvCase("3x3-wide-padding", layer(kernels.Square(3, 1, 3), 8, none), shape(1, 7, 8, 16)),
		ConvCase("3x3-uneven-padding", layer(kernels.Window{H: 3, W: 3, StrideH: 1, StrideW: 1, Top: 2, Right: 1}, 16, none), shape(2, 10, 11, 16)),
		ConvCase("3x3-stride-2", layer(kernels.Square(3, 2, 1), 40, rectify), shape(2, 14, 11, 24)),
		ConvCase("3x3-stride-2-pooled", layer(kernels.Square(3, 2, 1), 8, block), shape(2, 14, 11, 8)),
		ConvCase("2x2-same", layer(kernels.Same(2), 16, block), shape(2, 9, 10, 16)),
		ConvCase("5x5", layer(kernels.Same(5), 12, block), shape(2, 9, 12, 7)),
		ConvCase("6x6-same", layer(kernels.Same(6), 16, rectify), shape(1, 7, 7, 8)),
		ConvCase("lopsided", layer(lopsided, 7, none), shape(2, 9, 6, 5)),
		ConvCase("1x1", layer(kernels.Same(1), 96, rectify), shape(2, 6, 6, 224)),
		ConvCase("1x1-head", layer(kernels.Same(1), 1, none), shape(3, 8, 8, 96)),
		ConvCase("1x1-stride-2", kernels.Conv{Window: kernels.Square(1, 2, 0), Filters: 32}, shape(2, 7, 8, 16)),
		ConvCase("dense-one-slice", layer(kernels.Square(2, 1, 0), 32, kernels.Epilogue{Activation: tanh}), shape(1, 2, 2, 256)),
		ConvCase("dense-batch", layer(kernels.Square(2, 1, 0), 130, rectify), shape(33, 2, 2, 64)),
		ConvCase("dense-odd", layer(kernels.Whole(shape(1, 3, 5, 7)), 11, none), shape(4, 3, 5, 7)),
		ConvCase("dense-logits", layer(kernels.Same(1), 3, none), shape(130, 1, 1, 32)),
		ConvCase("groups", kernels.Conv{Window: same, Filters: 10, Groups: 2, Bias: true, Then: block}, shape(2, 7, 8, 6)),
		ConvCase("groups-wide", kernels.Conv{Window: same, Filters: 48, Groups: 3, Then: rectify}, shape(2, 8, 8, 24)),
		ConvCase("depthwise", kernels.Conv{Window: kernels.Square(3, 2, 1), Filters: 20, Groups: 20, Bias: true, Then: rectify}, shape(2, 9, 8, 20)),
		ConvCase("depthwise-doubled", kernels.Conv{Window: same, Filters: 6, Groups: 3}, shape(1, 5, 6, 3)),
		ConvCase("blank-grey", layer(same, 16, block), shape(2, 8, 8, 1)).tied(normal(0, 0)),
		ConvCase("blank", layer(same, 16, block), shape(2, 8, 8, 16)).tied(normal(0, 0)),
	}
	for _, a := range activations {
		cases = append(cases,
			ConvCase(a.name, layer(same, 16, kernels.Epilogue{Activation: a.Activation}), shape(1, 8, 9, 16)),
			ConvCase(a.name+"-pooled", layer(same, 6, kernels.Epilogue{Pool: true, Activation: a.Activation}), shape(2, 6, 7, 3)))
	}
	return cases
}

func poolCases() []Case {
	lopsided := kernels.Window{H: 3, W: 2, StrideH: 1, StrideW: 2, Top: 2, Right: 1}
	cases := []Case{
		plain("pool/halve", kernels.Halve, shape(2, 16, 16, 32)),
		plain("pool/halve-odd", kernels.Halve, shape(3, 7, 9, 5)),
		plain("pool/halve-ties", kernels.Halve, shape(2, 6, 6, 19)).tied(fewValues),
		plain("pool/overlapping-ties", kernels.Pool{Window: kernels.Square(3, 2, 1)}, shape(2, 7, 6, 19)).tied(fewValues),
		plain("pool/negative", kernels.Pool{Window: kernels.Square(3, 2, 1)}, shape(1, 5, 5, 3)).filled(normal(-9, 1)),
	}
	for _, kind := range []struct {
		name string
		kernels.Pool
	}{{"max", kernels.Pool{}}, {"average", kernels.Pool{Average: true}}, {"average-padding", kernels.Pool{Average: true, CountPadding: true}}} {
		add := func(name string, w kernels.Window, ceil bool, in kernels.Shape) {
			kind.Window, kind.Ceil = w, ceil
			cases = append(cases, plain(fmt.Sprintf("pool/%s-%s", kind.name, name), kind.Pool, in))
		}
		add("overlapping", kernels.Square(3, 2, 1), false, shape(2, 11, 12, 20))
		add("ceil", kernels.Square(3, 2, 1), true, shape(2, 8, 6, 7))
		add("gaps", kernels.Square(2, 3, 0), true, shape(1, 10, 9, 3))
		add("cells", kernels.Square(4, 4, 0), false, shape(2, 13, 22, 3))
		add("lopsided", lopsided, false, shape(2, 5, 7, 17))
		add("global", kernels.Whole(shape(3, 7, 5, 70)), false, shape(3, 7, 5, 70))
	}
	return cases
}

// BatchNormCase is a batch normalisation with scales of both signs.
func BatchNormCase(name string, op kernels.BatchNorm, in kernels.Shape) Case {
	op.Epsilon, op.Momentum = 1e-3, 0.1
	c := plain("batchnorm/"+name, op, in).filled(normal(0.5, 1.5))
	c.Stateful = op.Learn
	c.Params = []Operand{
		{Fill: normal(0.5, 1), Gradient: true}, {Fill: normal(0, 0.5), Gradient: true},
		{Fill: normal(0, 0.5)}, {Fill: between(0.5, 2)},
	}
	return c
}

func normCases() []Case {
	cases := []Case{
		BatchNormCase("one-value", kernels.BatchNorm{Learn: true}, shape(1, 1, 1, 5)).tied(normal(0, 0.1)),
		BatchNormCase("far-from-zero", kernels.BatchNorm{Learn: true}, shape(4, 16, 16, 8)).tied(normal(30, 1)),
		plain("lrn/alexnet", kernels.LRN{Size: 5, Alpha: 0.5, Beta: 0.75, Bias: 2}, shape(2, 5, 4, 37)),
		plain("lrn/even", kernels.LRN{Size: 4, Alpha: 1, Beta: 0.6, Bias: 1}, shape(1, 3, 3, 16)),
		plain("lrn/few-channels", kernels.LRN{Size: 5, Alpha: 1, Beta: 0.75, Bias: 1}, shape(2, 3, 3, 2)),
		plain("softmax/logits", kernels.Softmax{}, shape(7, 1, 1, 3)),
		plain("softmax/map", kernels.Softmax{}, shape(2, 3, 5, 70)),
		plain("softmax/large", kernels.Softmax{}, shape(4, 1, 1, 5)).filled(normal(100, 2)),
		plain("attend/small", kernels.Attend{}, shape(3, 3, 5, 1), shape(3, 3, 5, 4)),
		plain("attend/large", kernels.Attend{}, shape(2, 24, 24, 1), shape(2, 24, 24, 19)).filled(normal(100, 2)),
	}
	for _, learn := range []bool{true, false} {
		mode := map[bool]string{true: "learn-", false: "fixed-"}[learn]
		add := func(name string, then kernels.Epilogue, in kernels.Shape) Case {
			return BatchNormCase(mode+name, kernels.BatchNorm{Learn: learn, Then: then}, in)
		}
		cases = append(cases,
			add("dense", kernels.Epilogue{}, shape(9, 1, 1, 130)),
			add("many-pixels", kernels.Epilogue{Pool: true, Activation: relu}, shape(4, 32, 32, 16)),
			add("wide", kernels.Epilogue{Activation: relu}, shape(3, 8, 8, 96)),
			add("ties", kernels.Epilogue{Pool: true, Activation: tanh}, shape(2, 6, 6, 20)).tied(fewValues))
		for i, a := range activations {
			cases = append(cases, add(a.name, kernels.Epilogue{Pool: i%2 == 0, Activation: a.Activation}, shape(2, 7, 5, 3+6*i)))
		}
	}
	return cases
}

func elementCases() []Case {
	odd := shape(2, 5, 7, 11)
	accumulate := plain("add/in-place", kernels.Add{}, odd, odd)
	accumulate.InPlace, accumulate.Stateful, accumulate.In[0].Gradient, accumulate.In[1].Gradient = true, true, false, false
	cases := []Case{
		plain("add/plain", kernels.Add{}, odd, odd),
		plain("add/relu", kernels.Add{Then: relu}, shape(3, 16, 16, 32), shape(3, 16, 16, 32)),
		plain("add/tanh", kernels.Add{Then: tanh}, odd, odd),
		accumulate,
		plain("concat/one", kernels.Concat{}, odd),
		plain("concat/two", kernels.Concat{}, shape(2, 8, 8, 96), shape(2, 8, 8, 128)),
		plain("concat/three", kernels.Concat{}, odd, shape(2, 5, 7, 1), shape(2, 5, 7, 18)),
	}
	for _, a := range activations {
		cases = append(cases,
			plain("activation/"+a.name, a.Activation, odd),
			plain("activation/"+a.name+"-zeros", a.Activation, shape(1, 1, 3, 11)).tied(fewValues),
			plain("activation/"+a.name+"-extremes", a.Activation, shape(1, 1, 3, 11)).tied(normal(0, 200)))
	}
	for _, linear := range []bool{false, true} {
		name := map[bool]string{false: "resize/nearest-", true: "resize/linear-"}[linear]
		cases = append(cases,
			plain(name+"double", kernels.Resize{H: 8, W: 8, Linear: linear}, shape(2, 4, 4, 32)),
			plain(name+"odd", kernels.Resize{H: 11, W: 7, Linear: linear}, shape(2, 3, 5, 3)),
			plain(name+"from-one", kernels.Resize{H: 3, W: 4, Linear: linear}, shape(2, 1, 1, 5)),
			plain(name+"shrink", kernels.Resize{H: 3, W: 4, Linear: linear}, shape(1, 10, 9, 17)))
	}
	for i, rate := range []float32{0, 0.25, 0.9} {
		c := plain(fmt.Sprint("dropout/", rate), kernels.Dropout{Rate: rate, Stream: uint32(i)}, shape(3, 4, 5, 37))
		c.In = append(c.In, step)
		cases = append(cases, c)
	}
	return cases
}
