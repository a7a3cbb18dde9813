package scan

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"sulcus/internal/codec"
)

var pixelPool codec.Pool[float32]

// A view says where each pixel of a slice lies among stored samples: at origin + x*stepX + y*stepY.
// Every flip, quarter turn and cut across a volume is a view, so samples are copied once.
type view struct {
	width, height        int
	origin, stepX, stepY int
}

func rowMajor(width, height int) view {
	return view{width: width, height: height, stepX: 1, stepY: width}
}

func (v view) mirrored() view {
	v.origin, v.stepX = v.origin+(v.width-1)*v.stepX, -v.stepX
	return v
}

func (v view) upsideDown() view {
	v.origin, v.stepY = v.origin+(v.height-1)*v.stepY, -v.stepY
	return v
}

func (v view) transposed() view {
	return view{width: v.height, height: v.width, origin: v.origin, stepX: v.stepY, stepY: v.stepX}
}

// A rescale maps a stored value to slope*value + intercept.
type rescale struct{ slope, intercept float64 }

var identity = rescale{slope: 1}

// apply rounds the product, which forbids a fused multiply-add that would give other results on arm64.
func (r rescale) apply(value float64) float32 {
	return float32(float64(value*r.slope) + r.intercept)
}

// samples are a frame or a volume as it is stored.
type samples struct {
	values values
	rescale
	colour float32
	// borrowed, if set, lies under the values and goes back to codec.Buffers after one cut.
	borrowed []byte
}

func (s samples) cut(v view) *Slice {
	defer codec.Buffers.Put(s.borrowed)
	return &Slice{Width: v.width, Height: v.height, Pix: s.values.gather(v, s.rescale), Colour: s.colour}
}

type values interface {
	gather(view, rescale) []float32
}

type number interface {
	int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64 | float32 | float64
}

type array[T number] []T

func (a array[T]) gather(v view, scale rescale) []float32 {
	pix := pixelPool.Get(v.width * v.height)
	if v.stepX == 1 && v.stepY == v.width { // nothing lies between the rows
		v.width, v.height = len(pix), 1
	}
	var levels *[256]float32 // what each byte comes to
	if unsafe.Sizeof(T(0)) == 1 && scale != identity && len(pix) > len(levels) {
		levels = new([256]float32)
		for level := range levels {
			levels[level] = scale.apply(float64(T(level)))
		}
	}
	for y := range v.height {
		row, at := pix[y*v.width:][:v.width], v.origin+y*v.stepY
		switch {
		case levels != nil:
			a.lookUp(row, at, v.stepX, levels)
		case scale == identity && v.stepX == 1:
			a[at:][:len(row)].widen(row)
		case scale == identity && v.stepX == -1:
			a[at+1-len(row) : at+1].widen(row)
			slices.Reverse(row)
		default:
			a.rescale(row, at, v.stepX, scale)
		}
	}
	const safe = 1e18 // no integer sample overflows a float32 under a smaller slope and intercept
	if isFloat := T(1)/2 != 0; isFloat || !(math.Abs(scale.slope) < safe && math.Abs(scale.intercept) < safe) {
		fillGaps(pix)
	}
	return pix
}

func (a array[T]) widen(row []float32) {
	done := widenBlocks(row, a)
	row = row[done:][:len(a)-done]
	for x, value := range a[done:] {
		row[x] = float32(value)
	}
}

func (a array[T]) lookUp(row []float32, at, step int, levels *[256]float32) {
	for x := range row {
		row[x] = levels[uint8(a[at])]
		at += step
	}
}

func (a array[T]) rescale(row []float32, at, step int, scale rescale) {
	for x := range row {
		row[x] = scale.apply(float64(a[at]))
		at += step
	}
}

// fillGaps gives values that are not finite, as registration leaves outside the head, the slice's darkest value.
func fillGaps(pix []float32) {
	const exponent, lowest = 0x7f800000, 0x00800000
	var carries uint32 // only an exponent of all ones carries into the sign
	for _, value := range pix {
		carries |= math.Float32bits(value)&exponent + lowest
	}
	if carries>>31 == 0 {
		return
	}
	darkest, found := float32(0), false
	for _, value := range pix {
		if finite(float64(value)) && (!found || value < darkest) {
			darkest, found = value, true
		}
	}
	for i, value := range pix {
		if !finite(float64(value)) {
			pix[i] = darkest
		}
	}
}

// overlay reads data as numbers without copying it, swapping bytes in place if need be.
func overlay[T number](data []byte, order binary.ByteOrder) array[T] {
	size := int(unsafe.Sizeof(T(0)))
	if size > 1 && order.Uint16([]byte{1, 0}) != binary.NativeEndian.Uint16([]byte{1, 0}) {
		for at := 0; at+size <= len(data); at += size {
			for i, j := at, at+size-1; i < j; i, j = i+1, j-1 {
				data[i], data[j] = data[j], data[i]
			}
		}
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/size)
}

// A greyer turns colour into grey, and sums the squares of what it keeps and of what it drops.
type greyer struct{ luma, chroma float64 }

// grey returns Rec. 601 luma, which is exact for equal channels.
func (g *greyer) grey(red, green, blue uint32) float32 {
	luma := float64(red)
	if red != green || red != blue {
		luma = float64(299*red+587*green+114*blue) / 1000
		cb, cr := (float64(blue)-luma)/1.772, (float64(red)-luma)/1.402
		g.chroma += float64(cb*cb) + float64(cr*cr)
	}
	g.luma += float64(luma * luma)
	return float32(luma)
}

// colour is doubled because chroma runs only half as far from grey as luma does from black.
func (g *greyer) colour() float32 {
	if g.chroma == 0 {
		return 0
	}
	return float32(min(2*math.Sqrt(g.chroma/g.luma), 1))
}

// greyOf converts count pixels, whose red, green and blue are given by at.
func greyOf(count int, at func(i int) (red, green, blue uint32)) samples {
	var mixer greyer
	grey := make(array[float32], count)
	for i := range grey {
		grey[i] = mixer.grey(at(i))
	}
	return samples{values: grey, rescale: identity, colour: mixer.colour()}
}
