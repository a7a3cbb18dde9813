package matfile

import (
	"slices"

	"sulcus/internal/inflate"
)

const (
	fixedPoint    = 0
	floatingPoint = 1

	layoutCompact    = 0
	layoutContiguous = 1
	layoutChunked    = 2

	filterDeflate  = 1
	filterShuffle  = 2
	filterFletcher = 3
)

// dataset is an HDF5 array of plain numbers.
type dataset struct {
	file    *hdf5File
	object  object
	element element
	dims    []int // the slowest first
}

// dataset returns nil for an array of anything but plain numbers.
func (f *hdf5File) dataset(obj object) (*dataset, error) {
	datatype, space := obj.find(msgDatatype), obj.find(msgDataspace)
	if datatype == nil || space == nil {
		return nil, nil
	}
	class, flags, size := datatype.int(1)&0xf, datatype.int(3), datatype.int(4)
	e := element{size: size, float: class == floatingPoint, signed: class == fixedPoint && flags&8 != 0, bigEndian: flags&1 != 0}
	if whole := size == 4 || size == 8 || !e.float && (size == 1 || size == 2); class > floatingPoint || !whole {
		return nil, datatype.err()
	}
	version, rank := space.int(1), space.int(1)
	if space.bytes(2); version == 1 {
		space.bytes(4)
	}
	if rank > maxDims {
		return nil, format.Malformed("an array has %d dimensions", rank)
	}
	set := &dataset{file: f, object: obj, element: e, dims: make([]int, rank)}
	for i := range set.dims {
		if set.dims[i] = space.int(8); set.dims[i] < 0 {
			return nil, format.Malformed("an array has a negative size")
		}
	}
	return set, space.err()
}

// read returns the array's bytes, of which there are size.
func (d *dataset) read(size int) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	l, err := readLayout(d.object.find(msgLayout))
	switch {
	case err != nil:
		return nil, err
	case l.class == layoutCompact:
		return l.data.bytes(size), l.data.err()
	case l.address == undefined:
		return d.blank(size), nil
	case l.class == layoutChunked:
		return d.readChunks(l, size)
	}
	c := d.file.at(l.address)
	return c.bytes(size), c.err()
}

// layout says where an array's bytes are.
type layout struct {
	class   int
	address int     // of the bytes, or of the index of chunks
	chunk   []int   // its dimensions, then the size of an element
	data    *cursor // of a compact array
}

func readLayout(c *cursor) (layout, error) {
	l, version, rank := layout{data: c}, c.int(1), 0
	if version > 3 {
		return l, errNewerHDF5()
	}
	lengthSize := 2
	if version < 3 { // as MATLAB 7.4 writes
		rank, l.class, lengthSize = c.int(1), c.int(6)&0xff, 4
	} else if l.class = c.int(1); l.class == layoutChunked {
		rank = c.int(1)
	}
	if l.class > layoutChunked {
		return l, format.Malformed("an array has the unknown layout %d", l.class)
	}
	if l.class != layoutCompact {
		l.address, lengthSize = c.int(8), 0
	}
	for range rank {
		l.chunk = append(l.chunk, c.int(4))
	}
	c.bytes(lengthSize)
	return l, c.err()
}

// blank returns an array of the fill value, which stands for whatever was never written.
func (d *dataset) blank(size int) []byte {
	out := make([]byte, size)
	if c := d.object.find(msgFillValue); c != nil {
		if c.int(1) < 3 {
			c.bytes(2)
		}
		c.bytes(1)
		if fill := c.bytes(c.int(4)); len(fill) == d.element.size {
			for done := copy(out, fill); done < size; done *= 2 {
				copy(out[done:], out[:done])
			}
		}
	}
	return out
}

func (d *dataset) readChunks(l layout, size int) ([]byte, error) {
	rank := len(d.dims)
	if rank == 0 || len(l.chunk) != rank+1 {
		return nil, format.Malformed("an array and its chunks differ in rank")
	}
	shape := l.chunk[:rank]
	chunkSize, fits := byteSize(shape, d.element.size, d.file.maxBytes)
	if !fits || chunkSize == 0 {
		return nil, format.Malformed("an array has chunks of size %v", shape)
	}
	filters, err := d.filters(chunkSize)
	if err != nil {
		return nil, err
	}
	out := d.blank(size)
	origin := make([]int, rank)
	unread := len(d.file.data) // chunks do not overlap, so they cannot add up to more than the file
	err = d.file.walk(l.address, 8+8*(rank+1), d.file.newBudget(), func(key *cursor, address int) error {
		c := d.file.at(address)
		stored, skipped := c.bytes(key.int(4)), key.int(4)
		if unread -= len(stored); c.short || unread < 0 {
			return format.CutOff()
		}
		for i := range origin {
			if origin[i] = key.int(8); origin[i] < 0 || origin[i] >= d.dims[i] || origin[i]%shape[i] != 0 {
				return format.Malformed("a chunk lies outside its array")
			}
		}
		chunk, err := filters.undo(stored, skipped)
		if err == nil {
			place(out, chunk, d.dims, shape, origin)
		}
		return err
	})
	return out, err
}

// place copies a chunk into its array, without the parts that overhang.
func place(array, chunk []byte, dims, shape, origin []int) {
	arrayStep, chunkStep := len(array)/dims[0], len(chunk)/shape[0]
	array = array[origin[0]*arrayStep:]
	if len(dims) == 1 {
		copy(array, chunk)
		return
	}
	for i := range min(shape[0], dims[0]-origin[0]) {
		place(array[i*arrayStep:][:arrayStep], chunk[i*chunkStep:][:chunkStep], dims[1:], shape[1:], origin[1:])
	}
}

// pipeline undoes the filters of one array's chunks.
type pipeline struct {
	filters                []int
	elementSize, chunkSize int
	inflated, unshuffled   []byte
}

func (d *dataset) filters(chunkSize int) (*pipeline, error) {
	p := &pipeline{elementSize: d.element.size, chunkSize: chunkSize}
	c := d.object.find(msgFilters)
	if c == nil {
		return p, nil
	}
	version, count := c.int(1), c.int(1)
	if version != 1 {
		return nil, errNewerHDF5()
	}
	c.bytes(6)
	for range count {
		id, nameSize, _, values := c.int(2), c.int(2), c.int(2), c.int(2)
		c.bytes(nameSize + 4*(values+values&1))
		if !c.short && (id < filterDeflate || id > filterFletcher || slices.Contains(p.filters, id)) {
			return nil, format.Unsupported("an array is packed with HDF5 filter %d; save the file again with gzip compression", id)
		}
		p.filters = append(p.filters, id)
	}
	return p, c.err()
}

// undo returns a whole chunk, which is valid until the next call. Bit i of skipped says that filter i was not applied.
func (p *pipeline) undo(data []byte, skipped int) ([]byte, error) {
	var err error
	for i, filter := range slices.Backward(p.filters) {
		switch {
		case skipped>>i&1 != 0:
		case filter == filterFletcher:
			data, err = checkFletcher(data)
		case filter == filterShuffle:
			data = p.unshuffle(data)
		case slices.Contains(p.filters[:i], filterFletcher):
			data, err = p.inflate(data, p.chunkSize+4)
		default:
			data, err = p.inflate(data, p.chunkSize)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(data) != p.chunkSize {
		return nil, format.Malformed("a chunk has %d bytes, not %d", len(data), p.chunkSize)
	}
	return data, nil
}

func (p *pipeline) inflate(packed []byte, size int) ([]byte, error) {
	if size > inflate.MaxRatio*len(packed) {
		return nil, format.CutOff()
	}
	p.inflated = slices.Grow(p.inflated[:0], size)[:size]
	return p.inflated, unpack(p.inflated, packed)
}

// unshuffle puts back together elements whose first bytes were all stored first, then their second bytes, and so on.
func (p *pipeline) unshuffle(data []byte) []byte {
	p.unshuffled = append(p.unshuffled[:0], data...)
	count := len(data) / p.elementSize
	for place := range p.elementSize {
		for i, b := range data[place*count:][:count] {
			p.unshuffled[i*p.elementSize+place] = b
		}
	}
	return p.unshuffled
}

// checkFletcher verifies and removes a trailing Fletcher-32 checksum over big-endian words.
func checkFletcher(data []byte) ([]byte, error) {
	const modulus = 0xffff
	c := cursor{data: data}
	data = c.bytes(len(data) - 4)
	sum, sumOfSums := 0, 0
	for i := 0; i < len(data); i += 2 {
		if sum += int(data[i]) << 8; i+1 < len(data) {
			sum += int(data[i+1])
		}
		sum %= modulus
		sumOfSums = (sumOfSums + sum) % modulus
	}
	if c.int(2)%modulus != sum || c.int(2)%modulus != sumOfSums || c.short {
		return nil, format.Malformed("a chunk fails its checksum")
	}
	return data, nil
}
