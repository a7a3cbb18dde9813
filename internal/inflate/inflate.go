// Package inflate unpacks a deflate stream (RFC 1951) that lies whole in memory into a buffer of known size.
// With no window to slide and no reader to call for each byte, it is several times faster than a streaming
// decoder, which is what reading a compressed volume waits for. It knows nothing of the files that hold one.
package inflate

import (
	"encoding/binary"
	"errors"
	"io"
	"sync"
)

// MaxRatio bounds what one byte of a stream can stand for, so a declared size can be doubted before it is allocated.
// Deflate's best is 258 bytes for two bits.
const MaxRatio = 1032

var (
	// ErrCorrupt means that the stream breaks the format's rules. One that is cut off gives [io.ErrUnexpectedEOF].
	ErrCorrupt = errors.New("corrupt deflate stream")
	// ErrShorter means that the stream ended before the buffer was full.
	ErrShorter = errors.New("the deflate stream is shorter than declared")
	// ErrLonger means that the buffer is full, and the stream goes on.
	ErrLonger = errors.New("the deflate stream is longer than declared")
)

type decoder struct {
	bitReader
	dst                []byte
	written            int
	lengths, distances table
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// Fill unpacks the stream at the start of src into all of dst, and returns the stream's length.
func Fill(dst, src []byte) (int, error) {
	d := decoders.Get().(*decoder)
	d.bitReader, d.dst, d.written = bitReader{src: src}, dst, 0
	err := d.blocks()
	used := d.at - int(d.count/8)
	if used > len(src) {
		err = io.ErrUnexpectedEOF
	} else if err == nil && d.written < len(dst) {
		err = ErrShorter
	}
	d.src, d.dst = nil, nil
	decoders.Put(d)
	return used, err
}

// A bitReader supplies zeros past the end, so that only the end of a block need look for it.
type bitReader struct {
	src   []byte
	at    int
	bits  uint64
	count uint
}

// refill leaves at least 56 bits: enough for a length and a distance with their extra bits.
func (r *bitReader) refill() {
	var word [8]byte
	copy(word[:], r.src[min(r.at, len(r.src)):])
	r.bits |= binary.LittleEndian.Uint64(word[:]) << r.count
	r.at += int(63-r.count) / 8
	r.count |= 56
}

func (r *bitReader) take(count uint) int {
	if r.count < count {
		r.refill()
	}
	value := r.bits & (1<<count - 1)
	r.bits, r.count = r.bits>>count, r.count-count
	return int(value)
}

func (r *bitReader) symbol(t *table) entry {
	if r.count < maxCodeBits {
		r.refill()
	}
	e := t.lookUp(r.bits)
	r.take(e.codeBits())
	return e
}

func (d *decoder) blocks() (err error) {
	for last := false; !last && err == nil; {
		last = d.take(1) == 1
		switch d.take(2) {
		case 0:
			err = d.stored()
		case 1:
			fixed := fixedTables()
			err = d.compressed(&fixed[0], &fixed[1])
		case 2:
			if err = d.readTables(); err == nil {
				err = d.compressed(&d.lengths, &d.distances)
			}
		default:
			err = ErrCorrupt
		}
	}
	return err
}

func (d *decoder) stored() error {
	d.take(d.count % 8)
	length := d.take(16)
	if length^d.take(16) != 0xffff {
		return ErrCorrupt
	}
	start := d.at - int(d.count/8)
	if d.at, d.bits, d.count = start+length, 0, 0; d.at > len(d.src) {
		return io.ErrUnexpectedEOF
	}
	copied := copy(d.dst[d.written:], d.src[start:d.at])
	if d.written += copied; copied < length {
		return ErrLonger
	}
	return nil
}

// compressed decodes a block, carefully where [decoder.hurry] stops.
func (d *decoder) compressed(lengths, distances *table) error {
	for d.at <= len(d.src)+8 {
		d.hurry(lengths, distances)
		e := d.symbol(lengths)
		switch {
		case e&endOfBlock != 0:
			return nil
		case e&(literal|match) == 0:
			return ErrCorrupt
		case d.written == len(d.dst):
			return ErrLonger
		case e&literal != 0:
			d.dst[d.written] = byte(e.value())
			d.written++
			continue
		}
		length := e.value() + d.take(e.extraBits())
		e = d.symbol(distances)
		distance := e.value() + d.take(e.extraBits())
		if e&match == 0 || distance > d.written {
			return ErrCorrupt
		}
		end := d.written + length
		repeat(d.dst[d.written-distance:min(end, len(d.dst))], distance)
		if d.written = min(end, len(d.dst)); end > len(d.dst) {
			return ErrLonger
		}
	}
	return io.ErrUnexpectedEOF
}

// repeat fills a span with copies of its first bytes.
func repeat(span []byte, period int) {
	for period < len(span) {
		period += copy(span[period:], span[:period])
	}
}

// hurry decodes literals and matches while both buffers have room to spare, with its state in registers.
// It stops before anything else, a fault included.
func (d *decoder) hurry(lengths, distances *table) {
	const longestMatch, overshoot = 258, 16
	src, dst, at, written, bits, count := d.src, d.dst, d.at, d.written, d.bits, d.count
	for at+8 <= len(src) && written+longestMatch+overshoot <= len(dst) {
		bits |= binary.LittleEndian.Uint64(src[at:]) << (count & 63)
		at += int((63 - count) / 8)
		count |= 56

		e := lengths.lookUp(bits)
		if e&literal != 0 { // there are bits for three
			out := (*[3]byte)(dst[written:])
			out[0], written, bits, count = byte(e.value()), written+1, bits>>e.codeBits(), count-e.codeBits()
			if e = lengths[bits&rootMask]; e&literal != 0 {
				out[1], written, bits, count = byte(e.value()), written+1, bits>>e.codeBits(), count-e.codeBits()
				if e = lengths[bits&rootMask]; e&literal != 0 {
					out[2], written, bits, count = byte(e.value()), written+1, bits>>e.codeBits(), count-e.codeBits()
				}
			}
			continue
		}
		rest := bits >> e.codeBits()
		length := e.value() + int(rest&(1<<e.extraBits()-1))
		rest >>= e.extraBits()
		far := distances.lookUp(rest)
		rest >>= far.codeBits()
		distance := far.value() + int(rest&(1<<far.extraBits()-1))
		if e&far&match == 0 || distance > written {
			break
		}
		bits, count = rest>>far.extraBits(), count-e.codeBits()-e.extraBits()-far.codeBits()-far.extraBits()
		if span := dst[written-distance:]; length <= overshoot && distance >= length {
			*(*[overshoot]byte)(span[distance:]) = [overshoot]byte(span)
		} else {
			repeat(span[:distance+length], distance)
		}
		written += length
	}
	d.at, d.written, d.bits, d.count = at, written, bits, count
}
