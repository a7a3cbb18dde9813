package main

import (
	"fmt"
	"log"
	"slices"
)

// The compiler sends every turn of a WebAssembly loop through a jump table, which browsers
// optimise badly. The assembly here has structured loops, and runs about twice as fast.

// wasmRows leaves four of the fourteen registers that browsers have on x86 for operands.
const wasmRows = 5

// wasm writes instructions. Integer registers have 64 bits, and addresses 32.
type wasm struct{ *source }

func (w wasm) add(to, from, by string) { w.op("Get %s; Get %s; I64Add; Set %s", from, by, to) }

func (w wasm) advance(register string, by int) {
	w.op("Get %s; I64Const $%d; I64Add; Set %[1]s", register, by)
}

func (w wasm) field(base string, offset int, to string) { //nolint:unparam // the caller names its registers
	w.op("Get %s; I32WrapI64; I64Load $%d; Set %s", base, offset, to)
}

// countDown repeats a body while a counter, which falls by step each time, is at least that.
func (w wasm) countDown(label, counter string, step int, body func()) {
	w.op("Get %s; I64Const $%d; I64GeS; If", counter, step)
	w.line("%s:\n\tLoop", label)
	body()
	w.op("Get %s; I64Const $%d; I64Sub; Tee %[1]s; I64Const $%[2]d; I64GeS; BrIf %s\n\tEnd\n\tEnd", counter, step, label)
}

// splatBias is subtracted from every address that splat reads from.
const splatBias = 0x48

// splat loads one of eight consecutive floats into every lane. The assembler omits this instruction's
// alignment and offset, so they follow it, spelt as the one-byte instructions 0x00 and 0x48 + 4·index.
func (w wasm) splat(base string, index int) {
	w.op("Get %s; I32WrapI64; V128Load32Splat; Unreachable; %s", base, []string{"I32LtS", "I32LeS", "I64Eqz", "I64LtU", "I64LeU", "F32Ne", "F32Ge", "F64Gt"}[index])
}

// tile keeps the sums in V0 to V9, a row of b in V10 and V11, and an element of a in V12.
// R0 to R4 walk along the rows of a.
func (w wasm) tile(t shape) {
	const b, c, left, job, top, aCol, bRow, count, panels, right, corner = "R5", "R6", "R7", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"
	sum := func(r, v int) string { return fmt.Sprint("V", 2*r+v) }
	stride := func(register, name string) {
		w.op("Get %s; Get %s; I32WrapI64; I64Load $%d; I64Add; Set %[1]s", register, job, offset(name))
	}
	multiply := func(k int) {
		for v := range t.vectors {
			w.op("Get %s; I32WrapI64; V128Load $%d; Set V%d", b, 32*k+16*v, 10+v)
		}
		t.each(func(r, v int) {
			if v == 0 {
				w.splat(fmt.Sprint("R", r), k)
				w.op("Set V12")
			}
			w.op("Get V12; Get V%d; %s; Set %s", 10+v, mulAdd(sum(r, v)), sum(r, v))
		})
	}
	walk := func(register string, visit func(r, v int)) {
		t.each(func(r, v int) {
			if visit(r, v); v == t.vectors-1 {
				stride(register, "cRow")
			}
		})
	}
	block := func() {
		w.field(job, offset("depth"), left)
		w.op("Get %s; Set %s", right, b)
		for r := range t.rows {
			w.op("Get %s; Set R%d", top, r)
			stride(top, "aRow")
		}
		t.each(func(r, v int) { w.op("I32Const $0; I32x4Splat; Set %s", sum(r, v)) })
		w.op("Get %s; I64Const $4; I64Eq; Get %s; I64Const $32; I64Eq; I32And; If // a's rows and b's panel are each in one piece", aCol, bRow)
		w.countDown("eight", left, 8, func() {
			for k := range 8 {
				multiply(k)
			}
			for r := range t.rows {
				w.advance(fmt.Sprint("R", r), 32)
			}
			w.advance(b, 256)
		})
		w.op("End")
		w.countDown("one", left, 1, func() {
			multiply(0)
			for r := range t.rows {
				w.add(fmt.Sprint("R", r), fmt.Sprint("R", r), aCol)
			}
			w.add(b, b, bRow)
		})
		w.op("Get %s; I32WrapI64; I32Load8U $%d; If\n\tGet %s; Set %s", job, offset("add"), c, b)
		walk(b, func(r, v int) {
			w.op("Get %s; I32WrapI64; V128Load $%d; Get %s; F32x4Add; Set %[3]s", b, 16*v, sum(r, v))
		})
		w.op("End")
		// The assembler drops the offset of a V128Store.
		walk(c, func(r, v int) {
			w.op("Get %s; I32WrapI64; I32Const $%d; I32Add; Get %s; V128Store $0", c, 16*v, sum(r, v))
		})
	}
	w.line("\nTEXT ·wasmTile%v(SB), NOSPLIT, $0-8\n\tMOVD t+0(FP), %s", t, job)
	for _, f := range [][2]string{{"b", right}, {"c", corner}, {"aCol", aCol}, {"bRow", bRow}, {"panels", panels}} {
		w.field(job, offset(f[0]), f[1])
	}
	w.countDown("panel", panels, 1, func() {
		w.field(job, offset("a"), top)
		w.field(job, offset("count"), count)
		w.advance(top, -splatBias)
		w.op("Get %s; Set %s", corner, c)
		w.countDown("block", count, 1, block)
		stride(right, "bPanel")
		stride(corner, "cPanel")
	})
	w.op("RET")
}

// loop keeps the constants in the first vector registers, and each value in a free one until its last use.
func (w wasm) loop(l *loop) {
	const out, in, runs, left, inRun, outRun, at, i, j, row = "R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7", "R8", "R9"
	numbers, lastUse := numbersOf(l), l.lastUses()
	holders := slices.Repeat([]int{-1}, 16-len(numbers))
	address := func(lines string, line int, offset string) {
		w.op("Get %s; I32WrapI64; I32Load $%d; Get %s; I32WrapI64; I32Add", lines, 8+8*line, offset)
	}
	holder := func(e *expr) string {
		if e.op == opNumber {
			return fmt.Sprint("V", slices.Index(numbers, e.number))
		}
		return fmt.Sprint("V", len(numbers)+slices.Index(holders, e.n))
	}
	scalarLine := -1
	var push func(e *expr)
	push = func(e *expr) {
		switch e.op {
		case opValue, opNumber:
			w.op("Get %s", holder(e))
		case opPower:
			push(e.args[0])
			w.op("I32Const $23; I32x4Shl")
		case opIn, opOut, opChannel:
			place := map[string][2]string{opIn: {in, i}, opOut: {out, j}, opChannel: {in, at}}[e.op]
			address(place[0], e.n, place[1])
			w.op("V128Load $0")
		case opScalar:
			if e.n != scalarLine {
				scalarLine = e.n
				address(in, e.n, inRun)
				w.op("I32Const $%d; I32Sub; I64ExtendI32U; Set %s", splatBias, row)
			}
			w.splat(row, e.at)
		case "MulAdd":
			if e.args[2].op != opValue && e.args[2].op != opNumber {
				push(apply("Add", apply("Mul", e.args[0], e.args[1]), e.args[2]))
				break
			}
			push(e.args[0])
			push(e.args[1])
			w.op("%s", mulAdd(holder(e.args[2])))
		default:
			push(e.args[0])
			push(e.args[1])
			w.op("F32x4%s", map[string]string{"Add": "Add", "Sub": "Sub", "Mul": "Mul", "Div": "Div", "larger": "Pmax", "smaller": "Pmin"}[e.op])
		}
	}
	vector := func() {
		w.add(i, inRun, at)
		w.add(j, outRun, at)
		for n, s := range l.steps {
			if s.line != kept {
				address(out, s.line, j)
				push(s.expr)
				w.op("V128Store $0")
				continue
			}
			push(s.expr)
			free := slices.IndexFunc(holders, func(value int) bool { return lastUse[value] <= n })
			if free < 0 {
				log.Fatalf("%s needs too many registers", l.name)
			}
			holders[free] = n
			w.op("Set V%d", len(numbers)+free)
		}
		w.advance(at, 16)
	}
	w.line("\nTEXT ·%s(SB), NOSPLIT, $0-32", l.name)
	w.op("MOVD out+0(FP), %s\n\tMOVD in+8(FP), %s\n\tMOVD runs+16(FP), %s\n\tMOVD $0, %s\n\tMOVD $0, %s", out, in, runs, inRun, outRun)
	for n, x := range numbers {
		w.op("F32Const $(%#.9g); F32x4Splat; Set V%d", x, n)
	}
	w.countDown("run", runs, 1, func() {
		w.op("MOVD floats+24(FP), %s\n\tMOVD $0, %s", left, at)
		w.countDown("vector", left, 4, vector)
		for _, p := range [][2]string{{inRun, in}, {outRun, out}} {
			w.op("Get %s; Get %s; I32WrapI64; I64Load $0; I64Const $2; I64Shl; I64Add; Set %[1]s", p[0], p[1])
		}
	})
	w.op("RET")
}

func wasmAssembly(loops []*loop) func(*source) {
	return func(s *source) {
		s.line("#include \"textflag.h\"")
		for _, t := range shapes(wasmRows) {
			wasm{s}.tile(t)
		}
		for _, l := range loops {
			wasm{s}.loop(l)
		}
	}
}

func wasmDeclarations(loops, others []*loop) func(*source) {
	return func(s *source) {
		s.line("package cpu\n")
		declare(s, "wasm", wasmRows)
		for _, l := range loops {
			s.line("\n//go:noescape\nfunc %s%s", l.name, loopParameters)
		}
		leftPortable(s, others)
	}
}
