//go:build goexperiment.simd && !amd64 && !wasm

package cpu

import (
	"fmt"
	"simd"
)

func missingFeature() string {
	if simd.Emulated() {
		return "vector unit that Go can use"
	}
	return ""
}

func instructionSet() string { return fmt.Sprintf("%d-bit SIMD", simd.VectorBitSize()) }

func bestTiles() tileSet { return portableTiles() }

func nativeLoops() bool { return false }

func (t *tile) run(rows int, wide bool) { portableTile(t, rows, wide) }
