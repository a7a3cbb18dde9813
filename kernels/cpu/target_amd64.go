//go:build goexperiment.simd

package cpu

import "simd/archsimd"

func missingFeature() string {
	if !archsimd.X86.AVX2() || !archsimd.X86.FMA() {
		return "AVX2"
	}
	return ""
}

func instructionSet() string {
	if lanes == 16 {
		return "AVX-512"
	}
	return "AVX2"
}

// bestTiles uses AVX2 even where package simd keeps to 128 bits, as it does on
// processors that lack an unrelated instruction.
func bestTiles() tileSet {
	if lanes == 16 {
		return tileSet{lanes: 16, rows: avx512Rows, native: true}
	}
	return tileSet{lanes: 8, rows: avx2Rows, native: true}
}

// nativeLoops reports whether the generated loops have assembly here.
func nativeLoops() bool { return tiles.native && lanes == tiles.lanes }

func (t *tile) run(rows int, wide bool) {
	switch {
	case !tiles.native:
		portableTile(t, rows, wide)
	case tiles.lanes == 16:
		avx512Tile(t, rows, wide)
	default:
		avx2Tile(t, rows, wide)
	}
}
