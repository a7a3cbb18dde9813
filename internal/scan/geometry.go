package scan

import "math"

// A vector is in DICOM's patient space: towards the left, the back and the head.
type vector [3]float64

// dot rounds each product, so that no processor fuses it into the sum and decides a tie differently.
func (a vector) dot(b vector) float64 {
	return float64(a[0]*b[0]) + float64(a[1]*b[1]) + float64(a[2]*b[2])
}

func (a vector) length() float64 { return math.Sqrt(a.dot(a)) }

func (a vector) cross(b vector) vector {
	term := func(i, j int) float64 { return float64(a[i]*b[j]) - float64(a[j]*b[i]) }
	return vector{term(1, 2), term(2, 0), term(0, 1)}
}

// A side is a direction along one of the patient's axes.
type side uint8

const (
	left side = iota
	right
	posterior
	anterior
	superior
	inferior
)

func (s side) opposite() side { return s ^ 1 }
func (s side) axis() int      { return int(s / 2) }
func (s side) String() string { return "LRPASI"[s : s+1] }

// upright gives, for each plane, the sides to which a slice's rows, its columns and the numbering run.
var upright = [...][3]side{
	UnknownPlane: {left, posterior, superior},
	Axial:        {left, posterior, superior},
	Coronal:      {left, inferior, anterior},
	Sagittal:     {posterior, inferior, left},
}

// nearestSides matches three stored axes to the patient's. An oblique scan keeps its tilt: nothing is interpolated.
// It fails if the axes do not span space.
func nearestSides(axes [3]vector) (sides [3]side, ok bool) {
	lengths := vector{axes[0].length(), axes[1].length(), axes[2].length()}
	if span := math.Abs(axes[0].cross(axes[1]).dot(axes[2])) / (lengths[0] * lengths[1] * lengths[2]); !(span > 1e-3) {
		return sides, false
	}
	best := 0.0
	for _, match := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		var candidate [3]side
		agreement := 0.0
		for stored, patient := range match {
			cosine := axes[stored][patient] / lengths[stored]
			agreement += math.Abs(cosine)
			if candidate[stored] = side(2 * patient); cosine < 0 {
				candidate[stored]++
			}
		}
		if agreement > best {
			best, sides = agreement, candidate
		}
	}
	return sides, true
}

// A grid is the shape of a stack of voxels, along its stored axes, the first of which varies fastest.
type grid struct {
	size    [3]int
	spacing vector // positive; only its proportions count unless measured
	sides   [3]side
	// oriented and measured say whether sides and spacing come from the file or are assumed.
	oriented, measured bool
}

// storedAxis returns the stored axis that runs towards or away from a side.
func (g grid) storedAxis(towards side) (axis int, reversed bool) {
	for g.sides[axis].axis() != towards.axis() {
		axis++
	}
	return axis, g.sides[axis] != towards
}

// planeAcross returns the plane whose slices follow each other along a stored axis.
func (g grid) planeAcross(axis int) Plane {
	return [...]Plane{Sagittal, Coronal, Axial}[g.sides[axis].axis()]
}

// locate returns the stored axis that a plane's slices follow, and a slice's place on it.
func (g grid) locate(plane Plane, index int) (axis, place int) {
	axis, reversed := g.storedAxis(upright[plane][2])
	if reversed {
		return axis, g.size[axis] - 1 - index
	}
	return axis, index
}

// cut takes the upright slice at a place along a plane's axis.
func (g grid) cut(voxels samples, plane Plane, place int) *Slice {
	sides := upright[plane]
	x, mirror := g.storedAxis(sides[0])
	y, flip := g.storedAxis(sides[1])
	strides := [3]int{1, g.size[0], g.size[0] * g.size[1]}
	v := view{width: g.size[x], height: g.size[y], origin: place * strides[3-x-y], stepX: strides[x], stepY: strides[y]}
	if mirror {
		v = v.mirrored()
	}
	if flip {
		v = v.upsideDown()
	}
	slice := voxels.cut(v)
	slice.stretch(g.squareSize(x, y))
	if g.measured {
		slice.Spacing = min(g.spacing[x], g.spacing[y])
	}
	if g.oriented {
		slice.Plane = plane
		slice.Edges = Edges{sides[0].opposite().String(), sides[0].String(), sides[1].opposite().String(), sides[1].String()}
	}
	return slice
}

// squareSize returns the size of a slice along two stored axes once its pixels are square. The coarser axis is
// stretched, so nothing is lost.
func (g grid) squareSize(x, y int) (width, height int) {
	finest := min(g.spacing[x], g.spacing[y])
	stretched := func(axis int) int {
		return int(min(math.Round(float64(g.size[axis])*(g.spacing[axis]/finest)), 2*MaxPixels))
	}
	return stretched(x), stretched(y)
}

// checkCut applies the limits to the slices that follow a stored axis.
func (g grid) checkCut(axis int) error {
	if g.size[axis] > MaxSlices {
		return tooLarge(int64(g.size[axis]), "slices", MaxSlices)
	}
	width, height := g.squareSize((axis+1)%3, (axis+2)%3)
	return checkPixels(int64(width), int64(height))
}

// stretch enlarges one side of a slice by linear interpolation between pixel centres.
func (s *Slice) stretch(width, height int) {
	if width == s.Width && height == s.Height {
		return
	}
	pix := pixelPool.Get(width * height)
	if width == s.Width {
		for y, tap := range taps(s.Height, height) {
			row, above, below := pix[y*width:][:width], s.Pix[tap.before*width:][:width], s.Pix[tap.after*width:][:width]
			for x := range row {
				row[x] = tap.mix(above[x], below[x])
			}
		}
	} else {
		columns := taps(s.Width, width)
		for y := range height {
			row, source := pix[y*width:][:width], s.Pix[y*s.Width:][:s.Width]
			for x, tap := range columns {
				row[x] = tap.mix(source[tap.before], source[tap.after])
			}
		}
	}
	s.Recycle()
	s.Width, s.Height, s.Pix = width, height, pix
}

type tap struct {
	before, after int
	weight        float64
}

// mix works in float64, where the difference of two float32 values cannot overflow.
func (t tap) mix(before, after float32) float32 {
	return float32(float64(before) + float64(t.weight*(float64(after)-float64(before))))
}

func taps(from, to int) []tap {
	all := make([]tap, to)
	for i := range all {
		centre := max(float64((2*i+1)*from-to)/float64(2*to), 0)
		before := int(centre)
		all[i] = tap{before, min(before+1, from-1), centre - float64(before)}
	}
	return all
}
