//go:build goexperiment.simd

package jpeg

import "simd/archsimd"

type (
	vector = archsimd.Int32x8
	lanes  [8]int32
)

func spread(v int32) lanes { return lanes{v, v, v, v, v, v, v, v} }

func (l *lanes) load() vector { return archsimd.LoadInt32x8Array((*[8]int32)(l)) }

func (l *lanes) store(v vector) { v.StoreArray((*[8]int32)(l)) }

func (b *block) row(y int) *lanes { return (*lanes)(b[8*y:]) }

var wide = struct{ even2, even6, even26, odd1, odd3, odd5, odd7, odd17, odd35, odd37, odd15, oddAll, first, second, top lanes }{
	spread(even2), spread(even6), spread(even26), spread(odd1), spread(odd3), spread(odd5), spread(odd7),
	spread(odd17), spread(odd35), spread(odd37), spread(odd15), spread(oddAll),
	spread(rounding(firstShift, 0)), spread(rounding(secondShift, 128)), spread(255),
}

// What shifts gives for 8 bits, as constants.
const firstShift, secondShift = fixedBits - 2, fixedBits + 5

// inverse8 is inverse for 8 bits, to the same bits, on eight columns at once. It overwrites the blocks.
func inverse8(dst []uint8, stride int, blocks []block, offsets []int) {
	if !archsimd.X86.AVX2() {
		inverse(dst, stride, blocks, offsets, 8)
		return
	}
	for i := range blocks {
		firstPass(&blocks[i])
	}
	var rows [batch][8]uint64
	for i := range blocks {
		secondPass(&rows[i], &blocks[i])
	}
	archsimd.ClearAVXUpperBits()
	for i := range blocks {
		putRows(dst[offsets[i]:], stride, &rows[i])
	}
}

// firstPass transforms the columns of b, and transposes it.
func firstPass(b *block) {
	x0, x1, x2, x3, x4, x5, x6, x7 := inverseLanes(b, &wide.first)
	x0, x1, x2, x3 = transpose4(x0.ShiftAllRight(firstShift), x1.ShiftAllRight(firstShift), x2.ShiftAllRight(firstShift), x3.ShiftAllRight(firstShift))
	x4, x5, x6, x7 = transpose4(x4.ShiftAllRight(firstShift), x5.ShiftAllRight(firstShift), x6.ShiftAllRight(firstShift), x7.ShiftAllRight(firstShift))
	storeHalves(b.row(0), b.row(4), x0, x4)
	storeHalves(b.row(1), b.row(5), x1, x5)
	storeHalves(b.row(2), b.row(6), x2, x6)
	storeHalves(b.row(3), b.row(7), x3, x7)
}

// secondPass gives the rows of samples. Lane y of vector x is the sample at (x, y), so packing bytes into lanes makes them.
func secondPass(rows *[8]uint64, b *block) {
	x0, x1, x2, x3, x4, x5, x6, x7 := inverseLanes(b, &wide.second)
	left := clamp(x0).Or(clamp(x1).ShiftAllLeft(8)).Or(clamp(x2).ShiftAllLeft(16)).Or(clamp(x3).ShiftAllLeft(24))
	right := clamp(x4).Or(clamp(x5).ShiftAllLeft(8)).Or(clamp(x6).ShiftAllLeft(16)).Or(clamp(x7).ShiftAllLeft(24))
	rows0145, rows2367 := left.InterleaveLoGrouped(right).ToBits().ReshapeToUint64s(), left.InterleaveHiGrouped(right).ToBits().ReshapeToUint64s()
	rows0145.ConcatPermute128Scalars(0, 2, rows2367).Store(rows[:4])
	rows0145.ConcatPermute128Scalars(1, 3, rows2367).Store(rows[4:])
}

func clamp(x vector) vector { return x.ShiftAllRight(secondShift).Max(vector{}).Min(wide.top.load()) }

// transpose4 transposes the 4×4 matrix in each half of four vectors.
func transpose4(a, b, c, d vector) (_, _, _, _ vector) {
	a, b, c, d = a.InterleaveLoGrouped(c), a.InterleaveHiGrouped(c), b.InterleaveLoGrouped(d), b.InterleaveHiGrouped(d)
	return a.InterleaveLoGrouped(c), a.InterleaveHiGrouped(c), b.InterleaveLoGrouped(d), b.InterleaveHiGrouped(d)
}

func storeHalves(lows, highs *lanes, a, b vector) {
	lows.store(a.ConcatPermute128Scalars(0, 2, b))
	highs.store(a.ConcatPermute128Scalars(1, 3, b))
}

// inverseLanes is inverseColumns short of its shift, and gives rows.
func inverseLanes(b *block, round *lanes) (_, _, _, _, _, _, _, _ vector) {
	x1, x3, x5, x7 := b.row(1).load(), b.row(3).load(), b.row(5).load(), b.row(7).load()
	s37, s15 := x3.Add(x7), x1.Add(x5)
	all := s37.Add(s15).Mul(wide.oddAll.load())
	s37, s15 = s37.Mul(wide.odd37.load()).Add(all), s15.Mul(wide.odd15.load()).Add(all)
	s17, s35 := x1.Add(x7).Mul(wide.odd17.load()), x3.Add(x5).Mul(wide.odd35.load())
	o0, o1 := x1.Mul(wide.odd1.load()).Add(s17).Add(s15), x3.Mul(wide.odd3.load()).Add(s35).Add(s37)
	o2, o3 := x5.Mul(wide.odd5.load()).Add(s35).Add(s15), x7.Mul(wide.odd7.load()).Add(s17).Add(s37)

	x0, x2, x4, x6 := b.row(0).load(), b.row(2).load(), b.row(4).load(), b.row(6).load()
	sum, difference := x0.Add(x4).ShiftAllLeft(fixedBits).Add(round.load()), x0.Sub(x4).ShiftAllLeft(fixedBits).Add(round.load())
	shared := x2.Add(x6).Mul(wide.even26.load())
	outer, inner := shared.Add(x2.Mul(wide.even2.load())), shared.Add(x6.Mul(wide.even6.load()))
	e0, e1, e2, e3 := sum.Add(outer), difference.Add(inner), difference.Sub(inner), sum.Sub(outer)
	return e0.Add(o0), e1.Add(o1), e2.Add(o2), e3.Add(o3), e3.Sub(o3), e2.Sub(o2), e1.Sub(o1), e0.Sub(o0)
}
