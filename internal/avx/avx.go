// Package avx ends a loop of package simd's vectors.
package avx

// Leave follows each vector loop, and no scalar arithmetic may come between. Go's scalar code is SSE,
// and a switch to that while the upper halves of the registers are in use can cost hundreds of cycles.
func Leave() { leave() }
