package main

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestFilesAreCurrent(t *testing.T) {
	for name, want := range files() {
		if got, err := os.ReadFile(filepath.Join("..", name)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date (%v): run go generate ./kernels/cpu", name, err)
		}
	}
}

func TestFuseRewritesOnlyMarkedSums(t *testing.T) {
	marked := slices.Concat(multiplyAndGet, []byte{7}, add)
	plain := slices.Concat(marked[:len(marked)-1], []byte{0x21}, multiplyAndGet)
	module := slices.Concat(plain, marked, plain)
	if n := fuse(module); n != 1 || !bytes.Equal(module, slices.Concat(plain, fused(7), plain)) {
		t.Errorf("%d sums were fused, giving %x", n, module)
	}
}

// TestSchemesConvolve checks that tap j and input k add to output i exactly when k = i + j.
func TestSchemesConvolve(t *testing.T) {
	for _, f := range schemes {
		b, g, a := f.matrices()
		for i := range a[0] {
			for j := range g[0] {
				for k := range b[0] {
					got, want := 0.0, 0.0
					for point := range b {
						got += a[point][i] * g[point][j] * b[point][k]
					}
					if k == i+j {
						want = 1
					}
					if !(math.Abs(got-want) < 1e-12) {
						t.Errorf("%v: output %d has %g of tap %d times input %d", f, i, got, j, k)
					}
				}
			}
		}
	}
}
