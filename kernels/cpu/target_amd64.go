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
		return portableTiles()
	}
	return tileSet{lanes: 8, rows: avx2Rows, native: true}
}

// nativeLoops reports whether the generated loops have assembly here.
func nativeLoops() bool { return tiles.native && lanes == 8 }

func (t *tile) run(rows int, wide bool) {
	if tiles.native {
		avx2Tile(t, rows, wide)
	} else {
		portableTile(t, rows, wide)
	}
}
