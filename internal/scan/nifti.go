package scan

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"sulcus/internal/codec"
)

// niftiHeader holds the fields that matter, from either version of the header (nifti1.h and nifti2.h).
type niftiHeader struct {
	version              int
	order                binary.ByteOrder
	dim                  [8]int64
	pixdim               [8]float64
	datatype             uint16
	offset               float64
	scale                rescale
	units                byte
	qformCode, sformCode int32
	quaternion           [3]float64
	srow                 [12]float64
}

func parseNIfTI(head []byte) (h niftiHeader, err error) {
	length := 348
	if h.version = 1; signature(head).has(4, "n+2\x00") {
		h.version, length = 2, 540
	}
	if len(head) < length {
		return h, errCutOff
	}
	if h.order = binary.LittleEndian; binary.BigEndian.Uint32(head) == uint32(length) {
		h.order = binary.BigEndian
	}
	floats := func(into []float64, at int) {
		for i := range into {
			if h.version == 1 {
				into[i] = float64(math.Float32frombits(h.order.Uint32(head[at+4*i:])))
			} else {
				into[i] = math.Float64frombits(h.order.Uint64(head[at+8*i:]))
			}
		}
	}
	var scaling [3]float64 // vox_offset, scl_slope, scl_inter
	if h.version == 1 {
		for i := range h.dim {
			h.dim[i] = int64(int16(h.order.Uint16(head[40+2*i:])))
		}
		h.datatype, h.units = h.order.Uint16(head[70:]), head[123]
		h.qformCode, h.sformCode = int32(h.order.Uint16(head[252:])), int32(h.order.Uint16(head[254:]))
		floats(h.pixdim[:], 76)
		floats(scaling[:], 108)
		floats(h.quaternion[:], 256)
		floats(h.srow[:], 280)
	} else {
		for i := range h.dim {
			h.dim[i] = int64(h.order.Uint64(head[16+8*i:]))
		}
		h.datatype, h.units = h.order.Uint16(head[12:]), byte(h.order.Uint32(head[500:]))
		h.qformCode, h.sformCode = int32(h.order.Uint32(head[344:])), int32(h.order.Uint32(head[348:]))
		scaling[0] = float64(int64(h.order.Uint64(head[168:])))
		floats(h.pixdim[:], 104)
		floats(scaling[1:], 176)
		floats(h.quaternion[:], 352)
		floats(h.srow[:], 400)
	}
	// Voxels never start inside the header, whatever the offset says.
	h.offset = max(scaling[0], float64(length+4))
	if h.scale = (rescale{scaling[1], scaling[2]}); h.scale.slope == 0 || !finite(h.scale.slope) {
		h.scale = identity
	} else if !finite(h.scale.intercept) {
		h.scale.intercept = 0
	}
	return h, h.checkShape()
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// checkShape also sets the axes that are not in use to 1.
func (h *niftiHeader) checkShape() error {
	if h.dim[0] < 2 || h.dim[0] > 7 || !(h.offset <= MaxBytes) {
		return damaged("the NIfTI header declares %d dimensions, with voxels from byte %g", h.dim[0], h.offset)
	}
	for axis := int64(1); axis < 8; axis++ {
		if axis > h.dim[0] || axis > 3 && h.dim[axis] == 0 {
			h.dim[axis] = 1
		}
		if h.dim[axis] < 1 {
			return damaged("the NIfTI header declares an axis of length %d", h.dim[axis])
		}
	}
	if h.dim[3] > MaxSlices {
		return tooLarge(h.dim[3], "slices", MaxSlices)
	}
	return checkPixels(h.dim[1], h.dim[2])
}

// axes returns the step that each stored axis takes in the patient, from the sform or else the qform.
func (h *niftiHeader) axes() (steps [3]vector, sides [3]side, ok bool) {
	try := func(matrix func(row, column int) float64) bool {
		for axis := range steps { // NIfTI's space runs towards the right and the front
			steps[axis] = vector{-matrix(0, axis), -matrix(1, axis), matrix(2, axis)}
		}
		sides, ok = nearestSides(steps)
		return ok
	}
	if h.sformCode > 0 && try(func(row, column int) float64 { return h.srow[4*row+column] }) {
		return steps, sides, true
	}
	q := vector(h.quaternion)
	a := math.Sqrt(max(1-q.dot(q), 0))
	twice := func(w, x, y, z float64) float64 { return 2 * (float64(w*x) + float64(y*z)) }
	b, c, d := q[0], q[1], q[2]
	rotation := [3]vector{
		{1 - twice(c, c, d, d), twice(b, c, -a, d), twice(b, d, a, c)},
		{twice(b, c, a, d), 1 - twice(b, b, d, d), twice(c, d, -a, b)},
		{twice(b, d, -a, c), twice(c, d, a, b), 1 - twice(b, b, c, c)},
	}
	scale := h.voxelSize()
	if h.pixdim[0] < 0 {
		scale[2] = -scale[2]
	}
	ok = h.qformCode > 0 && try(func(row, column int) float64 { return rotation[row][column] * scale[column] })
	return steps, sides, ok
}

func (h *niftiHeader) voxelSize() (size vector) {
	for axis := range size {
		if size[axis] = math.Abs(h.pixdim[axis+1]); size[axis] == 0 || !finite(size[axis]) {
			size[axis] = 1
		}
	}
	return size
}

func (h *niftiHeader) grid() grid {
	// With no orientation, assume Analyze's, as nibabel does.
	g := grid{spacing: h.voxelSize(), sides: [3]side{left, anterior, superior}, measured: true}
	steps, sides, oriented := h.axes()
	millimetres := [8]float64{1, 1000, 1, 0.001, 1, 1, 1, 1}[h.units&7]
	for axis := range 3 {
		if g.size[axis] = int(h.dim[axis+1]); oriented {
			g.spacing[axis], g.sides, g.oriented = steps[axis].length(), sides, true
		}
		g.spacing[axis] *= millimetres
	}
	return g
}

// acquiredAxis guesses the axis along which slices were taken from the shape alone, so that the same volume gives
// the same slices however its axes are ordered: the axis of a thin slab, else the coarsest, else foot to head.
func (g grid) acquiredAxis() int {
	acquired, _ := g.storedAxis(superior)
	thinnest := acquired
	for axis := range 3 {
		if g.spacing[axis] > 1.01*g.spacing[acquired] {
			acquired = axis
		}
		if g.size[axis] < g.size[thinnest] {
			thinnest = axis
		}
	}
	if g.size[thinnest] == 1 || g.size[thinnest] < minAcross && g.isNearCube() && 2*g.size[thinnest] < g.size[acquired] {
		return thinnest
	}
	return acquired
}

type niftiType struct {
	name  string
	bytes int64
	read  func(data []byte, h *niftiHeader) samples
}

func niftiNumbers[T number](data []byte, h *niftiHeader) samples {
	return samples{values: overlay[T](data, h.order), rescale: h.scale}
}

func niftiColours(channels int) func([]byte, *niftiHeader) samples {
	return func(data []byte, _ *niftiHeader) samples {
		return greyOf(len(data)/channels, func(i int) (_, _, _ uint32) {
			return uint32(data[channels*i]), uint32(data[channels*i+1]), uint32(data[channels*i+2])
		})
	}
}

var niftiTypes = map[uint16]niftiType{
	2:    {"uint8", 1, niftiNumbers[uint8]},
	4:    {"int16", 2, niftiNumbers[int16]},
	8:    {"int32", 4, niftiNumbers[int32]},
	16:   {"float32", 4, niftiNumbers[float32]},
	64:   {"float64", 8, niftiNumbers[float64]},
	128:  {"RGB", 3, niftiColours(3)},
	256:  {"int8", 1, niftiNumbers[int8]},
	512:  {"uint16", 2, niftiNumbers[uint16]},
	768:  {"uint32", 4, niftiNumbers[uint32]},
	1024: {"int64", 8, niftiNumbers[int64]},
	1280: {"uint64", 8, niftiNumbers[uint64]},
	2304: {"RGBA", 4, niftiColours(4)},
}

func readNIfTI(file File, stream *bufio.Reader) (*Study, error) {
	head, _ := stream.Peek(headSize) // a short head is caught by its length
	h, err := parseNIfTI(head)
	if err != nil {
		return nil, err
	}
	kind, ok := niftiTypes[h.datatype]
	if !ok {
		return nil, unreadable(fmt.Sprintf("NIfTI data type %d", h.datatype), "save the magnitude as integers or float32")
	}
	size := h.dim[1] * h.dim[2] * h.dim[3] * kind.bytes
	volumes := float64(h.dim[4]) * float64(h.dim[5]) * float64(h.dim[6]) * float64(h.dim[7])
	total := int64(min(float64(size)*volumes, 1<<60))
	if size > MaxBytes {
		return nil, tooLarge(size, "bytes in a volume", MaxBytes)
	}
	if int64(h.offset)+total > file.capacity() {
		return nil, errCutOff
	}
	study := Study{Name: file.Name, Facts: Facts{Format: fmt.Sprintf("NIfTI-%d", h.version), Encoding: kind.name}}
	voxels := &volume{grid: h.grid(), load: func() (samples, error) {
		data, err := readVoxels(file, int64(h.offset), size, total)
		return kind.read(data, &h), err
	}}
	if length := size / h.dim[3]; file.onDisk {
		voxels.frame = func(place int) (samples, error) {
			data := codec.Buffers.Get(int(length))
			err := readPart(file, data, int64(h.offset)+int64(place)*length)
			frame := kind.read(data, &h)
			frame.borrowed = data
			return frame, err
		}
	}
	if voxels.acquired = voxels.acquiredAxis(); volumes > 1 {
		study.Note = fmt.Sprintf("the first of its %.0f volumes is read", volumes)
	} else if !voxels.oriented {
		study.Note = "it does not give its orientation, so left and right are unknown"
	}
	return voxels.study(study)
}

func readPart(file File, into []byte, offset int64) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer closeQuietly(content)
	_, err = content.(io.ReaderAt).ReadAt(into, offset)
	return err
}

// readVoxels reads the first size of the total bytes at an offset.
func readVoxels(file File, offset, size, total int64) ([]byte, error) {
	const heldBriefly = 1 << 26 // more than this of later volumes is streamed past
	if data := file.unpackAtOnce(offset + min(total, size+heldBriefly) + headSize); int64(len(data)) >= offset+total {
		if size < total {
			return slices.Clone(data[offset : offset+size]), nil
		}
		return data[offset : offset+size], nil
	}
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer closeQuietly(content)
	if _, err := io.CopyN(io.Discard, content, offset); err != nil {
		return nil, err
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(content, data); err != nil {
		return nil, err
	}
	if _, inPlace := content.(io.Seeker); inPlace || total > MaxBytes {
		return data, nil
	}
	// Gzip and zip check their sums at the very end.
	if rest, err := io.CopyN(io.Discard, content, total-size+headSize); err != nil && (rest < total-size || !errors.Is(err, io.EOF)) {
		return nil, err
	}
	return data, nil
}
