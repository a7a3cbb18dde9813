package codec

import "sync"

// A Pool keeps buffers that are done with, which spares a long run most of its garbage.
type Pool[T any] struct{ spare sync.Pool }

// Buffers is where decoders get the memory for 8-bit pixels, and where their callers may leave it.
var Buffers Pool[byte]

// Get returns memory that may hold anything.
func (p *Pool[T]) Get(count int) []T {
	if buffer, ok := p.spare.Get().(*[]T); ok && count <= cap(*buffer) && cap(*buffer) <= 4*count {
		return (*buffer)[:count]
	}
	return make([]T, count)
}

// Put gives up a buffer, which may be nil.
func (p *Pool[T]) Put(buffer []T) {
	if buffer != nil {
		p.spare.Put(&buffer)
	}
}
