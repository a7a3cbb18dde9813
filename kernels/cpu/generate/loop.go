package main

import (
	"fmt"
	"slices"
	"strings"
)

// A loop is a function that takes the same steps for each vector of each run. It is written in Go,
// in x86 assembly and, if browsers spend their time in it, in WebAssembly.
type loop struct {
	name  string
	steps []step
}

const loopParameters = "(out, in *lines, runs, floats int)"

func (l *loop) nameIn(target string) string { return target + strings.ToUpper(l.name[:1]) + l.name[1:] }
func (l *loop) callIn(target string) string { return l.nameIn(target) + "(out, in, runs, floats)" }

// A step stores an expression in a line of out, or else is a value for later steps.
type step struct {
	*expr
	line int
}

const kept = -1

// An expr is a vector. Its op is a method of simd.Float32s, "larger", "smaller", or one of these.
type expr struct {
	op     string
	args   []*expr
	n, at  int
	number float32
}

const (
	opValue   = "value"   // of step n
	opNumber  = "number"  // in every lane
	opIn      = "in"      // from line n of in
	opOut     = "out"     // from line n of out
	opChannel = "channel" // from line n of in, which starts again for each run
	opScalar  = "scalar"  // float at of the run in line n of in, in every lane
	opPower   = "power"   // the float whose exponent is the low bits of its one argument
)

func read(op string, line int) *expr        { return &expr{op: op, n: line} }
func number(x float64) *expr                { return &expr{op: opNumber, number: float32(x)} }
func apply(op string, args ...*expr) *expr  { return &expr{op: op, args: args} }
func (l *loop) store(line int, value *expr) { l.steps = append(l.steps, step{value, line}) }

// let evaluates an expression once.
func (l *loop) let(e *expr) *expr {
	l.store(kept, e)
	return read(opValue, len(l.steps)-1)
}

func (e *expr) walk(visit func(*expr)) {
	visit(e)
	for _, arg := range e.args {
		arg.walk(visit)
	}
}

// numbersOf lists the constants of some loops.
func numbersOf(loops ...*loop) (all []float32) {
	for _, l := range loops {
		for _, s := range l.steps {
			s.walk(func(e *expr) {
				if e.op == opNumber && !slices.Contains(all, e.number) {
					all = append(all, e.number)
				}
			})
		}
	}
	return all
}

// lastUses gives, for each step that is a value, the last step that needs it.
func (l *loop) lastUses() map[int]int {
	last := map[int]int{}
	for n, s := range l.steps {
		s.walk(func(e *expr) {
			if e.op == opValue {
				last[e.n] = n
			}
		})
	}
	return last
}

func (l *loop) portable(s *source) {
	numbers := numbersOf(l)
	var text func(e *expr) string
	text = func(e *expr) string {
		switch e.op {
		case opValue:
			return fmt.Sprint("v", e.n)
		case opNumber:
			return fmt.Sprint("k", slices.Index(numbers, e.number))
		case opIn:
			return fmt.Sprintf("load(in.at[%d], i)", e.n)
		case opOut:
			return fmt.Sprintf("load(out.at[%d], j)", e.n)
		case opChannel:
			return fmt.Sprintf("load(in.at[%d], i-first)", e.n)
		case opScalar:
			return fmt.Sprintf("s%d_%d", e.n, e.at)
		case opPower:
			return text(e.args[0]) + ".ToBits().ShiftAllLeft(23).BitsToFloat32()"
		case "larger", "smaller":
			return fmt.Sprintf("%s(%s, %s)", e.op, text(e.args[0]), text(e.args[1]))
		case "MulAdd":
			return fmt.Sprintf("%s.MulAdd(%s, %s)", text(e.args[0]), text(e.args[1]), text(e.args[2]))
		}
		return fmt.Sprintf("%s.%s(%s)", text(e.args[0]), e.op, text(e.args[1]))
	}
	s.line("\nfunc %s%s {\nvar v simd.Float32s", l.nameIn("portable"), loopParameters)
	constants := func() {
		for i, x := range numbers {
			if x == 0 { // splat would clear it with SSE
				s.line("var k%d simd.Float32s", i)
			} else {
				s.line("k%d := splat(%v)", i, x)
			}
		}
	}
	// Scalars are spread before the inner loop and the constants. Otherwise the compiler spills them with SSE: see avx.Leave.
	var scalars []string
	for _, step := range l.steps {
		step.walk(func(e *expr) {
			if e.op == opScalar {
				scalars = append(scalars, fmt.Sprintf("%s := splat(scalar(in.at[%d], first+%d))", text(e), e.n, 4*e.at))
			}
		})
	}
	if scalars == nil {
		constants()
	}
	s.line("next := 4 * v.Len()\nfor run := range runs {\nfirst := 4 * run * in.step")
	if scalars != nil {
		s.line("%s", strings.Join(scalars, "\n"))
		constants()
	}
	s.line("for i, j, end := first, 4*run*out.step, first+4*floats; i < end; i, j = i+next, j+next {")
	for i, step := range l.steps {
		if step.line == kept {
			s.line("v%d := %s", i, text(step.expr))
		} else {
			s.line("store(out.at[%d], j, %s)", step.line, text(step.expr))
		}
	}
	s.line("}\n}\navx.Leave()\n}")
}

// leftPortable gives some loops their plain names, on a target that has no assembly for them.
func leftPortable(s *source, loops []*loop) {
	for _, l := range loops {
		s.line("\nfunc %s%s { %s }", l.name, loopParameters, l.callIn("portable"))
	}
}

// portableLoops returns the writer of a file of loops.
func portableLoops(loops []*loop) func(*source) {
	return func(s *source) {
		s.line("package cpu\n\nimport (\n\"simd\"\n\n\"sulcus/internal/avx\"\n)")
		for _, l := range loops {
			l.portable(s)
		}
	}
}
