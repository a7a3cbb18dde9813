package scantest

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/samber/lo"
)

// NIfTI says how to write a volume. The zero value is version 1, RAS, little-endian int16, with an sform.
type NIfTI struct {
	Version     int
	Orientation string
	Type        string // a Go type's name, such as uint8 or float32
	BigEndian   bool
	// Values are stored as (value - Intercept) / Slope, unless Slope is 0.
	Slope, Intercept float64
	// QForm gives the orientation as a quaternion instead, and NoForm not at all.
	QForm, NoForm bool
	// Later is the number of further volumes, all zero, along a fourth axis.
	Later int
}

func converted[T int8 | uint8 | int16 | uint16 | int32 | uint32 | int64 | uint64 | float32 | float64](values []float64) any {
	out := make([]T, len(values))
	for i, value := range values {
		if isInteger := T(1)/2 == 0; isInteger {
			value = math.Round(value)
		}
		out[i] = T(value)
	}
	return out
}

var niftiTypes = map[string]struct {
	code, bits int16
	convert    func([]float64) any
}{
	"uint8": {2, 8, converted[uint8]}, "int16": {4, 16, converted[int16]}, "int32": {8, 32, converted[int32]},
	"float32": {16, 32, converted[float32]}, "float64": {64, 64, converted[float64]}, "int8": {256, 8, converted[int8]},
	"uint16": {512, 16, converted[uint16]}, "uint32": {768, 32, converted[uint32]},
	"int64": {1024, 64, converted[int64]}, "uint64": {1280, 64, converted[uint64]},
}

func byteOrder(big bool) binary.ByteOrder {
	if big {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

// Bytes returns a .nii file.
func (n NIfTI) Bytes(v Volume) []byte {
	l, kind := v.stored(cmp.Or(n.Orientation, "RAS")), niftiTypes[cmp.Or(n.Type, "int16")]
	var rotation [3][3]float64
	var srow []float64
	for row, sign := range []float64{-1, -1, 1} {
		for column := range 3 {
			rotation[row][column] = sign * l.directions[column][row]
			srow = append(srow, rotation[row][column]*l.spacing[column])
		}
		srow = append(srow, sign*l.origin[row])
	}
	handedness, quaternion := quaternionOf(rotation)
	forms := []float64{0, 1}
	if n.QForm || n.NoForm {
		if clear(srow); n.QForm {
			forms[0] = 1
		}
		forms[1] = 0
	}
	dim := []float64{float64(3 + min(n.Later, 1)), float64(l.size[0]), float64(l.size[1]), float64(l.size[2]), float64(1 + n.Later), 1, 1, 1}
	pixdim := []float64{handedness, l.spacing[0], l.spacing[1], l.spacing[2]}
	scaling := []float64{n.Slope, n.Intercept}
	length, fields := 352, map[int]any{
		0: int32(348), 40: converted[int16](dim), 70: []int16{kind.code, kind.bits}, 76: converted[float32](pixdim),
		108: float32(352), 112: converted[float32](scaling), 252: converted[int16](forms),
		256: converted[float32](quaternion), 280: converted[float32](srow), 344: []byte("n+1\x00"),
	}
	if n.Version == 2 {
		length, fields = 544, map[int]any{
			0: int32(540), 4: []byte("n+2\x00\r\n\x1a\n"), 12: []int16{kind.code, kind.bits}, 16: converted[int64](dim),
			104: pixdim, 168: int64(544), 176: scaling, 344: converted[int32](forms), 352: quaternion, 400: srow,
		}
	}
	file := make([]byte, length)
	for at, value := range fields {
		lo.Must(binary.Encode(file[at:], byteOrder(n.BigEndian), value))
	}
	for i, value := range l.values {
		l.values[i] = (value - n.Intercept) / cmp.Or(n.Slope, 1)
	}
	values := slices.Concat(l.values, make([]float64, n.Later*len(l.values)))
	return lo.Must(binary.Append(file, byteOrder(n.BigEndian), kind.convert(values)))
}

// quaternionOf returns qfac, and the b, c and d of a matrix of quarter turns and mirrors.
func quaternionOf(m [3][3]float64) (handedness float64, bcd []float64) {
	for i := range 3 {
		handedness += m[0][i] * (m[1][(i+1)%3]*m[2][(i+2)%3] - m[1][(i+2)%3]*m[2][(i+1)%3])
	}
	for i := range 3 {
		m[i][2] *= handedness
	}
	// Row i is 4 times the ith component times each component; any row that is not zero will do.
	products := [4][4]float64{
		{1 + m[0][0] + m[1][1] + m[2][2], m[2][1] - m[1][2], m[0][2] - m[2][0], m[1][0] - m[0][1]},
		{m[2][1] - m[1][2], 1 + m[0][0] - m[1][1] - m[2][2], m[0][1] + m[1][0], m[0][2] + m[2][0]},
		{m[0][2] - m[2][0], m[0][1] + m[1][0], 1 - m[0][0] + m[1][1] - m[2][2], m[1][2] + m[2][1]},
		{m[1][0] - m[0][1], m[0][2] + m[2][0], m[1][2] + m[2][1], 1 - m[0][0] - m[1][1] + m[2][2]},
	}
	row := 0
	for products[row][row] == 0 {
		row++
	}
	scale := 2 * math.Sqrt(products[row][row])
	return handedness, []float64{products[row][1] / scale, products[row][2] / scale, products[row][3] / scale}
}
