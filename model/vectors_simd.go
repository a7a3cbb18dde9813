//go:build goexperiment.simd

package model

import (
	"simd"
	"slices"

	"sulcus/internal/avx"
)

// These do the whole vectors of two loops over every pixel, and leave the rest to their callers.

// blendVectors sets row to start plus the weighted sum of the rows of pixels, and returns how far it got.
func blendVectors(row, pixels, weights []float32, start float32) (x int) {
	first := simd.BroadcastFloat32s(start)
	n := first.Len()
	for ; x+2*n <= len(row); x += 2 * n {
		left, right := first, first
		for i, weight := range weights {
			w, p := simd.BroadcastFloat32s(weight), pixels[i*len(row)+x:][:2*n]
			left, right = left.Add(w.Mul(simd.LoadFloat32s(p))), right.Add(w.Mul(simd.LoadFloat32s(p[n:])))
		}
		left.Store(row[x:])
		right.Store(row[x+n:])
	}
	avx.Leave()
	return x
}

func extremeVectors(values []float32) (low, high float32, done int) {
	lanes := make([]float32, simd.VectorBitSize()/16)
	lows := simd.BroadcastFloat32s(values[0])
	highs, n := lows, lows.Len()
	for ; done+n <= len(values); done += n {
		v := simd.LoadFloat32s(values[done:])
		lows, highs = lows.Min(v), highs.Max(v)
	}
	lows.Store(lanes)
	highs.Store(lanes[n:])
	avx.Leave()
	return slices.Min(lanes), slices.Max(lanes), done
}
