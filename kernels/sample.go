package kernels

import (
	"fmt"
	"math"
)

// Images is a data set of grey pictures of one size. It does not change once an operator
// holds it, so a device keeps one copy for all its trainings.
type Images struct {
	H, W   int
	Pixels []uint16 // picture after picture; 65535 stands for 1
	Masks  []uint8  // laid out like Pixels, with 255 inside the target; nil if no picture has a mask
	Masked []bool   // which pictures have a mask, even an empty one; nil with Masks
}

// Len is the number of pictures.
func (im *Images) Len() int { return len(im.Pixels) / (im.H * im.W) }

// Set stores picture i, whose values are from 0 to 1.
func (im *Images) Set(i int, picture []float32) {
	dst := im.Pixels[i*im.H*im.W:][:im.H*im.W]
	for j := range dst {
		dst[j] = uint16(picture[j]*math.MaxUint16 + 0.5)
	}
}

// Get loads picture i.
func (im *Images) Get(i int, picture []float32) {
	for j, p := range im.Pixels[i*im.H*im.W:][:im.H*im.W] {
		picture[j] = float32(p) / math.MaxUint16
	}
}

// Scaling turns a grey picture with values from 0 to 1 into a network's input.
type Scaling struct {
	// Standardise first brings each picture to zero mean and unit variance.
	Standardise bool `json:"standardise,omitempty"`
	// Channel c is (grey − Mean[c]) / Deviation[c]. Without them there is one channel, unchanged.
	Mean      []float32 `json:"mean,omitempty"`
	Deviation []float32 `json:"deviation,omitempty"`
}

// VarianceFloor is added to a picture's variance, so that a blank one can be standardised.
const VarianceFloor = 1e-6

// Channels is the number of channels that Apply makes.
func (s Scaling) Channels() int { return max(1, len(s.Mean)) }

// Apply scales, in place, the grey picture that fills the first 1/Channels of x.
func (s Scaling) Apply(x []float32) {
	channels := s.Channels()
	grey := x[:len(x)/channels]
	if s.Standardise {
		var sum, squares float64
		for _, v := range grey {
			sum += float64(v)
			squares += float64(v) * float64(v)
		}
		mean := sum / float64(len(grey))
		gain := 1 / math.Sqrt(max(squares/float64(len(grey))-mean*mean, 0)+VarianceFloor)
		for i, v := range grey {
			grey[i] = (v - float32(mean)) * float32(gain)
		}
	}
	if len(s.Mean) == 0 {
		return
	}
	for i := len(grey) - 1; i >= 0; i-- {
		v := grey[i]
		for c, mean := range s.Mean {
			x[i*channels+c] = (v - mean) / s.Deviation[c]
		}
	}
}

// Sample makes a batch from Draws (N×1×1×RowLen), as Render defines. It has no gradient.
type Sample struct {
	Images  *Images
	Scaling Scaling
}

// Infer implements Op.
func (s Sample) Infer(in []Shape) (Shape, error) {
	n, err := countDraws(in)
	return Shape{n, s.Images.H, s.Images.W, s.Scaling.Channels()}, err
}

// Render writes one slice of the batch.
func (s Sample) Render(d *Draw, dst []float32) {
	if d.Augmented == 0 {
		s.Images.Get(int(d.Image), dst)
	} else {
		d.paint(s.Images, dst)
	}
	s.Scaling.Apply(dst)
}

// SampleMask makes the masks for the batch that Sample makes of the same Draws, reduced
// to H×W, as Render defines. It has no gradient.
type SampleMask struct {
	Images *Images
	H, W   int
}

// Infer implements Op.
func (s SampleMask) Infer(in []Shape) (Shape, error) {
	n, err := countDraws(in)
	return Shape{n, s.H, s.W, 1}, err
}

// MaskTaps is the number of points along each side of a cell that SampleMask averages.
const MaskTaps = 4

// Render writes the share of each cell that lies in the mask, or −1 throughout if there is none.
func (s SampleMask) Render(d *Draw, dst []float32) {
	im := s.Images
	if im.Masks == nil || !im.Masked[int(d.Image)] {
		for i := range dst {
			dst[i] = -1
		}
		return
	}
	mask := view(d, im, im.Masks, d.Image)
	stepX, stepY := float32(im.W)/float32(s.W*MaskTaps), float32(im.H)/float32(s.H*MaskTaps)
	clear(dst)
	for y := range s.H * MaskTaps {
		for x := range MaskTaps {
			mask.add(dst[y/MaskTaps*s.W:][:s.W], (float32(x)+0.5)*stepX-0.5, MaskTaps*stepX, (float32(y)+0.5)*stepY-0.5, 1./(math.MaxUint8*MaskTaps*MaskTaps))
		}
	}
}

func countDraws(in []Shape) (int, error) {
	s, err := first(in, 1)
	if err == nil && s.H*s.W*s.C != RowLen[Draw]() {
		err = fmt.Errorf("takes draws, not %v", s)
	}
	return s.N, err
}
