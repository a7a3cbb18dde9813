package classify_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/samber/lo"

	"sulcus/assets"
	"sulcus/internal/classify"
	"sulcus/internal/dataset"
	"sulcus/internal/phantom"
	"sulcus/kernels"
	"sulcus/kernels/cpu"
	"sulcus/model"
)

// BenchmarkScale times all that is done to one slice, at the usual size and with ten times the pixels.
func BenchmarkScale(b *testing.B) {
	c := lo.Must(classify.New(lo.Must(assets.Load(assets.DefaultModel, 0)), cpu.New(1)))
	for _, side := range []int{512, 1620} {
		picture, _ := phantom.NewPatient("glioma", 1).Slice(0, side)
		slice := paint(side, func(x, y int) float32 { return float32(picture.GrayAt(x, y).Y) })
		heat, input := lo.Must(c.Classify(slice)).Heat, make([]float32, c.Model.Preprocess.Len())
		time := func(name string, work func()) {
			b.Run(fmt.Sprint(name, "/", side), func(b *testing.B) {
				for b.Loop() {
					work()
				}
			})
		}
		time("preprocess", func() { c.Model.Preprocess.Apply(model.Picture{Width: side, Height: side, Pix: slice.Pix}, input) })
		time("classify", func() { lo.Must(c.Classify(slice)) })
		for _, kind := range c.Kinds() {
			time(string(kind), func() { lo.Must(c.Map(slice, kind)) })
		}
		time("overlay", func() { classify.Overlay(slice, heat, classify.Opacity) })

		// Training sees a quarter of the side.
		images := &kernels.Images{H: side / 4, W: side / 4, Pixels: make([]uint16, side/4*(side/4))}
		augmenter, random, altered := lo.Must(dataset.NewAugmenter(1, nil)), rand.New(rand.NewPCG(1, 1)), make([]float32, len(images.Pixels))
		time("augment", func() {
			var draw kernels.Draw
			augmenter.Alter(&draw, images.W, images.H, random)
			kernels.Sample{Images: images}.Render(&draw, altered)
		})
	}
}
