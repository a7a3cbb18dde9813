package jpeg

import (
	"bytes"
	"encoding/binary"
)

const (
	lookupBits = 10
	maxCodeLen = 16
)

// symbol is a decoded Huffman code. From its lowest byte up, it holds the length of the code together
// with the number that follows it, the code's own length, the size of that number, and the run of
// zeros before it. Zero stands for no code.
type symbol uint32

func newSymbol(length int, value byte) symbol {
	size, run := symbol(value&15), symbol(value>>4)
	return (symbol(length) + size) | symbol(length)<<8 | size<<16 | run<<24
}

func (s symbol) bits() uint { return uint(s & 63) }
func (s symbol) size() uint { return uint(s >> 16 & 63) }
func (s symbol) run() int   { return int(s >> 24) }

// number reads the signed number that follows the code at the top of window (T.81, figure F.12).
func (s symbol) number(window uint64) int32 {
	window <<= s >> 8 & 63
	negative := ^int64(window) >> 63
	magnitude := int64((window ^ uint64(negative)) >> (^s.size() & 63) >> 1)
	return int32(magnitude ^ negative - negative)
}

// difference is number for a DC or lossless code. Category 16 is 32768 with no bits to follow, and reads as a run of one.
func (s symbol) difference(window uint64) int32 { return s.number(window) + int32(s.run())<<15 }

type huffmanTable struct {
	lookup    [1 << lookupBits]symbol // for the short codes
	shortcuts [1 << lookupBits]shortcut
	// A code of length n, padded to 16 bits, is under limit[n], and its value is values[code+offset[n]].
	limit, offset [maxCodeLen + 1]int
	values        []byte
}

// symbol decodes the code at the top of window.
func (h *huffmanTable) symbol(window uint64) (s symbol) {
	if s = h.lookup[window>>(64-lookupBits)]; s == 0 {
		s = h.longSymbol(window)
	}
	return s
}

// longSymbol stays a call, so that symbol is small enough to be inlined.
//
//go:noinline
func (h *huffmanTable) longSymbol(window uint64) symbol {
	code := int(window >> (64 - maxCodeLen))
	for n := lookupBits + 1; n <= maxCodeLen; n++ {
		if code < h.limit[n] {
			return newSymbol(n, h.values[code>>(maxCodeLen-n)+h.offset[n]])
		}
	}
	return 0
}

func (d *decoder) readHuffmanTables(body []byte) error {
	for len(body) > 0 {
		if len(body) <= maxCodeLen || body[0]>>4 > 1 || body[0]&15 > 3 {
			return format.Malformed("a Huffman table has a bad header")
		}
		slot := &d.huffman[body[0]>>4][body[0]&15]
		if *slot == nil {
			*slot = new(huffmanTable)
		}
		h := *slot
		*h = huffmanTable{values: body[1+maxCodeLen:]}
		code, used := 0, 0
		for n := 1; n <= maxCodeLen; n++ {
			count := int(body[n])
			if code <<= 1; code+count > 1<<n || used+count > len(h.values) {
				return format.Malformed("a Huffman table has too many codes")
			}
			h.limit[n], h.offset[n] = (code+count)<<(maxCodeLen-n), used-code
			for i := 0; i < count && n <= lookupBits; i++ {
				s, span := newSymbol(n, h.values[used+i]), 1<<(lookupBits-n)
				for j := range span {
					h.lookup[(code+i)*span+j] = s
				}
			}
			code, used = code+count, used+count
		}
		for i := 0; i < len(h.lookup) && body[0]>>4 == 1; i++ {
			if s := h.lookup[i]; s != 0 && s.bits() <= lookupBits {
				h.shortcuts[i] = newShortcut(s, uint64(i)<<(64-lookupBits))
			}
		}
		body = h.values[used:]
	}
	return nil
}

func (d *decoder) table(class int, id byte) (*huffmanTable, error) {
	if id > 3 || d.huffman[class][id] == nil {
		return nil, format.Malformed("Huffman table %d is missing", id)
	}
	return d.huffman[class][id], nil
}

// shortcut is a whole AC coefficient whose code and number together fit the look-up, or the end of a block.
type shortcut struct {
	bits    uint8 // 0 if there is no shortcut
	advance uint8 // along the zigzag
	value   int16
}

// endOfBlock is an advance that no run of zeros reaches.
const endOfBlock = 128

func newShortcut(s symbol, window uint64) shortcut {
	if s.size() == 0 && s.run() != 15 { // a run of 15 with no number is sixteen zeros
		return shortcut{bits: uint8(s.bits()), advance: endOfBlock}
	}
	return shortcut{uint8(s.bits()), uint8(s.run() + 1), int16(s.number(window))}
}

// reach is more bytes than the codes of a block can take, with a window to spare.
const reach = 256 + 8

// bitReader holds the coded data of one restart interval, without its stuffed bytes.
type bitReader struct {
	data    []byte // followed by reach bytes of padding
	at, end uint   // in bits
}

// load takes coded data off the front of stream, up to the next marker.
func (r *bitReader) load(stream []byte) (rest []byte) {
	if r.data == nil {
		r.data = make([]byte, len(stream)+reach)
	}
	for size := 0; ; {
		i := bytes.IndexByte(stream, 0xff)
		if i < 0 {
			i = len(stream)
		}
		if i+1 >= len(stream) || stream[i+1] != 0 {
			r.at, r.end = 0, 8*uint(size+copy(r.data[size:], stream[:i]))
			return stream[i:]
		}
		size, stream = size+copy(r.data[size:], stream[:i+1]), stream[i+2:]
	}
}

// window returns at least 57 bits from the given one on, from the top down.
func window(data *[reach]byte, at uint) uint64 {
	i := at >> 3 & 255
	return binary.BigEndian.Uint64(data[i:i+8:i+8]) << (at & 7)
}

// ahead returns the bytes from the current one on, which must not be past the end.
func (r *bitReader) ahead() *[reach]byte { return (*[reach]byte)(r.data[r.at>>3:]) }

// fault says why reading failed.
func (r *bitReader) fault() error {
	if r.at > r.end {
		return format.CutOff()
	}
	return format.Malformed("the coded data is damaged")
}
