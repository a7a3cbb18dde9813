package main

import (
	"fmt"
	"strings"
)

// An x86 is a family of vector instructions. The families differ only in their registers.
type x86 struct {
	name, letter     string
	bytes, registers int
	rows             int // of the tallest tile, which leaves four registers or more for operands
}

var families = []x86{{"avx2", "Y", 32, 16, 6}, {"avx512", "Z", 64, 32, 12}}

func (f x86) register(n int) string { return fmt.Sprint(f.letter, n) }

// walkers each go along three rows of a. The last holds c's stride between blocks.
var walkers = []string{"AX", "R13", "R14", "R11"}

// tile keeps the sums in the first registers, then a row of b, and then elements of a.
// BX walks down b, and DX down c; R15 counts panels.
// It prefetches c, and b's next rows, since large weights come from far away.
func (f x86) tile(s *source, t shape) {
	sum := func(r, v int) string { return f.register(2*r + v) }
	ofB := func(v int) string { return f.register(2*f.rows + v) }
	ofA := func(r int) string { return f.register(2*f.rows + 2 + r%2) }
	field := func(op, name, register string) { s.op("%s %d(DI), %s", op, offset(name), register) }
	walkers := walkers[:(t.rows+2)/3]

	s.line("\nTEXT ·%sTile%v(SB), NOSPLIT, $8-8\n\tMOVQ t+0(FP), DI", f.name, t)
	for i, name := range []string{"aRow", "aCol", "bRow", "cRow"} {
		field("MOVQ", name, fmt.Sprint("R", 8+i))
	}
	s.op("XORQ R15, R15")
	s.line("panel:")
	field("MOVQ", "a", "SI")
	field("MOVQ", "count", "R12")
	for _, start := range [][2]string{{"b", "BX"}, {"c", "DX"}} {
		field("MOVQ", start[0]+"Panel", start[1])
		s.op("IMULQ R15, %s", start[1])
		field("ADDQ", start[0], start[1])
	}
	s.op("MOVQ BX, top-8(SP)")
	s.line("block:")
	s.op("MOVQ DX, BX")
	for range t.rows {
		for line := 0; line < t.vectors*f.bytes; line += 64 {
			s.op("PREFETCHT0 %d(BX)", line)
		}
		s.op("ADDQ R11, BX")
	}
	s.op("MOVQ SI, AX")
	for i, walker := range walkers[1:] {
		s.op("LEAQ (%s)(R8*2), %s\n\tADDQ R8, %[2]s", walkers[i], walker)
	}
	s.op("MOVQ top-8(SP), BX")
	field("MOVQ", "depth", "CX")
	t.each(func(r, v int) { s.op("VXORPS %s, %[1]s, %[1]s", sum(r, v)) })
	s.line("\tPCALIGN $32\nstep:")
	for v := range t.vectors {
		if v*f.bytes%64 == 0 {
			s.op("PREFETCHT0 %d(BX)", (32+v)*f.bytes)
		}
		s.op("VMOVUPS %d(BX), %s", f.bytes*v, ofB(v))
	}
	t.each(func(r, v int) {
		if v == 0 {
			s.op("VBROADCASTSS (%s)%s, %s", walkers[r/3], []string{"", "(R8*1)", "(R8*2)"}[r%3], ofA(r))
		}
		s.op("VFMADD231PS %s, %s, %s", ofB(v), ofA(r), sum(r, v))
	})
	for _, walker := range walkers {
		s.op("ADDQ R9, %s", walker)
	}
	s.op("ADDQ R10, BX\n\tDECQ CX\n\tJNZ step")
	field("MOVQ", "cRow", "R11")
	walk := func(register string, visit func(r, v int)) {
		t.each(func(r, v int) {
			visit(r, v)
			if v == t.vectors-1 {
				s.op("ADDQ R11, %s", register)
			}
		})
	}
	s.op("CMPB %d(DI), $0\n\tJEQ put\n\tMOVQ DX, CX", offset("add"))
	walk("CX", func(r, v int) { s.op("VADDPS %d(CX), %s, %[2]s", f.bytes*v, sum(r, v)) })
	s.line("put:")
	walk("DX", func(r, v int) { s.op("VMOVUPS %s, %d(DX)", sum(r, v), f.bytes*v) })
	s.op("IMUL3Q $%d, R8, CX\n\tADDQ CX, SI\n\tDECQ R12\n\tJNZ block", t.rows)
	s.op("INCQ R15\n\tCMPQ R15, %d(DI)\n\tJLT panel\n\tVZEROUPPER\n\tRET", offset("panels"))
}

func x86Assembly(loops []*loop) func(*source) {
	return func(s *source) {
		s.line("#include \"textflag.h\"")
		for _, f := range families {
			for _, t := range shapes(f.rows) {
				f.tile(s, t)
			}
			writer := x86Loop{source: s, x86: f, numbers: numbersOf(loops...)}
			for _, l := range loops {
				writer.write(l)
			}
		}
	}
}

func x86Declarations(loops []*loop) func(*source) {
	return func(s *source) {
		s.line("package cpu\n")
		for _, f := range families {
			declare(s, f.name, f.rows)
		}
		s.line("\nvar x86Numbers = [...][%d]float32{", widest/4)
		for _, x := range numbersOf(loops...) {
			s.line("{%s},", strings.Repeat(fmt.Sprint(x, ","), widest/4))
		}
		s.line("}")
		for _, l := range loops {
			for _, f := range families {
				s.line("\n//go:noescape\nfunc %s%s", l.nameIn(f.name), loopParameters)
			}
			s.line("\nfunc %s%s {\nswitch {\ncase !nativeLoops():\n%s", l.name, loopParameters, l.callIn("portable"))
			for _, f := range families {
				s.line("case lanes == %d:\n%s", f.bytes/4, l.callIn(f.name))
			}
			s.line("}\n}")
		}
	}
}
