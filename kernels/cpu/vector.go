//go:build goexperiment.simd

package cpu

import (
	"simd"
	"unsafe"

	"sulcus/internal/avx"
)

// Inner loops address memory by pointer and byte offset, since bounds checks would halve their
// speed. The functions around them cut slices, which are checked.
type (
	pointer = unsafe.Pointer
	vector  = simd.Float32s
)

// lanes is the number of floats in a vector.
var lanes = simd.VectorBitSize() / 32

func start(s []float32) pointer { return pointer(unsafe.SliceData(s)) }

func load(p pointer, offset int) vector {
	return simd.LoadFloat32s((*[cacheLine]float32)(unsafe.Add(p, offset))[:])
}

func store(p pointer, offset int, v vector) { v.Store((*[cacheLine]float32)(unsafe.Add(p, offset))[:]) }

func scalar(p pointer, offset int) float32 { return *(*float32)(unsafe.Add(p, offset)) }

func splat(x float32) vector { return simd.BroadcastFloat32s(x) }

// larger returns b only where it exceeds a. Unlike Max, it treats NaN alike on every processor.
func larger(a, b vector) vector { return b.IfElse(b.Greater(a), a) }

func smaller(a, b vector) vector { return b.IfElse(b.Less(a), a) }

// A transform is a generated loop. It makes some lines out of others, for runs of floats that are whole vectors.
type transform func(out, in *lines, runs, floats int)

// lines are the inputs or the outputs of a transform. The assembly knows their layout.
type lines struct {
	step int // floats from one run to the next
	at   [15]pointer
}

func linesOf(step int, memory ...[]float32) (l lines) {
	l.step = step
	for i, line := range memory {
		l.at[i] = start(line)
	}
	return l
}

// spread places n lines in memory, evenly.
func (l *lines) spread(memory []float32, n, stride, step int) *lines {
	_ = memory[(n-1)*stride]
	for i := range l.at[:n] {
		l.at[i] = unsafe.Add(start(memory), 4*i*stride)
	}
	l.step = step
	return l
}

// addTo adds src to the start of dst.
func addTo(dst, src []float32) {
	var v vector
	d, s, whole := start(dst[:len(src)]), start(src), len(src)&^(v.Len()-1)
	for i := 0; i < 4*whole; i += 4 * v.Len() {
		store(d, i, load(d, i).Add(load(s, i)))
	}
	avx.Leave()
	for i := whole; i < len(src); i++ {
		dst[i] += src[i]
	}
}

// addScaled adds by·src to the start of dst.
func addScaled(dst, src []float32, by float32) {
	v := splat(by)
	d, s, whole := start(dst[:len(src)]), start(src), len(src)&^(v.Len()-1)
	for i := 0; i < 4*whole; i += 4 * v.Len() {
		store(d, i, load(s, i).MulAdd(v, load(d, i)))
	}
	avx.Leave()
	for i := whole; i < len(src); i++ {
		dst[i] += by * src[i]
	}
}

// restride copies n runs of floats from one spacing to another. It fills a wider spacing with zeros.
func restride(dst, src []float32, n, to, from int) {
	for i := range n {
		run := dst[i*to:][:to]
		clear(run[copy(run, src[i*from:][:from]):])
	}
}

// dot sums the products of a and the start of b.
func dot(a, b []float32) (total float32) {
	var sums vector
	var parts [cacheLine]float32
	p, q, whole := start(a), start(b[:len(a)]), len(a)&^(sums.Len()-1)
	for i := 0; i < 4*whole; i += 4 * sums.Len() {
		sums = load(p, i).MulAdd(load(q, i), sums)
	}
	sums.Store(parts[:])
	avx.Leave()
	for _, part := range parts[:lanes] {
		total += part
	}
	for i := whole; i < len(a); i++ {
		total += a[i] * b[i]
	}
	return total
}
