package abstain

import (
	"math"
	"math/rand/v2"

	"sulcus/model"
)

// Decoy draws a square picture that is no scan. Fields of overlapping shapes and
// fractal noise have the statistics of photographs; a scan cut up or wrung out has those of other anatomy.
func Decoy(scan model.Picture, side int, random *rand.Rand) model.Picture {
	d := decoy{random}
	kinds := []func() field{
		d.leaves, d.leaves, d.leaves, d.leaves, d.clouds, d.clouds, d.writing, d.stripes, d.static,
		func() field { return d.patchwork(scan) }, func() field { return d.wrung(scan) }, func() field { return d.closeUp(scan) },
	}
	f := kinds[random.IntN(len(kinds))]()
	if random.IntN(2) == 0 {
		f = d.lit(f)
	}
	switch random.IntN(5) {
	case 0:
		f = d.onBlack(f)
	case 1, 2:
		f = d.cutOut(f)
	}
	grain, gamma := d.between(0, 0.04)*float64(random.IntN(2)), math.Exp(d.between(-0.5, 0.9))
	out := model.Picture{Width: side, Height: side, Pix: make([]float32, side*side)}
	for i := range out.Pix {
		x, y := (float64(i%out.Width)+0.5)/float64(out.Width), (float64(i/out.Width)+0.5)/float64(out.Height)
		out.Pix[i] = float32(math.Pow(math.Abs(f(x, y)), gamma) + grain*random.Float64())
	}
	return out
}

// A field gives a level at each point of the unit square.
type field func(x, y float64) float64

type decoy struct{ *rand.Rand }

func (d decoy) between(low, high float64) float64 { return low + (high-low)*d.Float64() }

// lookUp interpolates a picture, which repeats beyond the unit square.
func lookUp(p model.Picture) field {
	return func(x, y float64) float64 {
		x, y = (x+8)*float64(p.Width)-0.5, (y+8)*float64(p.Height)-0.5
		column, row := int(x), int(y)
		along := func(row int) float64 {
			line := p.Pix[row%p.Height*p.Width:]
			left, right := float64(line[column%p.Width]), float64(line[(column+1)%p.Width])
			return left + (right-left)*(x-float64(column))
		}
		top := along(row)
		return top + (along(row+1)-top)*(y-float64(row))
	}
}

// noise varies smoothly over cells, of which there are some along each side.
func (d decoy) noise(across, down int) field {
	p := model.Picture{Width: across, Height: down, Pix: make([]float32, across*down)}
	for i := range p.Pix {
		p.Pix[i] = d.Float32()
	}
	return lookUp(p)
}

func (d decoy) clouds() field {
	var octaves []field
	var weights []float64
	total, fade := 0.0, d.between(0.35, 1.3)
	for cells := 2 + d.IntN(6); cells < 200; cells *= 3 {
		weight := math.Pow(fade, 1.5*float64(len(octaves)))
		octaves, weights, total = append(octaves, d.noise(cells, cells)), append(weights, weight), total+weight
	}
	contrast := d.between(1, 4)
	return func(x, y float64) (level float64) {
		for i, octave := range octaves {
			level += weights[i] * octave(x, y)
		}
		return min(0.5+contrast*(level/total-0.5), 1)
	}
}

// leaves drops shaded ovals and boxes of all sizes on one another.
func (d decoy) leaves() field {
	side := int(math.Exp(d.between(2.3, 5)))
	canvas := model.Picture{Width: side, Height: side, Pix: make([]float32, side*side)}
	tilt := d.between(0, 1) * float64(d.IntN(2)) // most made things stand upright
	for n := range 3 + int(math.Exp(d.between(1, 6.5))) {
		x0, y0, size := d.Float64(), d.Float64(), d.between(0.1, 0.7)/math.Sqrt(float64(n)+0.01)
		long, box := math.Exp(d.between(0, 2)), d.IntN(2) == 0
		sin, cos := math.Sincos(math.Pi * (float64(d.IntN(2))/2 + tilt*d.Float64()))
		level, shade := d.Float64(), d.between(-0.25, 0.25)
		span := func(centre float64) (int, int) {
			return int(max(centre-1.5*size, 0) * float64(side)), int(min(centre+1.5*size, 1) * float64(side))
		}
		left, right := span(x0)
		for row, end := span(y0); row < end; row++ {
			for column := left; column < right; column++ {
				dx, dy := (float64(column)/float64(side)-x0)/size, (float64(row)/float64(side)-y0)/size
				if u, v := dx*cos+dy*sin, (dy*cos-dx*sin)*long; u*u+v*v < 1 || box && u*u < 1 && v*v < 1 {
					canvas.Pix[row*side+column] = float32(level + shade*(u+v))
				}
			}
		}
	}
	shapes, cells, amount := lookUp(canvas), 8+d.IntN(120), d.between(0, 0.4)
	texture := d.noise(cells, cells)
	return func(x, y float64) float64 { return shapes(x, y) * (1 - amount*texture(x, y)) }
}

func (d decoy) writing() field {
	lines, paper, margin := 5+d.IntN(25), float64(d.IntN(2)), d.between(0, 0.25)
	strokes, words := d.noise(6*lines, 4*lines), d.noise(lines, lines)
	return func(x, y float64) float64 {
		if min(x, y, 1-x, 1-y) < margin || math.Mod(y*float64(lines), 1) < 0.35 || words(x, y) < 0.3 || strokes(x, y) < 0.5 {
			return paper
		}
		return 1 - paper
	}
}

func (d decoy) stripes() field {
	across, down, sharpness := math.Exp(d.between(0, 4.5)), math.Exp(d.between(-2, 4.5)), math.Exp(d.between(0, 3))
	return func(x, y float64) float64 { return 0.5 + 0.5*math.Tanh(sharpness*math.Cos(across*x)*math.Cos(down*y)) }
}

// static is white noise, or with a high power a few specks.
func (d decoy) static() field {
	cells, power := 30+d.IntN(200), math.Exp(d.between(0, 4)*float64(d.IntN(2)))
	noise := d.noise(cells, cells)
	return func(x, y float64) float64 { return math.Pow(noise(x, y), power) }
}

func (d decoy) patchwork(scan model.Picture) field {
	tiles, source := 2+d.IntN(5), lookUp(scan)
	shifts := make([][2]float64, tiles*tiles)
	for i := range shifts {
		shifts[i] = [2]float64{d.Float64(), d.Float64()}
	}
	return func(x, y float64) float64 {
		shift := shifts[int(y*float64(tiles))*tiles+int(x*float64(tiles))]
		return source(x+shift[0], y+shift[1])
	}
}

func (d decoy) wrung(scan model.Picture) field {
	source, cells, reach := lookUp(scan), 3+d.IntN(3), d.between(0.8, 1.5)
	dx, dy := d.noise(cells, cells), d.noise(cells, cells)
	return func(x, y float64) float64 { return source(x+reach*(dx(x, y)-0.5), y+reach*(dy(x, y)-0.5)) }
}

func (d decoy) closeUp(scan model.Picture) field {
	source, side := lookUp(scan), d.between(0.12, 0.3)
	left, top := d.between(0.15, 0.85-side), d.between(0.15, 0.85-side)
	return func(x, y float64) float64 { return source(left+side*x, top+side*y) }
}

// lit shades a field as uneven light and a lens do, and sometimes adds a bright subject.
func (d decoy) lit(f field) field {
	light, vignette, haze := d.noise(3, 3), d.between(0, 3)*float64(d.IntN(2)), d.between(0, 0.6)
	x0, y0, size, subject := d.between(0.25, 0.75), d.between(0.25, 0.75), d.between(0.05, 0.3), d.between(0, 1.5)*float64(d.IntN(2))
	return func(x, y float64) float64 {
		away := (x-x0)*(x-x0) + (y-y0)*(y-y0)
		return (f(x, y) + haze) * (0.3 + light(x, y) + subject*min(max(4-4*away/(size*size), 0), 1)) * max(1-vignette*away, 0.05) / 2
	}
}

// onBlack cuts a field to a rough oval, sometimes with a rim, so that a head's outline alone does not pass for a scan.
func (d decoy) onBlack(f field) field {
	across, down, rough, edge := d.between(0.3, 0.5), d.between(0.3, 0.5), d.between(0, 0.8)*float64(d.IntN(2)), d.noise(5, 5)
	rim := d.between(0.08, 0.25) * float64(d.IntN(3)/2)
	return func(x, y float64) float64 {
		u, v := (x-0.5)/across, (y-0.5)/down
		depth, level := 1-u*u-v*v+rough*(edge(x, y)-0.5), 1.0
		if depth >= rim {
			level = f(x, y)
		}
		return level * min(max(16*depth, 0), 1)
	}
}

// cutOut keeps a field inside the outline of a thing, made of a body and its limbs, which shows plainly against the black.
func (d decoy) cutOut(f field) field {
	type limb struct{ x, y, sin, cos, length, width, square, level float64 }
	var limbs []limb
	upright, lift, shade := d.IntN(2) == 0, d.between(0, 0.5), d.between(0, 0.8)
	for n := range 1 + d.IntN(3)*d.IntN(5) {
		l := limb{x: 0.5, y: 0.5, length: d.between(0.25, 0.5), square: float64(d.IntN(3) / 2), level: d.between(0.4, 1)}
		if n > 0 {
			from := limbs[d.IntN(n)]
			along := d.between(-1, 1) * from.length
			l.x, l.y, l.length = from.x+along*from.cos, from.y+along*from.sin, d.between(0.04, 0.3)
		}
		l.width = l.length * math.Exp(-d.between(0, 1)*d.between(0, 3.5))
		if l.sin, l.cos = math.Sincos(math.Pi * d.Float64()); upright && n < 2 {
			l.sin, l.cos = math.Round(l.sin*l.sin), 1-math.Round(l.sin*l.sin)
		}
		limbs = append(limbs, l)
	}
	cells := 4 + d.IntN(30)
	edge, rough := d.noise(cells, cells), d.between(0, 1.5)*float64(d.IntN(2))
	return func(x, y float64) float64 {
		for _, l := range limbs {
			u, v := ((x-l.x)*l.cos+(y-l.y)*l.sin)/l.length, ((y-l.y)*l.cos-(x-l.x)*l.sin)/l.width
			if away := u*u + v*v - l.square*min(u*u, v*v); away < 2 && away < 1+rough*(edge(x, y)-0.5) {
				return (f(x, y) + lift) * l.level * (1 - shade*min(away, 1))
			}
		}
		return 0
	}
}
