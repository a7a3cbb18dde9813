package dataset

import "math"

const (
	gridSide   = 128 // the slice is first averaged down to this
	windowSide = 32  // and the head is then averaged down to this
	printSide  = 16  // cosine frequencies kept along each axis
	printSize  = printSide * printSide

	// windowReach is half the window's side, in standard deviations of the head's pixels. A disc reaches 2, so
	// the window lies inside the skull, whose bright ring would make all heads alike.
	windowReach = 1.25
	// From likelyCopy on, two slices are taken for one picture; it takes sureCopy to overrule their IDs or labels.
	// Different patients of the public sets stay below 0.8.
	likelyCopy, sureCopy = 0.88, 0.95
)

// Fingerprint describes a picture so that its resized, recompressed, padded or mirrored copies can be found.
// It is the cosine spectrum of the head, weighted towards fine detail since all heads share their coarse shape.
// The zero value is a blank picture's, and matches nothing.
type Fingerprint [printSize]int8

// basis[k][x] is cos((x+½)θ) with θ = πk/windowSide, by its recurrence in x.
var basis = func() (basis [printSide][windowSide]float64) {
	for k := range basis {
		theta := math.Pi * float64(k) / windowSide
		step := 2 * math.Cos(theta)
		previous := math.Cos(theta / 2)
		current := previous
		for x := range basis[k] {
			basis[k][x] = current
			previous, current = current, step*current-previous
		}
	}
	return basis
}()

// FingerprintOf computes the fingerprint of w×h intensities on any scale.
func FingerprintOf(pixels []float32, w, h int) Fingerprint {
	grid := average(pixels, w, span{0, float64(w)}, span{0, float64(h)}, gridSide)
	across, down, ok := headWindow(grid)
	if !ok {
		return Fingerprint{}
	}
	window := average(grid, gridSide, across, down, windowSide)

	var rows [printSide][windowSide]float64
	for u := range rows {
		for x, cosine := range &basis[u] {
			for y := range windowSide {
				rows[u][y] += float64(window[y*windowSide+x]) * cosine
			}
		}
	}
	var spectrum [printSize]float64
	var energy float64
	for i := range spectrum {
		u, v := i%printSide, i/printSide
		for y, value := range rows[u] {
			spectrum[i] += value * basis[v][y]
		}
		// A scan's spectrum falls about as frequency^1.5, which is undone; then its strongest terms are tamed.
		spectrum[i] = power34(spectrum[i] * power34(float64(u*u+v*v)))
		energy += spectrum[i] * spectrum[i]
	}
	var f Fingerprint
	if energy > 1e-3 {
		for i, value := range spectrum {
			f[i] = int8(max(-127, min(127, math.Round(value*512/math.Sqrt(energy)))))
		}
	}
	return f
}

// power34 raises a number's size to the power of 3/4, and keeps its sign.
func power34(x float64) float64 {
	size := math.Abs(x)
	return math.Copysign(math.Sqrt(size*math.Sqrt(size)), x)
}

// Similarity is the correlation of two fingerprints, as they are or with one mirrored, whichever is higher.
func (f *Fingerprint) Similarity(other *Fingerprint) float64 {
	// Mirroring a picture changes the sign of its odd horizontal frequencies and nothing else.
	var dot [2]int32
	var own, theirs int32
	for i := range f {
		a, b := int32(f[i]), int32(other[i])
		dot[i&1] += a * b
		own += a * a
		theirs += b * b
	}
	if own == 0 || theirs == 0 {
		return 0
	}
	return float64(dot[0]+max(dot[1], -dot[1])) / math.Sqrt(float64(own)*float64(theirs))
}

// span is a stretch of one axis, in pixels.
type span struct{ from, to float64 }

// A cell covers some pixels, from the first on, each by its weight.
type cell struct {
	first   int
	weights []float32
}

// cells cuts the span in n, on an axis of limit pixels.
func (s span) cells(n, limit int) []cell {
	size := (s.to - s.from) / float64(n)
	all, weights := make([]cell, n), make([]float32, 0, limit+2*n)
	for i := range all {
		from := s.from + float64(i)*size
		first, mark := min(max(0, int(math.Floor(from))), limit), len(weights)
		for p := first; float64(p) < from+size && p < limit; p++ {
			weights = append(weights, float32((min(float64(p+1), from+size)-max(float64(p), from))/size))
		}
		all[i] = cell{first, weights[mark:]}
	}
	return all
}

// average resamples a window of a picture w pixels wide to n×n by area. Outside the picture is zero.
func average(pixels []float32, w int, across, down span, n int) []float32 {
	columns, out, line := across.cells(n, w), make([]float32, n*n), make([]float32, w)
	for y, rows := range down.cells(n, len(pixels)/w) {
		blendRows(line, pixels[rows.first*w:], rows.weights)
		for x, column := range columns {
			var sum float32
			for i, value := range line[column.first:][:len(column.weights)] {
				sum += column.weights[i] * value
			}
			out[y*n+x] = sum
		}
	}
	return out
}

// blendRows sets a line to the weighted sum of the first rows. It adds four at a time, in order.
func blendRows(line, rows, weights []float32) {
	clear(line)
	n := len(line)
	for ; len(weights) >= 4; weights, rows = weights[4:], rows[4*n:] {
		a, b, c, d := rows[:n], rows[n:][:n], rows[2*n:][:n], rows[3*n:][:n]
		wa, wb, wc, wd := weights[0], weights[1], weights[2], weights[3]
		for x, sum := range line {
			line[x] = sum + wa*a[x] + wb*b[x] + wc*c[x] + wd*d[x]
		}
	}
	for i, weight := range weights {
		for x, value := range rows[i*n:][:n] {
			line[x] += weight * value
		}
	}
}

// headWindow scales the grid to run from 0 to 1 and finds the head in it from the moments of its bright pixels,
// which, unlike a bounding box, barely move when a copy is blurred or noisy. A flat grid has no head.
func headWindow(grid []float32) (across, down span, ok bool) {
	low, high := grid[0], grid[0]
	for _, value := range grid {
		if value < low {
			low = value
		} else if value > high {
			high = value
		}
	}
	if varies := high-low > 1e-4*max(high, -low); !varies {
		return span{}, span{}, false
	}
	var sum, squares float32
	for i, value := range grid {
		value = (value - low) / (high - low)
		grid[i] = value
		sum += value
		squares += value * value
	}
	typical := squares / sum // of the bright pixels, however much black surrounds them
	var columns, rows [gridSide]float64
	for i, value := range grid {
		if weight := 5*value/typical - 1; weight > 0 {
			weight = min(weight, 1)
			columns[i%gridSide] += float64(weight)
			rows[i/gridSide] += float64(weight)
		}
	}
	return around(columns[:]), around(rows[:]), true
}

// around gives the span within windowReach standard deviations of a profile's mean.
func around(profile []float64) span {
	var mass, first, second float64
	for i, weight := range profile {
		x := float64(i) + 0.5
		mass += weight
		first += weight * x
		second += weight * x * x
	}
	mean := first / mass
	reach := windowReach * math.Sqrt(max(1, second/mass-mean*mean))
	return span{mean - reach, mean + reach}
}
