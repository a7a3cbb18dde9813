//go:build goexperiment.simd

package cpu

import (
	"fmt"
	"unsafe"

	"sulcus/kernels"
	"sulcus/kernels/reference"
)

type backend struct {
	team    *team
	plain   kernels.Backend
	scratch []float32 // shared by all kernels: none finds there what it left
	slab    []float32 // what is left for private regions
}

func open(threads int) kernels.Backend {
	if lack := missingFeature(); lack != "" {
		return newSlow("slow, on one thread: this processor has no " + lack)
	}
	return &backend{team: newTeam(threads), plain: reference.New()}
}

func (b *backend) Name() string {
	if b.team.size == 1 {
		return fmt.Sprintf("cpu (%s, 1 thread)", instructionSet())
	}
	return fmt.Sprintf("cpu (%s, %d threads)", instructionSet(), b.team.size)
}

func (b *backend) Alloc(n int) (kernels.Buffer, error) { return kernels.Host(aligned(n)), nil }

func (b *backend) Record(step func()) (kernels.Program, error) { return kernels.Repeat(step), nil }

func (b *backend) Close() {
	b.team.stop()
	b.plain.Close()
	b.scratch, b.slab = nil, nil
}

func (b *backend) Prepare(op kernels.Op, at kernels.Operands) (kernels.Kernel, error) {
	l := &layout{backend: b}
	k := l.kernel(op, view(at))
	if k == nil {
		return b.plain.Prepare(op, at)
	}
	l.commit()
	return k, nil
}

// kernel returns nil for what is left to the reference backend.
func (l *layout) kernel(op kernels.Op, at operands) kernels.Kernel {
	switch op := op.(type) {
	case kernels.Conv:
		return newConv(l, op, at)
	case kernels.BatchNorm:
		changed := len(at.params)
		if op.Learn {
			changed = 2 // the running statistics
		}
		return inWholeVectors(l, at, changed, func(at operands) kernels.Kernel { return newBatchNorm(l, op, at) })
	case kernels.Pool:
		if k := newNarrowAverage(l, op, at); k != nil {
			return k
		}
		return inWholeVectors(l, at, 0, func(at operands) kernels.Kernel { return newPool(l, op, at) })
	case kernels.LRN:
		if op.Beta == usualBeta {
			return inWholeVectors(l, at, 0, func(at operands) kernels.Kernel { return newLRN(l, op, at) })
		}
	case kernels.Activation:
		return newActivation(l, op, at)
	case kernels.Add:
		return newAdd(l, op, at)
	case kernels.Concat:
		return newConcat(l, at)
	case kernels.Resize:
		return newResize(l, op, at)
	case kernels.Attend:
		return newAttend(l, at)
	case kernels.Update:
		return newUpdate(l, op, at)
	case kernels.Average:
		return newAverage(l, at)
	case kernels.Sample:
		return newSample(l, op.Render, at)
	case kernels.SampleMask:
		return newSample(l, op.Render, at)
	}
	return nil
}

// A tensor is a kernels.Tensor in main memory.
type tensor struct {
	kernels.Shape
	data, grad []float32
}

// row is the number of floats in one row of the map.
func (t *tensor) row() int { return t.W * t.C }

type operands struct {
	in, params []tensor
	out        tensor
	constant   bool
}

func view(at kernels.Operands) operands {
	all := func(tensors ...kernels.Tensor) (views []tensor) {
		for _, t := range tensors {
			views = append(views, tensor{t.Shape, kernels.Floats(t.Data), kernels.Floats(t.Grad)})
		}
		return views
	}
	return operands{all(at.In...), all(at.Params...), all(at.Out)[0], at.Constant}
}

// passes is a kernel made of two functions, of which backward may be nil.
type passes struct{ forward, backward func() }

func (p passes) Forward() { p.forward() }

func (p passes) Backward() {
	if p.backward != nil {
		p.backward()
	}
}

// cacheLine is counted in floats, and is no shorter than any vector.
const cacheLine = 16

// aligned returns n zeros that start a cache line. A whole vector may be read from any of them.
func aligned(n int) []float32 {
	s := make([]float32, n+2*cacheLine)
	preferHugePages(s)
	skip := int(-uintptr(unsafe.Pointer(&s[0])) / 4 % cacheLine)
	return s[skip : skip+n]
}

// A layout shares out the backend's scratch memory for one kernel.
type layout struct {
	*backend
	used int
}

// A region is scratch memory in several copies, usually one for each thread.
type region struct {
	memory       *[]float32
	offset, size int
}

func (l *layout) reserve(size, copies int) region {
	r := region{&l.scratch, l.used, roundUp(size, cacheLine)}
	l.used += r.size * copies
	return r
}

// perThread reserves size floats for each thread.
func (l *layout) perThread(size int) region { return l.reserve(size, l.team.size) }

// rewind hands out again what was reserved after a mark, for a pass that never runs at the same time.
func (l *layout) rewind(mark int) {
	l.commit()
	l.used = mark
}

// commit makes the reserved regions usable.
func (l *layout) commit() {
	if l.used > len(l.scratch) {
		l.scratch = aligned(l.used)
	}
}

// private is a region that keeps its contents, because no other kernel shares it.
// It is cut from a slab, so that a model's many packed weights fill a few huge pages.
func (b *backend) private(size int) region {
	size = roundUp(size, cacheLine)
	if len(b.slab) < size {
		b.slab = aligned(max(size, slabSize))
	}
	memory := b.slab[:size]
	b.slab = b.slab[size:]
	return region{&memory, 0, size}
}

func (r region) of(index int) []float32 { return (*r.memory)[r.offset+index*r.size:][:r.size] }

func divideUp(n, by int) int { return (n + by - 1) / by }

func roundUp(n, to int) int { return divideUp(n, to) * to }
