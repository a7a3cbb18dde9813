// Package search maximises a function over a space of parameters: by Bayesian
// optimisation, on a grid or at random, with a journal that survives crashes.
// It knows nothing of neural networks or scans.
package search

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Kind says what values a parameter takes.
type Kind string

// The kinds of parameter.
const (
	Real        Kind = "real"        // any number from Min to Max
	Integer     Kind = "integer"     // a whole number from Min to Max
	Ordinal     Kind = "ordinal"     // one of Values, which are rising numbers
	Categorical Kind = "categorical" // one of Values, which have no order
)

// Param is one dimension of a space.
type Param struct {
	Name   string   `json:"name"`
	Kind   Kind     `json:"kind"`
	Min    float64  `json:"min,omitempty"`
	Max    float64  `json:"max,omitempty"`
	Log    bool     `json:"log,omitempty"`
	Values []string `json:"values,omitempty"`
	// When limits the parameter to points where each named earlier parameter
	// has one of the listed values.
	When map[string][]string `json:"when,omitempty"`
	// First is the value for the first trial of a Bayesian or random search.
	First string `json:"first,omitempty"`
	// Steps is the number of values that a grid takes from a range.
	Steps int `json:"steps,omitempty"`
	// Stage is the grid that varies this parameter, from 0.
	Stage int `json:"stage,omitempty"`
}

// Contains reports whether the parameter can take a value.
func (p Param) Contains(value string) bool {
	if len(p.Values) > 0 {
		return slices.Contains(p.Values, value)
	}
	return p.Min <= number(value) && number(value) <= p.Max
}

// String describes the parameter's values in words.
func (p Param) String() string {
	text := strings.Join(p.Values, ", ")
	if len(p.Values) == 0 {
		text = fmt.Sprintf("%g to %g", p.Min, p.Max)
	}
	if p.Log {
		text += " (log)"
	}
	if p.Steps > 0 {
		text += fmt.Sprintf(" in %d steps", p.Steps)
	}
	for _, parent := range slices.Sorted(maps.Keys(p.When)) {
		text += fmt.Sprintf(", when %s is %s", parent, strings.Join(p.When[parent], " or "))
	}
	if p.Stage > 0 {
		text += fmt.Sprintf(", in stage %d", p.Stage+1)
	}
	return text
}

// Space is a list of parameters. A parameter follows those that it depends on.
type Space []Param

// Point gives a value to each active parameter. Values are text, so that they
// pass through journals, messages and tables unchanged.
type Point map[string]string

// String lists the values by name. Equal points give equal strings.
func (p Point) String() string {
	parts := make([]string, 0, len(p))
	for _, name := range slices.Sorted(maps.Keys(p)) {
		parts = append(parts, name+"="+p[name])
	}
	return strings.Join(parts, " ")
}

// Number returns a numeric value, or NaN if the point has none of that name.
func (p Point) Number(name string) float64 { return number(p[name]) }

func number(value string) float64 {
	x, err := strconv.ParseFloat(value, 64)
	if err != nil {
		return math.NaN()
	}
	return x
}

func compareNumbers(a, b string) int { return cmp.Compare(number(a), number(b)) }

// Names lists the parameters in order.
func (s Space) Names() []string {
	names := make([]string, len(s))
	for i, p := range s {
		names[i] = p.Name
	}
	return names
}

// Without returns the space that is left when the parameters in fixed keep
// the given values. Parameters whose condition then never holds go too.
func (s Space) Without(fixed Point) Space {
	var rest Space
	for _, p := range s {
		_, drop := fixed[p.Name]
		p.When = maps.Clone(p.When)
		for parent, values := range p.When {
			if !slices.Contains(rest.Names(), parent) {
				drop = drop || !slices.Contains(values, fixed[parent])
				delete(p.When, parent)
			}
		}
		if !drop {
			rest = append(rest, p)
		}
	}
	return rest
}

// active reports whether the parameter applies, given the values before it.
func (p Param) active(earlier Point) bool {
	for parent, values := range p.When {
		if !slices.Contains(values, earlier[parent]) {
			return false
		}
	}
	return true
}

// Position places a value on the parameter's own scale, from 0 to 1. Whole
// numbers and listed values lie in the middle of the stretch that they own.
func (p Param) Position(value string) float64 {
	if len(p.Values) > 0 {
		return (float64(slices.Index(p.Values, value)) + 0.5) / float64(len(p.Values))
	}
	return p.position(number(value))
}

// Value is the inverse of Position.
func (p Param) Value(position float64) string {
	switch p.Kind {
	case Ordinal, Categorical:
		return p.Values[p.index(position)]
	case Integer:
		return strconv.FormatFloat(p.number(position), 'f', 0, 64)
	default:
		return strconv.FormatFloat(p.number(position), 'g', -1, 64)
	}
}

func (p Param) index(position float64) int {
	return min(int(position*float64(len(p.Values))), len(p.Values)-1)
}

// ends returns the ends of the scale, after the logarithm if it takes one.
func (p Param) ends() (low, high float64) {
	low, high = p.Min, p.Max
	if p.Kind == Integer {
		low, high = low-0.5, high+0.5
	}
	if p.Log {
		return math.Log(low), math.Log(high)
	}
	return low, high
}

func (p Param) position(x float64) float64 {
	low, high := p.ends()
	if p.Log {
		x = math.Log(x)
	}
	return (x - low) / (high - low)
}

// number rounds a real to about a ten-thousandth of its range, so that people can read and retype it.
func (p Param) number(position float64) float64 {
	low, high := p.ends()
	x, span := low+position*(high-low), high-low
	if p.Log {
		x = math.Exp(x)
		span *= x
	}
	decimals := 0
	if p.Kind == Real {
		decimals = 4 - int(math.Floor(math.Log10(span)))
	}
	if decimals > 0 {
		x = number(strconv.FormatFloat(x, 'f', decimals, 64))
	} else {
		x = math.Round(x)
	}
	return min(max(x, p.Min), p.Max) + 0 // adding zero turns -0 into 0
}

// snap moves a position to the nearest one that a discrete parameter can take.
func (p Param) snap(position float64) float64 {
	switch p.Kind {
	case Ordinal, Categorical:
		return (float64(p.index(position)) + 0.5) / float64(len(p.Values))
	case Integer:
		return p.position(p.number(position))
	default:
		return position
	}
}

// decode turns a position for each parameter into a point.
func (s Space) decode(x []float64) Point {
	point := Point{}
	for i, p := range s {
		if p.active(point) {
			point[p.Name] = p.Value(x[i])
		}
	}
	return point
}

// encode is the inverse of decode. An inactive parameter sits in the middle of
// its scale, which keeps distances Euclidean; its parent tells the points apart.
func (s Space) encode(point Point) []float64 {
	x := make([]float64, len(s))
	for i, p := range s {
		x[i] = 0.5
		if value, ok := point[p.Name]; ok {
			x[i] = p.Position(value)
		}
	}
	return x
}

// settle writes encode(decode(x)) to dst, without the cost of text.
func (s Space) settle(dst, x []float64) {
	for i, p := range s {
		dst[i] = 0.5
		if s.activeAt(i, x) {
			dst[i] = p.snap(x[i])
		}
	}
}

func (s Space) activeAt(i int, x []float64) bool {
	for parent, values := range s[i].When {
		j := slices.IndexFunc(s, func(p Param) bool { return p.Name == parent })
		if !s.activeAt(j, x) || !slices.Contains(values, s[j].Value(x[j])) {
			return false
		}
	}
	return true
}
