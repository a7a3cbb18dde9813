package main

import (
	"fmt"
	"log"
	"slices"
)

// The compiler fetches each line's address again for every vector, and spills. These loops take half the instructions.

// An avx2Loop writes one loop. DI and SI hold out and in; AX, BX and CX are the byte offsets in
// a line of in, in a line of out and within the run; R8 is that of the run in a line of in.
type avx2Loop struct {
	*source
	numbers []float32 // of all loops, each a whole vector in memory
	lastUse map[int]int
	holders [16]int           // the step whose value a register has, or one of the marks below
	homes   map[string]string // the registers of the lines that have one
}

const vacant, temporary = -1, -2

var (
	spareRegisters = []string{"R11", "R12", "R13", "R14", "R15"}
	avx2Names      = map[string]string{"Add": "VADDPS", "Sub": "VSUBPS", "Mul": "VMULPS", "Div": "VDIVPS", "larger": "VMAXPS", "smaller": "VMINPS"}
)

func lineIn(lines string, line int) string { return fmt.Sprintf("%d(%s)", 8+8*line, lines) }

// address gives a place in a line. It is good until the next call.
func (a *avx2Loop) address(lines string, line int, offset string) string {
	base, ok := a.homes[lineIn(lines, line)]
	if !ok {
		base = "DX"
		a.op("MOVQ %s, DX", lineIn(lines, line))
	}
	return fmt.Sprintf("(%s)(%s*1)", base, offset)
}

func (a *avx2Loop) take() int {
	r := slices.Index(a.holders[:], vacant)
	if r < 0 {
		log.Fatal("a loop needs too many AVX2 registers")
	}
	a.holders[r] = temporary
	return r
}

func y(register int) string { return fmt.Sprint("Y", register) }

func (a *avx2Loop) release(registers ...int) {
	for _, r := range registers {
		if r >= 0 && a.holders[r] == temporary {
			a.holders[r] = vacant
		}
	}
}

// operand leaves an expression in memory if it lies there, and then gives no register.
func (a *avx2Loop) operand(e *expr) (text string, register int) {
	switch e.op {
	case opNumber:
		return fmt.Sprintf("·avx2Numbers+%d(SB)", 32*slices.Index(a.numbers, e.number)), -1
	case opIn:
		return a.address("SI", e.n, "AX"), -1
	case opOut:
		return a.address("DI", e.n, "BX"), -1
	case opChannel:
		return a.address("SI", e.n, "CX"), -1
	}
	r := a.evaluate(e)
	return y(r), r
}

func (a *avx2Loop) evaluate(e *expr) (result int) {
	switch e.op {
	case opValue:
		return slices.Index(a.holders[:], e.n)
	case opScalar:
		result = a.take()
		a.op("VBROADCASTSS %d%s, %s", 4*e.at, a.address("SI", e.n, "R8"), y(result))
	case opNumber, opIn, opOut, opChannel:
		result = a.take()
		from, _ := a.operand(e)
		a.op("VMOVUPS %s, %s", from, y(result))
	case opPower:
		bits := a.evaluate(e.args[0])
		a.release(bits)
		result = a.take()
		a.op("VPSLLD $23, %s, %s", y(bits), y(result))
	case "MulAdd":
		if result = a.evaluate(e.args[2]); a.holders[result] != temporary {
			shared := result
			result = a.take()
			a.op("VMOVAPS %s, %s", y(shared), y(result))
		}
		first := a.evaluate(e.args[0])
		text, second := a.operand(e.args[1])
		a.op("VFMADD231PS %s, %s, %s", text, y(first), y(result))
		a.release(first, second)
	default:
		name, left, right := avx2Names[e.op], e.args[0], e.args[1]
		if e.op == "larger" || e.op == "smaller" { // the instruction gives its second operand unless the first beats it
			left, right = right, left
		}
		first := a.evaluate(left)
		text, second := a.operand(right)
		a.release(first, second)
		result = a.take()
		a.op("%s %s, %s, %s", name, text, y(first), y(result))
	}
	return result
}

func (a *avx2Loop) write(l *loop) {
	a.lastUse, a.homes = l.lastUses(), map[string]string{}
	for r := range a.holders {
		a.holders[r] = vacant
	}
	a.line("\nTEXT ·%s(SB), NOSPLIT, $0-32", l.nameIn("avx2"))
	a.op("MOVQ out+0(FP), DI\n\tMOVQ in+8(FP), SI\n\tMOVQ runs+16(FP), R10\n\tXORQ R8, R8\n\tXORQ R9, R9")
	for _, s := range l.steps {
		s.walk(func(e *expr) {
			if line := lineIn("SI", e.n); (e.op == opIn || e.op == opScalar) && a.homes[line] == "" && len(a.homes) < len(spareRegisters) {
				a.homes[line] = spareRegisters[len(a.homes)]
				a.op("MOVQ %s, %s", line, a.homes[line])
			}
		})
	}
	a.op("SHLQ $2, floats+24(FP)\n\tJEQ done\n\tTESTQ R10, R10\n\tJEQ done")
	a.line("run:\n\tMOVQ R8, AX\n\tMOVQ R9, BX\n\tXORQ CX, CX\n\tPCALIGN $16\nvector:")
	for n, s := range l.steps {
		r := a.evaluate(s.expr)
		if s.line == kept {
			a.holders[r] = n
		} else {
			a.op("VMOVUPS %s, %s", y(r), a.address("DI", s.line, "BX"))
		}
		for r, value := range a.holders {
			if value == temporary || value >= 0 && a.lastUse[value] <= n {
				a.holders[r] = vacant
			}
		}
	}
	a.op("ADDQ $32, AX\n\tADDQ $32, BX\n\tADDQ $32, CX\n\tCMPQ CX, floats+24(FP)\n\tJLT vector")
	a.op("MOVQ (SI), DX\n\tLEAQ (R8)(DX*4), R8\n\tMOVQ (DI), DX\n\tLEAQ (R9)(DX*4), R9\n\tDECQ R10\n\tJNZ run")
	a.line("done:\n\tVZEROUPPER\n\tRET")
}

func avx2Assembly(loops []*loop) func(*source) {
	return func(s *source) {
		avx2Tiles(s)
		writer := avx2Loop{source: s, numbers: numbersOf(loops...)}
		for _, l := range loops {
			writer.write(l)
		}
	}
}

func avx2Declarations(loops []*loop) func(*source) {
	return func(s *source) {
		declare(s, "avx2", avx2Rows)
		s.line("\nvar avx2Numbers = [...][8]float32{")
		for _, x := range numbersOf(loops...) {
			s.line("{%v, %[1]v, %[1]v, %[1]v, %[1]v, %[1]v, %[1]v, %[1]v},", x)
		}
		s.line("}")
		for _, l := range loops {
			s.line("\n//go:noescape\nfunc %s%s\n", l.nameIn("avx2"), loopParameters)
			s.line("func %s%s {\nif nativeLoops() {\n%s\n} else {\n%s\n}\n}", l.name, loopParameters, l.callIn("avx2"), l.callIn("portable"))
		}
	}
}
