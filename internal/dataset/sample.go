package dataset

import (
	"bytes"
	"fmt"
	"slices"
	"unsafe"

	"sulcus/internal/scan"
	"sulcus/model"
)

// A Sample is an item's pixels.
type Sample struct {
	Slice *scan.Slice
	// Mask is 1 inside the tumour and 0 outside, on the slice's grid. It is nil if the mask is unknown or empty.
	Mask []float32
	// Study is what the slice is cut from, in the item's plane, and Index is the slice's number there.
	Study *scan.Study
	Index int
}

// Picture is the slice as a model's preprocessor takes it.
func (s Sample) Picture() model.Picture {
	return model.Picture{Width: s.Slice.Width, Height: s.Slice.Height, Pix: s.Slice.Pix}
}

func (s Sample) recycle() {
	s.Slice.Recycle()
	(&scan.Slice{Pix: s.Mask}).Recycle()
}

// A reader holds an item's studies open, for it and the other slices of its volume.
type reader struct{ image, mask *scan.Study }

func newReader(item *Item) (r reader, err error) {
	if r.image, err = item.image.open(); err == nil && item.mask != nil {
		r.mask, err = item.mask.open()
	}
	return r, err
}

// sliceOf decodes an item's slice of its image or its mask.
func sliceOf(study *scan.Study, item *Item) (sample Sample, err error) {
	sample = Sample{Study: study, Index: item.slice}
	if item.plane != scan.UnknownPlane {
		if sample.Study, err = study.Reslice(item.plane); err != nil {
			return Sample{}, err
		}
	}
	sample.Slice, err = sample.Study.Slice(item.slice)
	return sample, err
}

func (s Sample) grid() string {
	return fmt.Sprintf("%d×%d×%d", s.Slice.Width, s.Slice.Height, s.Study.Len())
}

func (r reader) read(item *Item) (Sample, error) {
	sample, err := sliceOf(r.image, item)
	if err != nil {
		return Sample{}, err
	}
	mask := Sample{Study: r.image}
	switch own := r.image.Figshare; {
	case r.mask != nil:
		mask, err = sliceOf(r.mask, item)
	case own != nil && own.Mask != nil:
		mask.Slice, err = own.Mask()
	}
	switch {
	case err != nil || mask.Slice == nil:
		return sample, err
	case mask.grid() != sample.grid():
		return Sample{}, fmt.Errorf("%s: the mask is %s and its image, %s, is %s; save the mask on its image's grid",
			mask.Study.Name, mask.grid(), r.image.Name, sample.grid())
	case !binarise(mask.Slice.Pix, mask.Study.Facts.Format == "JPEG"):
		mask.Slice.Recycle()
		return sample, nil
	case item.class == model.NoTumor:
		return Sample{}, fmt.Errorf("%s: the mask outlines a tumour, but its image, %s, is labelled %s; correct one of them",
			mask.Study.Name, r.image.Name, model.NoTumor)
	}
	sample.Mask = mask.Slice.Pix
	return sample, nil
}

// binarise makes every label above zero 1, and reports whether there is any. A mask that is lossy, or was
// interpolated to square pixels, has soft edges and is cut at half.
func binarise(mask []float32, lossy bool) (outlined bool) {
	var peak, threshold float32
	blocks, soft := markedBlocks(mask), lossy
	for _, block := range blocks {
		for _, value := range block {
			if value > peak {
				peak = value
			}
			soft = soft || value != float32(int32(value))
		}
	}
	if soft {
		threshold = peak / 2
	}
	for _, block := range blocks {
		for i, value := range block {
			if block[i] = 0; value > threshold {
				block[i] = 1
			}
		}
	}
	return peak > 0
}

// markedBlocks cuts a mask into blocks and leaves out those of all zeros, which are most, and quickest told as bytes.
func markedBlocks(mask []float32) (blocks [][]float32) {
	const size = 128
	var blank [4 * size]byte
	for block := range slices.Chunk(mask, size) {
		if raw := unsafe.Slice((*byte)(unsafe.Pointer(&block[0])), 4*len(block)); !bytes.Equal(raw, blank[:len(raw)]) {
			blocks = append(blocks, block)
		}
	}
	return blocks
}
