//go:build goexperiment.simd

package cpu

import "unsafe"

// A matrix is the left side of a product. Its elements are read one at a time, so any strides will do.
type matrix struct {
	data     []float32
	row, col int
}

func (m matrix) transposed() matrix { return matrix{m.data, m.col, m.row} }

func (m matrix) from(row, col int) matrix { return matrix{m.data[row*m.row+col*m.col:], m.row, m.col} }

// panels are the right side or the result of a product: columns in groups as wide as a tile.
type panels struct {
	data       []float32
	row, panel int
}

// panelWidth is the number of columns in a panel.
func panelWidth() int { return 2 * tiles.lanes }

// padded rounds a number of columns or channels up to whole vectors.
func padded(n int) int { return roundUp(n, max(lanes, tiles.lanes)) }

// rowMajor views an ordinary matrix as panels.
func rowMajor(data []float32, columns int) panels { return panels{data, columns, panelWidth()} }

// packed views memory as panels that each lie in one piece, which caches and prefetchers favour.
func packed(data []float32, rows int) panels { return panels{data, panelWidth(), rows * panelWidth()} }

func packedSize(rows, columns int) int { return rows * roundUp(columns, panelWidth()) }

// from skips some rows and whole panels.
func (p panels) from(row, panel int) panels {
	return panels{p.data[row*p.row+panel*p.panel:], p.row, p.panel}
}

// pack copies rows×columns of src to packed panels, and fills the last panel with zeros.
func pack(dst panels, src matrix, rows, columns int) {
	width := panelWidth()
	for col, panel := 0, 0; col < columns; col, panel = col+width, panel+1 {
		to, from, n := dst.from(0, panel).data, src.from(0, col).data, min(width, columns-col)
		if n < width {
			clear(to[:rows*width])
		}
		if src.col == 1 {
			copyRows(to, width, from, src.row, rows, n)
		} else {
			transpose(to, width, from, src.col, rows, n)
		}
	}
}

// unpack copies rows×columns of src to an ordinary matrix with the given row stride.
func unpack(dst []float32, stride int, src panels, rows, columns int) {
	width := panelWidth()
	for col, panel := 0, 0; col < columns; col, panel = col+width, panel+1 {
		copyRows(dst[col:], stride, src.from(0, panel).data, src.row, rows, min(width, columns-col))
	}
}

func copyRows(dst []float32, dstRow int, src []float32, srcRow, rows, columns int) {
	if columns&(lanes-1) == 0 {
		out, in := linesOf(dstRow, dst[:(rows-1)*dstRow+columns]), linesOf(srcRow, src[:(rows-1)*srcRow+columns])
		move(&out, &in, rows, columns)
		return
	}
	for i := range rows {
		copy(dst[i*dstRow:][:columns], src[i*srcRow:])
	}
}

// transpose sets element (i, j) of dst to element (j, i) of src, for dst's rows and columns.
func transpose(dst []float32, dstRow int, src []float32, srcRow, rows, columns int) {
	j := 0
	for ; j+4 <= columns; j += 4 {
		a, b, c, d := src[j*srcRow:][:rows], src[(j+1)*srcRow:][:rows], src[(j+2)*srcRow:][:rows], src[(j+3)*srcRow:][:rows]
		to := start(dst[j : (rows-1)*dstRow+j+4])
		for i := range a {
			four := (*[4]float32)(unsafe.Add(to, 4*i*dstRow))
			four[0], four[1], four[2], four[3] = a[i], b[i], c[i], d[i]
		}
	}
	for ; j < columns; j++ {
		for i, v := range src[j*srcRow:][:rows] {
			dst[i*dstRow+j] = v
		}
	}
}

// A product is c = a·b, or c += a·b, where a is rows×depth and b is depth×columns.
// Columns come in whole vectors.
type product struct {
	c                    panels
	a                    matrix
	b                    panels
	rows, columns, depth int
	add                  bool
}

// A piece of a panel of b, at most this deep and with this many floats, stays in
// the first cache while this many rows of a come from the second.
const (
	blockDepth = 256
	blockPanel = 4096
	blockRows  = 144
)

// A tileSet is the innermost loop for one target, in every height up to rows, and one or two vectors wide.
type tileSet struct {
	lanes, rows int
	native      bool // in assembly
}

var tiles = bestTiles()

func portableTiles() tileSet { return tileSet{lanes: lanes, rows: portableRows} }

func (p *product) run() { p.runPlanes(1, 0, 0, 0) }

// runPlanes computes n products of the same shape, whose c, a and b are each some floats on from the last.
func (p *product) runPlanes(n, cNext, aNext, bNext int) {
	width := panelWidth()
	whole, last := p.columns/width, (p.columns-1)/width
	_ = p.a.data[(n-1)*aNext+(p.rows-1)*p.a.row+(p.depth-1)*p.a.col]
	_ = p.b.data[(n-1)*bNext+(p.depth-1)*p.b.row+last*(p.b.panel-width)+p.columns-1]
	_ = p.c.data[(n-1)*cNext+(p.rows-1)*p.c.row+last*(p.c.panel-width)+p.columns-1]
	t := tile{aRow: 4 * p.a.row, aCol: 4 * p.a.col, bRow: 4 * p.b.row, bPanel: 4 * p.b.panel, cRow: 4 * p.c.row, cPanel: 4 * p.c.panel}
	deep, high := evenly(p.depth, min(blockDepth, blockPanel/width)), p.rows
	if last > 0 && high > blockRows {
		high = blockRows
	}
	usual := stackOf(high)
	for plane := range n {
		for k := 0; k < p.depth; k += deep {
			t.depth, t.add = min(deep, p.depth-k), p.add || k > 0
			for i := 0; i < p.rows; i += high {
				s := usual
				if p.rows-i < high {
					s = stackOf(p.rows - i)
				}
				for panel := 0; panel <= last; panel += t.panels {
					// Tiles of two heights take a panel at a time, unless all of b stays in the cache.
					if t.panels = 1; panel == 0 && (s.taller == 0 || deep*p.columns <= blockPanel) {
						t.panels = max(whole, 1)
					}
					t.a = unsafe.Add(start(p.a.data), 4*plane*aNext+i*t.aRow+k*t.aCol)
					t.b = unsafe.Add(start(p.b.data), 4*plane*bNext+k*t.bRow+panel*t.bPanel)
					t.c = unsafe.Add(start(p.c.data), 4*plane*cNext+i*t.cRow+panel*t.cPanel)
					t.count = s.count
					t.run(s.height, panel < whole)
					if below := s.count * s.height; s.taller > 0 {
						t.a, t.c, t.count = unsafe.Add(t.a, below*t.aRow), unsafe.Add(t.c, below*t.cRow), s.taller
						t.run(s.height+1, panel < whole)
					}
				}
			}
		}
	}
}

// A stack covers some rows with count tiles of one height, and then some that are a row taller.
// Tiles of nearly equal height hide the latency of their sums better than one low tile would.
type stack struct{ count, height, taller int }

func stackOf(rows int) stack {
	n := divideUp(rows, tiles.rows)
	return stack{n - rows%n, rows / n, rows % n}
}

// evenly is the size of the fewest equal pieces of n that are no larger than most.
func evenly(n, most int) int {
	if n <= most {
		return n
	}
	return divideUp(n, divideUp(n, most))
}

// runShare computes a task's share of the product, cut along its longer side.
func (p product) runShare(t task) {
	width := panelWidth()
	switch {
	case t.parts == 1:
	case p.rows > p.columns:
		lo, hi := t.share(p.rows)
		if lo == hi {
			return
		}
		p.a, p.c, p.rows = p.a.from(lo, 0), p.c.from(lo, 0), hi-lo
	default:
		lo, hi := t.share(divideUp(p.columns, width))
		if lo == hi {
			return
		}
		p.b, p.c, p.columns = p.b.from(0, lo), p.c.from(0, lo), min(hi*width, p.columns)-lo*width
	}
	p.run()
}
