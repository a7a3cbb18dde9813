package matfile

import (
	"encoding/binary"
	"slices"
	"unicode/utf16"
	"unsafe"
)

// Number is a type to which Values can convert.
type Number interface {
	~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~int | ~float32 | ~float64
}

// Values returns the numbers of a Numeric or Char array row by row, as MATLAB displays them, and
// page after page. They are converted as Go does, so T should be wide enough.
func Values[T Number](a *Array) ([]T, error) {
	return ValuesIn(a, func(count int) []T { return make([]T, count) })
}

// ValuesIn is [Values] into the caller's memory, which it asks for once the numbers are known to be there.
func ValuesIn[T Number](a *Array, memory func(count int) []T) ([]T, error) {
	if a == nil {
		return nil, format.Malformed("an array is missing")
	}
	if a.Class != Numeric && a.Class != Char {
		return nil, format.Unsupported("%q is not an array of real numbers", a.Name)
	}
	raw, err := a.load()
	if err != nil {
		return nil, err
	}
	e := a.element
	if nativeIsBig := binary.NativeEndian.Uint16([]byte{0, 1}) == 1; e.bigEndian != nativeIsBig {
		raw = slices.Clone(raw)
		for number := range slices.Chunk(raw, e.size) {
			slices.Reverse(number)
		}
	}
	bySize := [...]func([]T, []byte, int, int){1: transpose[T, uint8], 2: transpose[T, uint16], 4: transpose[T, uint32], 8: transpose[T, uint64]}
	if e.float {
		bySize[4], bySize[8] = transpose[T, float32], transpose[T, float64]
	} else if e.signed {
		bySize[1], bySize[2], bySize[4], bySize[8] = transpose[T, int8], transpose[T, int16], transpose[T, int32], transpose[T, int64]
	}
	values := memory(len(raw) / e.size)
	bySize[e.size](values, raw, a.Dims[0], a.Dims[1])
	return values, nil
}

// transpose converts pages that are stored column by column, a band of columns at a time to stay within the cache.
func transpose[T, Stored Number](dst []T, raw []byte, rows, columns int) {
	const band = 16
	stored := unsafe.Slice((*Stored)(unsafe.Pointer(unsafe.SliceData(raw))), len(dst))
	for page := 0; page < len(dst); page += rows * columns {
		for x := 0; x < columns; x += band {
			for y := range rows {
				row, at := dst[page+y*columns+x:][:min(band, columns-x)], page+x*rows+y
				for i := range row {
					row[i] = T(stored[at])
					at += rows
				}
			}
		}
	}
}

// Whole reports whether an array is stored as integers, which are all finite.
func (a *Array) Whole() bool { return !a.element.float }

// Text returns the characters of a Char array, row after row.
func (a *Array) Text() (string, error) {
	if a != nil && a.Class != Char {
		return "", format.Unsupported("%q is not text", a.Name)
	}
	units, err := Values[uint16](a)
	return string(utf16.Decode(units)), err
}
