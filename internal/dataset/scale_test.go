package dataset

import (
	"fmt"
	"testing"

	"github.com/samber/lo"

	"sulcus/internal/scan/scantest"
	"sulcus/model"
)

func atTwoSizes(b *testing.B, run func(b *testing.B, slices int)) {
	for _, slices := range []int{3000, 30000} {
		b.Run(fmt.Sprint(slices), func(b *testing.B) {
			b.ReportAllocs()
			run(b, slices)
		})
	}
}

// The clusters of near-copies grow with the set.
func BenchmarkScaleDuplicates(b *testing.B) {
	atTwoSizes(b, func(b *testing.B, slices int) {
		items := clustered(slices, 10, 5)
		for b.Loop() {
			(&Set{Classes: []string{"x"}, Items: items}).Groups()
		}
	})
}

func BenchmarkScaleFolds(b *testing.B) {
	atTwoSizes(b, func(b *testing.B, slices int) {
		s := &Set{Classes: []string{"a", "b"}, Sources: []Source{{}}, fingerprinted: true}
		for i := range slices {
			s.Items = append(s.Items, Item{Name: fmt.Sprint(i), Label: i % 2})
		}
		for b.Loop() {
			lo.Must(s.Folds(5, DefaultSplit()))
		}
	})
}

// The rows of the manifest share a hundred files, which are read anew for each.
func BenchmarkScaleLoad(b *testing.B) {
	var pictures []scantest.File
	for n := range 100 {
		pictures = append(pictures, scantest.File{Name: fmt.Sprint(n, ".png"), Data: scantest.PNG(head(n, 64))})
	}
	atTwoSizes(b, func(b *testing.B, slices int) {
		manifest := []byte("image,label,patient\n")
		for i := range slices {
			manifest = fmt.Appendf(manifest, "%d.png,%d,%d\n", i%100, i%2, i/10)
		}
		dir := scantest.Write(b, append(pictures, scantest.File{Name: manifestName, Data: manifest})...)
		for b.Loop() {
			lo.Must(lo.Must(Open(dir)).Prepare(b.Context(), model.Preprocess{Width: 32, Height: 32}, nil))
		}
	})
}
