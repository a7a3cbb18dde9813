package matfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"unicode/utf16"

	"sulcus/internal/inflate"
)

// Types of data element, and classes of array, from "MAT-File Format" (MathWorks), tables 1-1 and 1-3.
const (
	miUint16     = 4
	miMatrix     = 14
	miCompressed = 15
	miUTF8       = 16

	mxStruct = 2
	mxChar   = 4
	mxDouble = 6
	mxUint64 = 15
	mxOpaque = 17

	complexFlag = 0x800
)

var v5Elements = [...]element{
	1: {size: 1, signed: true}, 2: {size: 1},
	3: {size: 2, signed: true}, 4: {size: 2},
	5: {size: 4, signed: true}, 6: {size: 4},
	7: {size: 4, float: true}, 9: {size: 8, float: true},
	12: {size: 8, signed: true}, 13: {size: 8},
	17: {size: 2}, 18: {size: 4}, // UTF-16 and UTF-32
}

type v5Reader struct {
	order    binary.ByteOrder
	maxBytes int
	unpacked int
	arrays   int
}

// tagged is a data element: a type and its bytes.
type tagged struct {
	kind uint32
	body []byte
}

// next takes one data element off the front of data.
func (r *v5Reader) next(data *[]byte) (tagged, error) {
	rest := *data
	if len(rest) < 8 {
		return tagged{}, format.CutOff()
	}
	kind, size := r.order.Uint32(rest), int(r.order.Uint32(rest[4:]))
	if small := kind >> 16; small != 0 { // up to four bytes may live in the tag itself
		if small > 4 {
			return tagged{}, format.Malformed("a small element claims %d bytes", small)
		}
		*data = rest[8:]
		return tagged{kind & 0xffff, rest[4 : 4+small]}, nil
	}
	if rest = rest[8:]; size > len(rest) {
		return tagged{}, format.CutOff()
	}
	end := size
	if kind != miCompressed {
		end = min((size+7)&^7, len(rest))
	}
	*data = rest[end:]
	return tagged{kind, rest[:size]}, nil
}

func (r *v5Reader) file(data []byte) (*Array, error) {
	root := &Array{Class: Struct, Dims: []int{1, 1}}
	for len(data) > 0 {
		variable, err := r.next(&data)
		if err == nil && variable.kind == miCompressed {
			variable, err = r.inflate(variable.body)
		}
		if err != nil {
			return nil, err
		}
		array, err := r.array(variable, 0)
		if err != nil {
			return nil, err
		}
		if array.Name != "" { // MATLAB keeps the state of objects in a nameless variable
			root.Fields = append(root.Fields, array)
		}
	}
	return root, nil
}

func (r *v5Reader) inflate(packed []byte) (tagged, error) {
	var tag [8]byte // it gives the size of the rest
	if err := unpack(tag[:], packed); err != nil && !errors.Is(err, inflate.ErrLonger) {
		return tagged{}, err
	}
	size := int(r.order.Uint32(tag[4:]))
	if r.unpacked += size; r.unpacked > r.maxBytes {
		return tagged{}, format.TooLarge("it unpacks to more than the limit of %d bytes", r.maxBytes)
	}
	if size > inflate.MaxRatio*len(packed) {
		return tagged{}, format.CutOff()
	}
	whole := make([]byte, len(tag)+size)
	return tagged{r.order.Uint32(tag[:]), whole[len(tag):]}, unpack(whole, packed)
}

func (r *v5Reader) array(matrix tagged, depth int) (*Array, error) {
	if matrix.kind != miMatrix {
		return nil, format.Malformed("an element of type %d stands where an array should", matrix.kind)
	}
	if r.arrays++; r.arrays > maxArrays || depth > maxDepth {
		return nil, errTooManyArrays()
	}
	data := matrix.body
	if len(data) == 0 { // how an empty field is written
		return &Array{Class: Numeric, Dims: []int{0, 0}, element: element{size: 1}, load: constant(nil)}, nil
	}
	var head [3]tagged
	for i := range head {
		var err error
		if head[i], err = r.next(&data); err != nil {
			return nil, err
		}
	}
	flags, dims, name := head[0].body, head[1].body, head[2].body
	if len(flags) < 4 {
		return nil, format.Malformed("an array has no class")
	}
	class := r.order.Uint32(flags) & (complexFlag | 0xff)
	if class == mxOpaque { // an object has no dimensions, so its name comes second
		return &Array{Name: string(dims)}, nil
	}
	array := &Array{Name: string(name)}
	if len(dims) < 8 || len(dims) > 4*maxDims {
		return nil, format.Malformed("%q has %d dimensions", array.Name, len(dims)/4)
	}
	for ; len(dims) >= 4; dims = dims[4:] {
		array.Dims = append(array.Dims, int(r.order.Uint32(dims)))
	}
	_, single := byteSize(array.Dims, 1, 1)
	switch {
	case class == mxStruct && single:
		array.Class = Struct
		return array, r.fields(array, data, depth)
	case class == mxChar:
		array.Class = Char
	case class >= mxDouble && class <= mxUint64:
		array.Class = Numeric
	default:
		return array, nil
	}
	return array, r.numbers(array, data)
}

func (r *v5Reader) numbers(array *Array, data []byte) error {
	stored, err := r.next(&data)
	if err != nil {
		return err
	}
	bigEndian := r.order == binary.BigEndian
	if stored.kind == miUTF8 {
		units := utf16.Encode(bytes.Runes(stored.body))
		stored, bigEndian = tagged{kind: miUint16}, false
		for _, unit := range units {
			stored.body = binary.LittleEndian.AppendUint16(stored.body, unit)
		}
		if len(array.Dims) == 2 && array.Dims[0] == 1 { // writers differ on how to count a line's characters
			array.Dims[1] = len(units)
		}
	}
	if int(stored.kind) >= len(v5Elements) || v5Elements[stored.kind].size == 0 {
		return format.Malformed("%q holds numbers of the unknown type %d", array.Name, stored.kind)
	}
	array.element = v5Elements[stored.kind]
	array.element.bigEndian = bigEndian
	size, fits := byteSize(array.Dims, array.element.size, len(stored.body))
	if !fits {
		return format.Malformed("%q has fewer numbers than its size %v calls for", array.Name, array.Dims)
	}
	if size > r.maxBytes {
		return errArrayTooLarge(array, r.maxBytes)
	}
	array.load = constant(stored.body[:size])
	return nil
}

func (r *v5Reader) fields(array *Array, data []byte, depth int) error {
	length, err := r.next(&data)
	if err != nil {
		return err
	}
	names, err := r.next(&data)
	if err != nil || len(names.body) == 0 || slices.Contains(array.Dims, 0) {
		return err
	}
	if len(length.body) != 4 || r.order.Uint32(length.body) == 0 {
		return format.Malformed("the field names of %q have no length", array.Name)
	}
	for name := range slices.Chunk(names.body, int(r.order.Uint32(length.body))) {
		matrix, err := r.next(&data)
		if err != nil {
			return err
		}
		field, err := r.array(matrix, depth+1)
		if err != nil {
			return err
		}
		field.Name = cString(name)
		array.Fields = append(array.Fields, field)
	}
	return nil
}
