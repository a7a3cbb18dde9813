//go:build goexperiment.simd

package cpu

func missingFeature() string { return "" }

func instructionSet() string { return "WebAssembly SIMD" }

func bestTiles() tileSet { return tileSet{lanes: 4, rows: wasmRows, native: true} }

func nativeLoops() bool { return true }

func (t *tile) run(rows int, wide bool) { wasmTile(t, rows, wide) }
