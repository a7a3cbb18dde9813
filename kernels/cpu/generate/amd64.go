package main

import "fmt"

// avx2Rows leaves four of the sixteen registers for operands.
const avx2Rows = 6

// avx2Tiles keeps the sums in Y0 to Y11, a row of b in Y12 and Y13, and elements of a in Y14 and Y15.
// AX and R13 walk along rows 0 and 3 of a, BX down b, and DX down c; R15 counts panels.
// It prefetches c, and b's next rows, since large weights come from far away.
func avx2Tiles(s *source) {
	s.line("#include \"textflag.h\"")
	for _, t := range shapes(avx2Rows) {
		sum := func(r, v int) string { return fmt.Sprint("Y", 2*r+v) }
		field := func(op, name, register string) { s.op("%s %d(DI), %s", op, offset(name), register) }
		s.line("\nTEXT ·avx2%v(SB), NOSPLIT, $8-8\n\tMOVQ t+0(FP), DI", t)
		for i, name := range []string{"aRow", "aCol", "bRow", "cRow"} {
			field("MOVQ", name, fmt.Sprint("R", 8+i))
		}
		s.op("XORQ R15, R15")
		s.line("panel:")
		field("MOVQ", "a", "SI")
		field("MOVQ", "count", "R12")
		for _, f := range [][2]string{{"b", "BX"}, {"c", "DX"}} {
			field("MOVQ", f[0]+"Panel", f[1])
			s.op("IMULQ R15, %s", f[1])
			field("ADDQ", f[0], f[1])
		}
		s.op("MOVQ BX, top-8(SP)")
		s.line("block:")
		s.op("MOVQ SI, AX\n\tLEAQ (SI)(R8*2), R13\n\tADDQ R8, R13\n\tMOVQ DX, BX")
		for range t.rows {
			s.op("PREFETCHT0 (BX)\n\tADDQ R11, BX")
		}
		s.op("MOVQ top-8(SP), BX")
		field("MOVQ", "depth", "CX")
		t.each(func(r, v int) { s.op("VXORPS %s, %[1]s, %[1]s", sum(r, v)) })
		s.line("\tPCALIGN $32\nstep:\n\tPREFETCHT0 1024(BX)")
		for v := range t.vectors {
			s.op("VMOVUPS %d(BX), Y%d", 32*v, 12+v)
		}
		t.each(func(r, v int) {
			if v == 0 {
				s.op("VBROADCASTSS (%s)%s, Y%d", []string{"AX", "R13"}[r/3], []string{"", "(R8*1)", "(R8*2)"}[r%3], 14+r%2)
			}
			s.op("VFMADD231PS Y%d, Y%d, %s", 12+v, 14+r%2, sum(r, v))
		})
		s.op("ADDQ R9, AX\n\tADDQ R9, R13\n\tADDQ R10, BX\n\tDECQ CX\n\tJNZ step")
		walk := func(register string, visit func(r, v int)) {
			t.each(func(r, v int) {
				visit(r, v)
				if v == t.vectors-1 {
					s.op("ADDQ R11, %s", register)
				}
			})
		}
		s.op("CMPB %d(DI), $0\n\tJEQ put\n\tMOVQ DX, CX", offset("add"))
		walk("CX", func(r, v int) { s.op("VADDPS %d(CX), %s, %[2]s", 32*v, sum(r, v)) })
		s.line("put:")
		walk("DX", func(r, v int) { s.op("VMOVUPS %s, %d(DX)", sum(r, v), 32*v) })
		s.op("IMUL3Q $%d, R8, CX\n\tADDQ CX, SI\n\tDECQ R12\n\tJNZ block", t.rows)
		s.op("INCQ R15\n\tCMPQ R15, %d(DI)\n\tJLT panel\n\tVZEROUPPER\n\tRET", offset("panels"))
	}
}
