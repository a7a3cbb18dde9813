package main

import (
	"fmt"
	"slices"
	"strings"
)

// fields are those of a tile, each a word long but the last. They are listed here
// because go_asm.h cannot be had in a package that uses simd.
var fields = []string{"a", "b", "c", "aRow", "aCol", "bRow", "bPanel", "cRow", "cPanel", "depth", "count", "panels", "add"}

func offset(field string) int { return 8 * slices.Index(fields, field) }

const tileType = `// A tile is the job of the innermost loop: in each of some panels of c, count blocks one below the
// other, each as high and as wide as the registers hold. Strides are in bytes.
type tile struct {
%s pointer
%s int
%s bool
}
`

// A shape is a tile's height in rows and width in vectors.
type shape struct{ rows, vectors int }

func (t shape) String() string { return fmt.Sprintf("%dx%d", t.rows, t.vectors) }

// each visits the tile's sums.
func (t shape) each(visit func(row, vector int)) {
	for i := range t.rows * t.vectors {
		visit(i/t.vectors, i%t.vectors)
	}
}

func shapes(rows int) (all []shape) {
	for i := range 2 * rows {
		all = append(all, shape{i/2 + 1, i%2 + 1})
	}
	return all
}

// dispatch writes the function that calls a target's tile of the wanted shape.
func dispatch(s *source, target string, rows int) {
	s.line("const %sRows = %d\n", target, rows)
	s.line("func %sTile(t *tile, rows int, wide bool) {\nswitch rows {", target)
	for r := 1; r <= rows; r++ {
		s.line("case %d:\nif wide {\n%sTile%v(t)\n} else {\n%[2]sTile%[4]v(t)\n}", r, target, shape{r, 2}, shape{r, 1})
	}
	s.line("}\n}")
}

// declare writes the Go side of a target's assembly.
func declare(s *source, target string, rows int) {
	dispatch(s, target, rows)
	for _, t := range shapes(rows) {
		s.line("\n//go:noescape\nfunc %sTile%v(t *tile)", target, t)
	}
}

// portableRows is as high as the compiler goes before it spills sums to memory.
const portableRows = 4

func portableTiles(s *source) {
	s.line("package cpu\n\nimport (\n\"simd\"\n\"unsafe\"\n\n\"sulcus/internal/avx\"\n)\n")
	s.line(tileType, strings.Join(fields[:3], ", "), strings.Join(fields[3:len(fields)-1], ", "), fields[len(fields)-1])
	dispatch(s, "portable", portableRows)
	for _, t := range shapes(portableRows) {
		s.line("\nfunc portableTile%v(t *tile) {", t)
		s.line("aCol, bRow := t.aCol, t.bRow\nfor panel := range t.panels {\nb := unsafe.Add(t.b, panel*t.bPanel)\nfor n := range t.count {")
		t.each(func(r, v int) { s.line("var s%d%d simd.Float32s", r, v) })
		for r := range t.rows {
			s.line("a%d := unsafe.Add(t.a, (%d*n+%[1]d)*t.aRow)", r, t.rows)
		}
		s.line("for i, j, left := 0, 0, t.depth; left > 0; i, j, left = i+aCol, j+bRow, left-1 {")
		for v := range t.vectors {
			s.line("b%d := load(b, j+%d*s00.Len())", v, 4*v)
		}
		t.each(func(r, v int) {
			if v == 0 {
				s.line("x%d := splat(scalar(a%[1]d, i))", r)
			}
			s.line("s%d%d = x%[1]d.MulAdd(b%[2]d, s%[1]d%[2]d)", r, v)
		})
		s.line("}\nc := unsafe.Add(t.c, panel*t.cPanel+%d*n*t.cRow)\nif t.add {", t.rows)
		place := func(r, v int) string { return fmt.Sprintf("c, %d*t.cRow+%d*s00.Len()", r, 4*v) }
		t.each(func(r, v int) { s.line("s%d%d = s%[1]d%[2]d.Add(load(%s))", r, v, place(r, v)) })
		s.line("}")
		t.each(func(r, v int) { s.line("store(%s, s%d%d)", place(r, v), r, v) })
		s.line("}\n}\navx.Leave()\n}")
	}
}
