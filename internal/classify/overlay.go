package classify

import (
	"image"
	"image/color"

	"sulcus/internal/scan"
	"sulcus/model"
)

// Scale is the heat maps' colours, evenly spaced from 0 to 1. Their lightness rises
// all the way, so they read the same with any kind of colour blindness.
var Scale = []color.RGBA{
	{0x3b, 0x0f, 0x70, 0xff}, {0x8c, 0x29, 0x81, 0xff}, {0xde, 0x49, 0x68, 0xff}, {0xfe, 0x9f, 0x6d, 0xff}, {0xfc, 0xf0, 0x9b, 0xff},
}

// Colours interpolates the Scale at 256 heats from 0 to 1. Their alpha fades out towards no heat.
func Colours() (colours [256]color.NRGBA) {
	for heat := range colours {
		at := float32(heat) / 0xff * float32(len(Scale)-1)
		i := min(int(at), len(Scale)-2)
		from, to, share := Scale[i], Scale[i+1], at-float32(i)
		colours[heat] = color.NRGBA{
			blend(from.R, to.R, share), blend(from.G, to.G, share), blend(from.B, to.B, share), blend(0, 0xff, min(at/2, 1)),
		}
	}
	return colours
}

func blend(from, to uint8, share float32) uint8 {
	return uint8(float32(from) + (float32(to)-float32(from))*share + 0.5)
}

// Opacity is an overlay's usual strength.
const Opacity = 0.55

// Spread gives the heat at each pixel of the slice that the map is of. A nil or empty map has none.
func (m *Map) Spread(width, height int) []float32 {
	heat := make([]float32, width*height)
	if m != nil && !m.Empty {
		perX, perY := float64(m.Width)/m.Frame.Width, float64(m.Height)/m.Frame.Height
		whole := model.Frame{X: -m.Frame.X * perX, Y: -m.Frame.Y * perY, Width: float64(width) * perX, Height: float64(height) * perY}
		model.Resample(model.Picture{Width: m.Width, Height: m.Height, Pix: m.Values}, whole, 0,
			model.Picture{Width: width, Height: height, Pix: heat})
	}
	return heat
}

// Overlay draws a slice with a map over it.
func Overlay(slice *scan.Slice, m *Map, opacity float32) *image.RGBA {
	grey, heat := make([]float32, len(slice.Pix)), m.Spread(slice.Width, slice.Height)
	model.Preprocess{Width: slice.Width, Height: slice.Height}.Fit(picture(slice), grey)
	out := image.NewRGBA(image.Rect(0, 0, slice.Width, slice.Height))
	const whole = 1 << 16
	colours, strength := Colours(), int(opacity*whole)
	for i, level := range grey {
		tint := &colours[min(max(int(heat[i]*0xff+0.5), 0), 0xff)]
		share := strength * int(tint.A) / 0xff
		base := int(level*0xff+0.5)*(whole-share) + whole/2
		pixel := out.Pix[4*i:][:4]
		pixel[0], pixel[1] = uint8((base+int(tint.R)*share)>>16), uint8((base+int(tint.G)*share)>>16)
		pixel[2], pixel[3] = uint8((base+int(tint.B)*share)>>16), 0xff
	}
	return out
}
