package main

import (
	"fmt"
	"log"
	"slices"
)

// The compiler fetches each line's address again for every vector, and spills. These loops take half the instructions.

// An x86Loop writes one loop. DI and SI hold out and in; AX, BX and CX are the byte offsets in
// a line of in, in a line of out and within the run; R8 is that of the run in a line of in.
type x86Loop struct {
	*source
	x86
	numbers []float32 // of all loops, each a whole vector in memory
	lastUse map[int]int
	holders []int             // the step whose value a register has, or one of the marks below
	homes   map[string]string // the registers of the lines that have one
}

const vacant, temporary = -1, -2

// widest is the bytes in the widest vector.
const widest = 64

var (
	spareRegisters = []string{"R11", "R12", "R13", "R14", "R15"}
	x86Names       = map[string]string{"Add": "VADDPS", "Sub": "VSUBPS", "Mul": "VMULPS", "Div": "VDIVPS", "larger": "VMAXPS", "smaller": "VMINPS"}
)

func lineIn(lines string, line int) string { return fmt.Sprintf("%d(%s)", 8+8*line, lines) }

// address gives a place in a line. It is good until the next call.
func (a *x86Loop) address(lines string, line int, offset string) string {
	base, ok := a.homes[lineIn(lines, line)]
	if !ok {
		base = "DX"
		a.op("MOVQ %s, DX", lineIn(lines, line))
	}
	return fmt.Sprintf("(%s)(%s*1)", base, offset)
}

func (a *x86Loop) take() int {
	r := slices.Index(a.holders, vacant)
	if r < 0 {
		log.Fatalf("a loop needs too many %s registers", a.name)
	}
	a.holders[r] = temporary
	return r
}

func (a *x86Loop) release(registers ...int) {
	for _, r := range registers {
		if r >= 0 && a.holders[r] == temporary {
			a.holders[r] = vacant
		}
	}
}

// operand leaves an expression in memory if it lies there, and then gives no register.
func (a *x86Loop) operand(e *expr) (text string, register int) {
	switch e.op {
	case opNumber:
		return fmt.Sprintf("·x86Numbers+%d(SB)", widest*slices.Index(a.numbers, e.number)), -1
	case opIn:
		return a.address("SI", e.n, "AX"), -1
	case opOut:
		return a.address("DI", e.n, "BX"), -1
	case opChannel:
		return a.address("SI", e.n, "CX"), -1
	}
	r := a.evaluate(e)
	return a.register(r), r
}

func (a *x86Loop) evaluate(e *expr) (result int) {
	switch e.op {
	case opValue:
		return slices.Index(a.holders, e.n)
	case opScalar:
		result = a.take()
		a.op("VBROADCASTSS %d%s, %s", 4*e.at, a.address("SI", e.n, "R8"), a.register(result))
	case opNumber, opIn, opOut, opChannel:
		result = a.take()
		from, _ := a.operand(e)
		a.op("VMOVUPS %s, %s", from, a.register(result))
	case opPower:
		bits := a.evaluate(e.args[0])
		a.release(bits)
		result = a.take()
		a.op("VPSLLD $23, %s, %s", a.register(bits), a.register(result))
	case "MulAdd":
		if result = a.evaluate(e.args[2]); a.holders[result] != temporary {
			shared := result
			result = a.take()
			a.op("VMOVAPS %s, %s", a.register(shared), a.register(result))
		}
		first := a.evaluate(e.args[0])
		text, second := a.operand(e.args[1])
		a.op("VFMADD231PS %s, %s, %s", text, a.register(first), a.register(result))
		a.release(first, second)
	default:
		name, left, right := x86Names[e.op], e.args[0], e.args[1]
		if e.op == "larger" || e.op == "smaller" { // the instruction gives its second operand unless the first beats it
			left, right = right, left
		}
		first := a.evaluate(left)
		text, second := a.operand(right)
		a.release(first, second)
		result = a.take()
		a.op("%s %s, %s, %s", name, text, a.register(first), a.register(result))
	}
	return result
}

func (a *x86Loop) write(l *loop) {
	a.lastUse, a.homes, a.holders = l.lastUses(), map[string]string{}, slices.Repeat([]int{vacant}, a.registers)
	a.line("\nTEXT ·%s(SB), NOSPLIT, $0-32", l.nameIn(a.name))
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
			a.op("VMOVUPS %s, %s", a.register(r), a.address("DI", s.line, "BX"))
		}
		for r, value := range a.holders {
			if value == temporary || value >= 0 && a.lastUse[value] <= n {
				a.holders[r] = vacant
			}
		}
	}
	a.op("ADDQ $%d, AX\n\tADDQ $%[1]d, BX\n\tADDQ $%[1]d, CX\n\tCMPQ CX, floats+24(FP)\n\tJLT vector", a.bytes)
	a.op("MOVQ (SI), DX\n\tLEAQ (R8)(DX*4), R8\n\tMOVQ (DI), DX\n\tLEAQ (R9)(DX*4), R9\n\tDECQ R10\n\tJNZ run")
	a.line("done:\n\tVZEROUPPER\n\tRET")
}
