// Package kerneltest holds the one table of operator cases that every backend must pass.
// It knows backends only through kernels.Backend.
package kerneltest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"sulcus/kernels"
	"sulcus/kernels/reference"
)

// Options say how strictly a backend is held to the reference.
type Options struct {
	// Tolerance is the error allowed in an element, as a share of its size plus its tensor's root mean square.
	Tolerance float64
	// ProductTolerance, if set, replaces Tolerance for Conv, whose products may be rounded more coarsely.
	ProductTolerance float64
	// CountAllocations fails a program that allocates on the Go heap.
	CountAllocations bool
}

// Run checks every case, as a subtest, on backends from open.
func Run(t *testing.T, open func() kernels.Backend, o Options) {
	RunCases(t, Cases(), open, o)
}

// RunCases is Run for cases of the caller's own.
func RunCases(t *testing.T, cases []Case, open func() kernels.Backend, o Options) {
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			if err := c.Check(open, o); err != nil {
				t.Error(err)
			}
		})
	}
}

// A use is one way in which a plan may prepare an operator.
type use struct {
	name     string
	wanted   func(operand int, param bool) bool // which gradients; nil if Backward is never called
	constant bool
	guard    int  // elements on each side of a buffer; an odd number also misaligns it
	apart    bool // Forward and Backward are two programs
}

var training = use{name: "training", wanted: func(int, bool) bool { return true }, guard: 64}

func (c Case) uses() []use {
	uses := []use{{name: "inference", constant: !c.Stateful, guard: 64}, {name: "misaligned", wanted: training.wanted, guard: 67}}
	if c.inputGradients() > 0 && len(c.Params) > 0 {
		uses = append(uses,
			use{name: "first layer", wanted: func(_ int, param bool) bool { return param }, guard: 64},
			use{name: "frozen", wanted: func(_ int, param bool) bool { return !param }, constant: !c.Stateful, guard: 64, apart: true})
	}
	if c.inputGradients() > 1 || len(c.Params) > 1 {
		uses = append(uses,
			use{name: "odd gradients", wanted: func(i int, _ bool) bool { return i%2 == 1 }, guard: 64},
			use{name: "even gradients", wanted: func(i int, _ bool) bool { return i%2 == 0 }, guard: 66})
	}
	return uses
}

// Check holds one case to the reference and to finite differences, in every use.
func (c Case) Check(open func() kernels.Backend, o Options) error {
	if _, products := c.Op.(kernels.Conv); products && o.ProductTolerance > 0 {
		o.Tolerance = o.ProductTolerance
	}
	start, err := c.draw(1, o.Tolerance)
	if err != nil {
		return err
	}
	want, err := c.once(reference.New(), training, start)
	if err != nil {
		return fmt.Errorf("reference: %w", err)
	}
	if err := c.checkTraining(open(), o, start, want); err != nil {
		return fmt.Errorf("%s: %w", training.name, err)
	}
	for _, u := range c.uses() {
		got, err := c.once(open(), u, start)
		if err == nil {
			err = c.agree(got, want, start, o.Tolerance)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", u.name, err)
		}
	}
	return nil
}

func (c Case) once(b kernels.Backend, u use, start values) (values, error) {
	defer b.Close()
	r, err := c.rig(b, u, start)
	if err != nil {
		return values{}, err
	}
	return r.run(start)
}

// checkTraining runs on other values in between, so that nothing may be left over from an earlier step.
func (c Case) checkTraining(b kernels.Backend, o Options, start, want values) error {
	defer b.Close()
	other, err := c.draw(2, o.Tolerance)
	if err != nil {
		return err
	}
	r, err := c.rig(b, training, other)
	if err != nil {
		return err
	}
	var results [3]values
	for i, v := range []values{start, other, start} {
		if results[i], err = r.run(v); err != nil {
			return err
		}
	}
	if err := c.agree(results[0], want, start, o.Tolerance); err != nil {
		return err
	}
	if !slices.EqualFunc(results[0].data, results[2].data, sameBits) || !slices.EqualFunc(results[0].grad, results[2].grad, sameBits) {
		return errors.New("the same operands gave other bits the second time")
	}
	if o.CountAllocations {
		r.load(start)
		// The runtime allocates now and then for a thread that sleeps; a kernel that allocates does so each time.
		count := func() float64 { return testing.AllocsPerRun(2, func() { _ = r.programs[0](1) }) }
		if n := count(); n > 0 && count() > 0 && count() > 0 {
			return fmt.Errorf("a step made %v allocations", n)
		}
	}
	return c.checkDifferences(start, results[0], o.Tolerance)
}

func (c Case) agree(got, want, start values, tolerance float64) error {
	for i := range want.data {
		if i < len(want.data)-1 && sameBits(want.data[i], start.data[i]) && !sameBits(got.data[i], start.data[i]) && !c.Stateful {
			return fmt.Errorf("%s was changed", c.operandName(i))
		}
		if err := Compare(got.data[i], want.data[i], tolerance); err != nil && !c.operand(i).Unspecified {
			return fmt.Errorf("%s: %w", c.operandName(i), err)
		}
	}
	for i, grad := range got.grad {
		if grad == nil {
			continue
		}
		if err := Compare(grad, want.grad[i], tolerance); err != nil {
			return fmt.Errorf("gradient of %s: %w", c.operandName(i), err)
		}
	}
	return nil
}

// Compare reports the first element that is not a number, or that is further from want
// than tolerance times the sum of its size and want's root mean square.
func Compare(got, want []float32, tolerance float64) error {
	if len(got) != len(want) {
		return fmt.Errorf("%d elements, not %d", len(got), len(want))
	}
	// The floor lets rounding stand where the exact result is all zeros.
	scale := max(rootMeanSquare(want), 1e-2)
	for i, w := range want {
		if allowed := tolerance * (scale + math.Abs(float64(w))); !(math.Abs(float64(got[i])-float64(w)) <= allowed) {
			return fmt.Errorf("element %d of %d is %g, not %g ± %.2g", i, len(want), got[i], w, allowed)
		}
	}
	return nil
}

func rootMeanSquare(x []float32) float64 {
	sum := 0.0
	for _, v := range x {
		sum += float64(v) * float64(v)
	}
	return math.Sqrt(sum / float64(max(len(x), 1)))
}

func sameBits(a, b []float32) bool {
	return slices.EqualFunc(a, b, func(x, y float32) bool { return math.Float32bits(x) == math.Float32bits(y) })
}
