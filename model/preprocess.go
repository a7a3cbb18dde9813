package model

import (
	"math"
	"slices"

	"sulcus/kernels"
)

// A Picture is a grey slice, row by row, upright and with square pixels, in any units.
type Picture struct {
	Width, Height int
	Pix           []float32
}

// Preprocess is the recipe that turns a picture into a network's input. The result does not
// depend on the picture's units, so 8-bit and 16-bit copies of a slice give the same input.
type Preprocess struct {
	Width  int `json:"width"`
	Height int `json:"height"`
	// Crop takes a square around the head, and ignores the darkest and brightest few pixels.
	// Without it the whole picture is stretched to the input's size, and its range to 0–1.
	Crop    bool            `json:"crop,omitempty"`
	Scaling kernels.Scaling `json:"scaling"`
}

// A Frame is the rectangle of a picture that the network sees, in pixels from
// the picture's top left corner. It may reach past the edges.
type Frame struct{ X, Y, Width, Height float64 }

// Len is the length of one slice's input.
func (p Preprocess) Len() int { return p.Width * p.Height * p.Scaling.Channels() }

// Apply writes the network's input for a picture to dst, which has Len elements.
func (p Preprocess) Apply(picture Picture, dst []float32) Frame {
	frame := p.Fit(picture, dst)
	p.Scaling.Apply(dst)
	return frame
}

// Fit is Apply without the Scaling, which training does after augmentation: it writes
// Width×Height values from 0 to 1. They are all zero for a blank picture.
func (p Preprocess) Fit(picture Picture, dst []float32) Frame {
	dst = dst[:p.Width*p.Height]
	frame := Frame{0, 0, float64(picture.Width), float64(picture.Height)}
	var low, high float32
	crop := p.Crop && slices.ContainsFunc(picture.Pix, func(v float32) bool { return v != picture.Pix[0] })
	if crop {
		frame, low = frameHead(picture)
	} else {
		low, high = Extremes(picture.Pix)
	}
	Resample(picture, frame, low, Picture{p.Width, p.Height, dst})
	if crop {
		high = quantile(dst, 1-brightShare)
	}
	gain := float32(0)
	if high > low {
		gain = 1 / (high - low)
	}
	for i, v := range dst {
		switch v = (v - low) * gain; {
		case v > 1:
			dst[i] = 1
		case v > 0:
			dst[i] = v
		default:
			dst[i] = 0
		}
	}
	return frame
}

// FitMask writes, for each pixel that Fit made of a frame, how much of it lies in
// the mask, from 0 to 255. The mask has the picture's size, and is 1 inside and 0 outside.
func (p Preprocess) FitMask(mask Picture, frame Frame, dst []uint8) {
	shares := make([]float32, p.Width*p.Height)
	Resample(mask, frame, 0, Picture{p.Width, p.Height, shares})
	for i, share := range shares {
		dst[i] = uint8(share*math.MaxUint8 + 0.5)
	}
}

// Extremes gives the lowest and highest of some values.
func Extremes(values []float32) (low, high float32) {
	low, high, done := extremeVectors(values)
	for _, v := range values[done:] {
		if v < low {
			low = v
		}
		if v > high {
			high = v
		}
	}
	return low, high
}

// quantile reads a histogram, linearly within a bin, so it changes smoothly with the values.
func quantile(values []float32, share float64) float32 {
	const bins = 1024
	low, high := Extremes(values)
	scale := bins / (float64(high) - float64(low))
	if math.IsInf(scale, 0) {
		return low
	}
	var counts [bins + 1]int32
	for _, v := range values {
		counts[int((float64(v)-float64(low))*scale)]++
	}
	rank := share * float64(len(values))
	for bin, count := range counts[:bins] {
		if rank < float64(count) {
			return low + float32((float64(bin)+rank/float64(count))/scale)
		}
		rank -= float64(count)
	}
	return high
}
