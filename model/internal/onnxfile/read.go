package onnxfile

import (
	"fmt"
	"slices"
)

// A Source returns size bytes from an offset in a file of weights that a model names.
type Source func(location string, offset, size int) ([]byte, error)

// Read decodes a file. Its tensors share data's memory, and those kept in other files are
// fetched from the source, which may be nil, when they are used.
func Read(data []byte, source Source) (*File, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("the model has %d bytes, and the limit is %d", len(data), MaxBytes)
	}
	r := reader{Properties: map[string]string{}, source: source}
	for f := range r.fields(data) {
		switch f.number {
		case modelGraph:
			r.graph(f.data)
		case modelOpset:
			r.opset(f.data)
		case modelProperty:
			r.count()
			key, value := r.entry(f.data)
			r.Properties[key] = value
		}
	}
	if r.Opset == 0 || len(r.Nodes) == 0 || len(r.Outputs) == 0 {
		r.fail(ErrMalformed)
	}
	if r.err != nil {
		return nil, r.err
	}
	constant := make(map[string]bool, len(r.Constants))
	for _, t := range r.Constants {
		constant[t.Name] = true
	}
	r.Inputs = slices.DeleteFunc(r.Inputs, func(p Port) bool { return constant[p.Name] })
	if err := decodeNodes(message{}.bytes(modelGraph, r.skeleton), r.Nodes); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return &r.File, nil
}

// A reader is the pass over the wire format. It keeps its first error.
type reader struct {
	File
	source   Source
	skeleton message // the graph for onnx-go: no tensors, shapes or subgraphs
	entries  int
	err      error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) limit(what string, n, most int) {
	if n > most {
		r.fail(fmt.Errorf("the model is past the limit of %d %s", most, what))
	}
}

func (r *reader) count() {
	r.entries++
	r.limit("nodes, tensors and properties", r.entries, maxEntries)
}

func (r *reader) entry(b []byte) (key, value string) {
	for f := range r.fields(b) {
		switch f.number {
		case entryKey:
			key = string(f.data)
		case entryValue:
			value = string(f.data)
		}
	}
	return key, value
}

func (r *reader) opset(b []byte) {
	standard, version := true, 0
	for f := range r.fields(b) {
		switch f.number {
		case opsetDomain:
			standard = domain(f.data) == ""
		case opsetVersion:
			version = f.value
		}
	}
	if standard {
		r.Opset = version
	}
}

// domain gives the standard operators' domain its usual, empty name.
func domain(name []byte) string {
	if string(name) == "ai.onnx" {
		return ""
	}
	return string(name)
}

func (r *reader) graph(b []byte) {
	for f := range r.fields(b) {
		r.count()
		switch f.number {
		case graphNode:
			r.node(f.data)
		case graphInitializer:
			r.Constants = append(r.Constants, r.tensor(f.data))
		case graphInput:
			r.Inputs = append(r.Inputs, r.port(f.data))
		case graphOutput:
			port := r.port(f.data)
			r.Outputs = append(r.Outputs, port)
			r.skeleton = r.skeleton.bytes(graphOutput, message{}.string(portName, port.Name))
		}
		r.limit("nodes", len(r.Nodes), MaxNodes)
		r.limit("bytes of names and attributes", len(r.skeleton), maxSkeletonBytes)
	}
}

// node reads what onnx-go hides of a node, and leaves the rest in the skeleton.
func (r *reader) node(b []byte) {
	var node Node
	var kept message
	inputs, outputs := 0, 0
	for f := range r.fields(b) {
		switch f.number {
		case nodeName:
			node.Name = string(f.data)
		case nodeDomain:
			node.Domain = domain(f.data)
		case nodeInput:
			inputs++
			kept = append(kept, f.whole...)
		case nodeOutput:
			outputs++
			kept = append(kept, f.whole...)
		case nodeOp:
			kept = append(kept, f.whole...)
		case nodeAttribute:
			if plain := r.attribute(f.data, &node); plain != nil {
				kept = kept.bytes(nodeAttribute, plain)
			}
		}
	}
	r.limit("inputs to a node", inputs, maxInputs)
	r.limit("outputs from a node", outputs, maxOutputs)
	if outputs == 0 || r.err != nil {
		r.fail(ErrMalformed)
		return
	}
	node.Inputs = make([]string, inputs)
	r.Nodes = append(r.Nodes, node)
	r.skeleton = r.skeleton.bytes(graphNode, kept)
}

// attribute returns a plain attribute for onnx-go. It gives a tensor straight to the node, and drops
// the other kinds, such as subgraphs: only operators that we refuse by name have them.
func (r *reader) attribute(b []byte, node *Node) message {
	var kept message
	var name string
	var tensor *Tensor
	plain := false
	for f := range r.fields(b) {
		switch f.number {
		case attributeName:
			name = string(f.data)
		case attributeType:
			plain = slices.Contains([]int{kindFloat, kindInt, kindString, kindFloats, kindInts}, f.value)
		case attributeFloat, attributeInt, attributeString, attributeFloats, attributeInts:
		case attributeTensor:
			tensor = r.tensor(f.data)
			continue
		default:
			continue
		}
		kept = append(kept, f.whole...)
	}
	if tensor != nil {
		node.Attributes = map[string]any{name: tensor}
	}
	if !plain {
		return nil
	}
	return kept
}

func (r *reader) port(b []byte) (p Port) {
	p.Name = string(r.child(b, portName).data)
	shape := r.child(r.child(r.child(b, portType).data, typeTensor).data, typeShape)
	for dim := range r.fields(shape.data) {
		p.Dims = append(p.Dims, max(r.child(dim.data, dimValue).value, Open))
		r.limit("dimensions in a tensor", len(p.Dims), MaxRank)
	}
	return p
}

// child finds a message's field, which is empty if it is absent.
func (r *reader) child(b []byte, number int) (found field) {
	for f := range r.fields(b) {
		if f.number == number {
			found = f
		}
	}
	return found
}
