package kernels

import "math"

// A Draw says which picture takes a place in a batch, and how it is altered. Each pixel is a
// function of the draw alone. Positions are in pixels, with the first pixel's centre at zero.
type Draw struct {
	Image, Label float32 // whole numbers
	Weight       float32 // of the slice's loss
	// Augmented is zero for the picture as it is; all that follows is then ignored.
	Augmented float32
	Seed      float32 // for noise and text; a whole number below 2²⁴
	// Warp reads the picture at (W0·x + W1·y + W2, W3·x + W4·y + W5), and zero outside it.
	Warp [6]float32
	// Coarse, above one, interpolates between points that far apart: a scan of lower resolution.
	Coarse float32
	// Blur, without Coarse, moves a pixel that far towards the mean of its four diagonal
	// neighbours at Reach. A negative one sharpens.
	Blur, Reach float32
	// Bias is a smooth field 1 + B0·u + B1·v + B2·u² + B3·uv + B4·v², with u and v from −1 to 1.
	Bias [5]float32
	// A value p becomes min(Gain·p·bias, 1)^Gamma, and then Floor + (1−Floor)·p.
	Gain, Gamma, Floor float32
	Noise              float32 // the deviation of added noise, which is mirrored at zero
	// Border is the width of a frame painted with Ink.
	Border, Ink float32
	// Text is the left, top, right and bottom of a box of letter-like marks in Ink.
	Text [4]float32
	// Graft, above zero, keeps only what lies in the picture's mask, times Graft, and takes the rest from picture Host.
	Graft, Host float32
}

// resolve applies the geometry, and the loss or gain of sharpness, to the part of row y that starts at column x.
// It needs two floats of spare memory for each pixel of a whole row.
func (d *Draw) resolve(v *warped[uint16], dst []float32, x, y int, spare []float32) {
	clear(dst)
	if d.Coarse <= 1 {
		left, top, r := float32(x), float32(y), d.Reach
		v.add(dst, left, 1, top, 1-d.Blur)
		if d.Blur != 0 {
			for _, corner := range [][2]float32{{-r, -r}, {r, -r}, {-r, r}, {r, r}} {
				v.add(dst, left+corner[0], 1, top+corner[1], d.Blur/4)
			}
		}
		return
	}
	points, y0 := spare[:int(float32(x+len(dst))/d.Coarse)+2], float32(int(float32(y)/d.Coarse))*d.Coarse
	down := (float32(y) - y0) / d.Coarse
	clear(points)
	v.add(points, 0, d.Coarse, y0, 1-down)
	v.add(points, 0, d.Coarse, y0+d.Coarse, down)
	for i := range dst {
		along := float32(x+i) / d.Coarse
		k := int(along)
		dst[i] = points[k] + (points[k+1]-points[k])*(along-float32(k))
	}
}

// graft blends row y of the picture into that of its host, wherever the mask covers it.
func (d *Draw) graft(source *warped[uint16], mask *warped[uint8], row []float32, y int, spare []float32) {
	covered, own := spare[:len(row)], spare[len(row):][:len(row)]
	clear(covered)
	mask.add(covered, 0, 1, float32(y), 1./math.MaxUint8)
	first, end := 0, len(row)
	for ; first < end && covered[first] == 0; first++ {
	}
	for ; first < end && covered[end-1] == 0; end-- {
	}
	d.resolve(source, own[first:end], first, y, spare[2*len(row):])
	for x := first; x < end; x++ {
		row[x] += (own[x]*d.Graft - row[x]) * covered[x]
	}
}

// inked reports whether the frame or the text covers a pixel. Letters are three pixels wide, a pixel apart.
func (d *Draw) inked(x, y, w, h int) bool {
	fx, fy := float32(x), float32(y)
	if float32(min(x, y, w-1-x, h-1-y)) < d.Border {
		return true
	}
	return fy >= d.Text[1] && fy < d.Text[3] && fx >= d.Text[0] && fx < d.Text[2] &&
		x%4 != 0 && Hash(^uint32(d.Seed), uint32(y*w+x))&1 == 0
}

// GammaKnots is the number of straight pieces that stand for p^Gamma. They are evenly
// spaced in √p, which keeps the steep start of the curve.
const GammaKnots = 32

// tone applies the bias field, the gain and the curve to a row, which lies at v from −1 to 1.
func (d *Draw) tone(row []float32, v float32, curve *[GammaKnots + 2]float32) {
	gain, perColumn := d.Gain/math.MaxUint16, 2/float32(len(row))
	constant, linear, square := gain*(1+v*(d.Bias[1]+d.Bias[4]*v)), gain*(d.Bias[0]+d.Bias[3]*v), gain*d.Bias[2]
	for x, p := range row {
		u := (float32(x)+0.5)*perColumn - 1
		row[x] = float32(math.Sqrt(float64(clampUnit(p*(constant+u*(linear+square*u)))))) * GammaKnots
	}
	for x, knot := range row {
		k := int(knot)
		row[x] = curve[k] + (curve[k+1]-curve[k])*(knot-float32(k))
	}
}

// usualSide is the widest picture whose spare rows stay on the stack.
const usualSide = 1024

func (d *Draw) paint(im *Images, dst []float32) {
	var curve [GammaKnots + 2]float32
	for i := range curve {
		curve[i] = d.Floor + (1-d.Floor)*float32(math.Pow(float64(i)/GammaKnots, 2*float64(d.Gamma)))
	}
	source, host := view(d, im, im.Pixels, d.Image), view(d, im, im.Pixels, d.Host)
	spare := make([]float32, 0, 4*usualSide)
	spare = append(spare, make([]float32, 4*im.W)...)
	for y := range im.H {
		row := dst[y*im.W:][:im.W]
		if d.Graft > 0 {
			mask := view(d, im, im.Masks, d.Image)
			d.resolve(&host, row, 0, y, spare)
			d.graft(&source, &mask, row, y, spare)
		} else {
			d.resolve(&source, row, 0, y, spare)
		}
		d.tone(row, (2*float32(y)+1)/float32(im.H)-1, &curve)
		for x := 0; d.Noise != 0 && x < len(row); x++ {
			// The difference of two uniform numbers has a variance of 1/6.
			bits := Hash(uint32(d.Seed), uint32(y*im.W+x))
			p := row[x] + d.Noise*(2.4494897/65536)*float32(int32(bits>>16)-int32(bits&0xffff))
			row[x] = clampUnit(math.Float32frombits(math.Float32bits(p) &^ (1 << 31)))
		}
		hasInk := d.Border > 0 || float32(y) >= d.Text[1] && float32(y) < d.Text[3]
		for x := 0; hasInk && x < len(row); x++ {
			if d.inked(x, y, im.W, im.H) {
				row[x] = d.Ink
			}
		}
	}
}

// clampUnit works on the bits, which keep the order of floats above zero, since a branch on a pixel is hard to predict.
func clampUnit(p float32) float32 {
	return math.Float32frombits(uint32(min(max(int32(math.Float32bits(p)), 0), 0x3f800000)))
}
