package search

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"sulcus/internal/yamlfile"
)

const maxLevels = 1000

// Vocabulary is what the objective knows about its parameters.
type Vocabulary interface {
	// Lookup gives a parameter's usual name, and says whether it is Real, Integer or Categorical.
	Lookup(name string) (string, Kind, error)
	// Canonical checks a value and returns its usual spelling.
	Canonical(name, value string) (string, error)
}

// ParseSpace reads a space from YAML. Errors start with the file's name and the line.
//
//	optimizer: [adam, sgd]
//	lr: {min: 1e-4, max: 1e-2, log: true}
//	momentum: {min: 0.8, max: 0.99, when: {optimizer: sgd}}
func ParseSpace(file string, text []byte, vocabulary Vocabulary) (Space, error) {
	bodies, err := yamlfile.Parse(file, text)
	if err != nil {
		return nil, err
	}
	r := spaceReader{file: file, vocabulary: vocabulary}
	for _, body := range bodies {
		for _, pair := range r.pairs(body, "a list of parameters, such as `lr: {min: 1e-4, max: 1e-2}`") {
			r.space = append(r.space, r.param(pair))
		}
	}
	if r.err == nil && len(r.space) == 0 {
		return nil, fmt.Errorf("%s names no parameters: add a line such as `lr: {min: 1e-4, max: 1e-2}`", file)
	}
	return r.space, r.err
}

// spaceReader keeps the first error and reads on, so that its methods return plain values.
type spaceReader struct {
	file       string
	vocabulary Vocabulary
	space      Space
	err        error
}

func (r *spaceReader) fail(at ast.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%s:%d: %s", r.file, at.GetToken().Position.Line, fmt.Sprintf(format, args...))
	}
}

func (r *spaceReader) pairs(node ast.Node, expected string) []*ast.MappingValueNode {
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		r.fail(node, "expected %s", expected)
		return nil
	}
	return mapping.Values
}

func (r *spaceReader) scalar(node ast.Node) string {
	switch node.(type) {
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return node.GetToken().Value
	}
	r.fail(node, "expected one value")
	return ""
}

func (r *spaceReader) lookup(node ast.Node) (string, Kind) {
	name, kind, err := r.vocabulary.Lookup(r.scalar(node))
	if err != nil {
		r.fail(node, "%v", err)
	}
	return name, kind
}

func (r *spaceReader) value(name string, node ast.Node) string {
	value, err := r.vocabulary.Canonical(name, r.scalar(node))
	if err != nil {
		r.fail(node, "%v", err)
	}
	return value
}

// values reads a list, or one value as a list of one.
func (r *spaceReader) values(name string, node ast.Node) []string {
	items := []ast.Node{node}
	if list, ok := node.(*ast.SequenceNode); ok {
		items = list.Values
	}
	if len(items) == 0 || len(items) > maxLevels {
		r.fail(node, "%s needs from 1 to %d values", name, maxLevels)
	}
	var values []string
	for _, item := range items {
		value := r.value(name, item)
		if slices.Contains(values, value) {
			r.fail(item, "%s lists %s twice", name, value)
		}
		values = append(values, value)
	}
	return values
}

func (r *spaceReader) whole(field *ast.MappingValueNode, least int) int {
	n, err := strconv.Atoi(r.scalar(field.Value))
	if err != nil || n < least || n > maxLevels {
		r.fail(field.Value, "%s must be a whole number from %d to %d", field.Key, least, maxLevels)
	}
	return n
}

func (r *spaceReader) param(pair *ast.MappingValueNode) Param {
	var p Param
	p.Name, p.Kind = r.lookup(pair.Key)
	if slices.Contains(r.space.Names(), p.Name) {
		r.fail(pair.Key, "%s is given twice", p.Name)
	}
	given := map[string]ast.Node{}
	if fields, ok := pair.Value.(*ast.MappingNode); ok {
		for _, field := range fields.Values {
			given[r.scalar(field.Key)] = field.Value
			r.field(&p, field)
		}
	} else {
		p.Values = r.values(p.Name, pair.Value)
	}

	ranged := given["min"] != nil || given["max"] != nil || given["log"] != nil || given["steps"] != nil
	switch {
	case ranged && p.Values != nil:
		r.fail(pair.Key, "%s has both values and a range: keep one", p.Name)
	case p.Values != nil:
		if p.Kind != Categorical {
			p.Kind = Ordinal
			slices.SortFunc(p.Values, compareNumbers)
		}
	case p.Kind == Categorical:
		r.fail(pair.Key, "%s is not a number: list its values, as in [a, b]", p.Name)
	case given["min"] == nil || given["max"] == nil:
		r.fail(pair.Key, "%s needs both min and max, or a list of values", p.Name)
	case p.Min >= p.Max:
		r.fail(given["max"], "%s: max (%g) must be above min (%g)", p.Name, p.Max, p.Min)
	case p.Log && p.Min <= 0:
		r.fail(given["min"], "%s: a log scale needs a min above 0", p.Name)
	}
	if p.First != "" && !p.Contains(p.First) {
		r.fail(given["first"], "%s: first (%s) is not among its values", p.Name, p.First)
	}
	for _, parent := range r.space {
		if p.When[parent.Name] != nil && parent.Stage > p.Stage {
			r.fail(given["when"], "%s depends on %s, so it cannot be in an earlier stage", p.Name, parent.Name)
		}
	}
	return p
}

func (r *spaceReader) field(p *Param, field *ast.MappingValueNode) {
	switch key := r.scalar(field.Key); key {
	case "values":
		p.Values = r.values(p.Name, field.Value)
	case "min":
		p.Min = number(r.value(p.Name, field.Value))
	case "max":
		p.Max = number(r.value(p.Name, field.Value))
	case "log":
		if err := yaml.NodeToValue(field.Value, &p.Log); err != nil {
			r.fail(field.Value, "log must be true or false")
		}
	case "first":
		p.First = r.value(p.Name, field.Value)
	case "steps":
		p.Steps = r.whole(field, 2)
	case "stage":
		p.Stage = r.whole(field, 1) - 1
	case "when":
		p.When = r.condition(field.Value)
	default:
		r.fail(field.Key, "%s has no key %q: use values, min, max, log, when, first, steps or stage", p.Name, key)
	}
}

func (r *spaceReader) condition(node ast.Node) map[string][]string {
	when := map[string][]string{}
	for _, pair := range r.pairs(node, "a condition, such as `when: {optimizer: sgd}`") {
		name, _ := r.lookup(pair.Key)
		i := slices.Index(r.space.Names(), name)
		if i < 0 || r.space[i].Kind == Real {
			r.fail(pair.Key, "a condition must name an earlier parameter that is a list or a whole number, and %s is not one", name)
			continue
		}
		when[name] = r.values(name, pair.Value)
		for _, value := range when[name] {
			if !r.space[i].Contains(value) {
				r.fail(pair.Value, "%s is never %s", name, value)
			}
		}
	}
	return when
}
