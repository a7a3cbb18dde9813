// Package reference runs every operator with plain loops. It is the standard that faster
// backends are held to, so it prefers being obvious to being quick, and knows nothing of them.
package reference

import (
	"fmt"

	"sulcus/kernels"
)

type backend struct{}

// New returns a backend on kernels.Host buffers. It has no state, so its Prepare accepts the
// buffers of any other backend that computes in main memory.
func New() kernels.Backend { return backend{} }

func (backend) Name() string { return "cpu (plain loops, 1 thread)" }

func (backend) Alloc(n int) (kernels.Buffer, error) { return make(kernels.Host, n), nil }

func (backend) Record(step func()) (kernels.Program, error) { return kernels.Repeat(step), nil }

func (backend) Close() {}

func (backend) Prepare(op kernels.Op, at kernels.Operands) (kernels.Kernel, error) {
	in, params, out := onHost(at.In...), onHost(at.Params...), onHost(at.Out)[0]
	switch op := op.(type) {
	case kernels.Activation:
		return activation(op, in[0], out), nil
	case kernels.Conv:
		then := op.Then
		op.Then = kernels.Epilogue{}
		return withEpilogue(op, then, in[0], out, func(out tensor) kernel { return conv(op, in[0], params, out) })
	case kernels.BatchNorm:
		then := op.Then
		op.Then = kernels.Epilogue{}
		return withEpilogue(op, then, in[0], out, func(out tensor) kernel { return batchNorm(op, in[0], params, out) })
	case kernels.Pool:
		return pool(op, in[0], out), nil
	case kernels.LRN:
		return lrn(op, in[0], out), nil
	case kernels.Dropout:
		return dropout(op, in[0], in[1], out), nil
	case kernels.Add:
		return chain(add(in[0], in[1], out), activation(op.Then, out, out)), nil
	case kernels.Concat:
		return concat(in, out), nil
	case kernels.Resize:
		return resize(op, in[0], out), nil
	case kernels.Softmax:
		return softmax(in[0], out), nil
	case kernels.Attend:
		return attend(in[0], in[1], out), nil
	case kernels.Sample:
		return render(op.Render, in[0], out), nil
	case kernels.SampleMask:
		return render(op.Render, in[0], out), nil
	case kernels.Next:
		return next(params[0], params[1], out), nil
	case kernels.Append:
		return appendRow(in[0], params[0], out), nil
	case kernels.CrossEntropy:
		return crossEntropy(op, in[0], in[1], out), nil
	case kernels.MaskLoss:
		return maskLoss(op, in[0], in[1], out), nil
	case kernels.Update:
		return update(op, in[0], in[1], params, out), nil
	case kernels.Average:
		return average(in[0], in[1], out), nil
	}
	return nil, fmt.Errorf("%T is not an operator", op)
}

// A tensor is a kernels.Tensor in main memory. Its grad is nil if no gradient is wanted.
type tensor struct {
	kernels.Shape
	data, grad []float32
}

func onHost(all ...kernels.Tensor) []tensor {
	tensors := make([]tensor, len(all))
	for i, t := range all {
		tensors[i] = tensor{t.Shape, kernels.Floats(t.Data), kernels.Floats(t.Grad)}
		if t.Data != nil {
			tensors[i].data = tensors[i].data[:t.Len()]
		}
		if t.Grad != nil {
			tensors[i].grad = tensors[i].grad[:t.Len()]
		}
	}
	return tensors
}

// index is where the channels of a pixel start.
func (t tensor) index(n, y, x int) int { return ((n*t.H+y)*t.W + x) * t.C }

func (t tensor) eachPixel(visit func(n, y, x int)) {
	for n := range t.N {
		for y := range t.H {
			for x := range t.W {
				visit(n, y, x)
			}
		}
	}
}

// step views the tensor as the kernels.Step that it holds.
func (t tensor) step() *kernels.Step { return &kernels.Rows[kernels.Step](t.data)[0] }

// A kernel has no backward if its operator has no gradient.
type kernel struct{ forward, backward func() }

func (k kernel) Forward() { k.forward() }

func (k kernel) Backward() {
	if k.backward != nil {
		k.backward()
	}
}

func chain(links ...kernel) kernel {
	return kernel{
		forward: func() {
			for _, k := range links {
				k.Forward()
			}
		},
		backward: func() {
			for i := len(links) - 1; i >= 0; i-- { // slices.Backward would allocate here
				links[i].Backward()
			}
		},
	}
}

// withEpilogue runs an operator, its pool and its activation one after another.
func withEpilogue(bare kernels.Op, then kernels.Epilogue, in, out tensor, build func(out tensor) kernel) (kernels.Kernel, error) {
	activate := activation(then.Activation, out, out)
	if !then.Pool {
		return chain(build(out), activate), nil
	}
	shape, err := bare.Infer([]kernels.Shape{in.Shape})
	if err != nil {
		return nil, err
	}
	full := tensor{Shape: shape, data: make([]float32, shape.Len())}
	if out.grad != nil {
		full.grad = make([]float32, shape.Len())
	}
	return chain(build(full), pool(kernels.Halve, full, out), activate), nil
}
