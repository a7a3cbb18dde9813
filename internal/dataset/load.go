package dataset

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync/atomic"

	"sulcus/internal/codec"
	"sulcus/internal/progress"
	"sulcus/kernels"
	"sulcus/model"
)

// byOrigin groups items by the study that they are cut from.
func (s *Set) byOrigin(items []int) [][]int {
	var runs [][]int
	position := map[*origin]int{}
	for _, i := range items {
		p, ok := position[s.Items[i].image]
		if !ok {
			p = len(runs)
			position[s.Items[i].image] = p
			runs = append(runs, nil)
		}
		runs[p] = append(runs[p], i)
	}
	return runs
}

// Each decodes the given items and calls use with each, from GOMAXPROCS goroutines at most and in no set order.
// The sample's pixels are reused once use returns. It stops at the first error.
func (s *Set) Each(ctx context.Context, items []int, use func(i int, sample Sample) error) error {
	// Beside a large prepared set, the collector would let the garbage of decoding pile up to the set's own size.
	// A collection visits every item, so in a longer set they come less often.
	collectEvery := max(16<<20, 4096*int64(len(s.Items))) // pixels
	var decoded atomic.Int64
	runs := s.byOrigin(items)
	return parallel(ctx, len(runs), func(run int) error {
		r, err := newReader(&s.Items[runs[run][0]])
		if err != nil {
			return err
		}
		for _, i := range runs[run] {
			sample, err := r.read(&s.Items[i])
			if err != nil {
				return err
			}
			if err := cmp.Or(use(i, sample), ctx.Err()); err != nil {
				return err
			}
			n := int64(len(sample.Slice.Pix))
			sample.recycle()
			if total := decoded.Add(n); total/collectEvery != (total-n)/collectEvery {
				runtime.GC()
			}
		}
		return nil
	})
}

// Fingerprint decodes every item to fill in its fingerprint, unless that is done. The log may be nil.
func (s *Set) Fingerprint(ctx context.Context, log *progress.Log) error {
	if s.fingerprinted {
		return nil
	}
	return s.ReadAll(ctx, log, "Reading slices", func(int, Sample) error { return nil })
}

// ReadAll is Each for every item, under a progress bar with the given title. It fills in the fingerprints as it goes.
func (s *Set) ReadAll(ctx context.Context, log *progress.Log, title string, use func(i int, sample Sample) error) error {
	bar := log.Start(title, len(s.Items))
	defer bar.Finish()
	err := s.Each(ctx, s.All(), func(i int, sample Sample) error {
		defer bar.Add(1)
		if !s.fingerprinted {
			s.Items[i].Fingerprint = FingerprintOf(sample.Slice.Pix, sample.Slice.Width, sample.Slice.Height)
		}
		return use(i, sample)
	})
	if err == nil && !s.fingerprinted { // a fingerprinted set is only read, so several may read it at once
		s.fingerprinted = true
	}
	return err
}

// maxPreparedPixels keeps every position in a prepared set within the 32 bits that a device indexes with.
const maxPreparedPixels = math.MaxInt32

// Prepare decodes every item, and its mask, to a network's input size, and fingerprints it in the same pass.
// Picture i is item i. The log may be nil.
func (s *Set) Prepare(ctx context.Context, recipe model.Preprocess, log *progress.Log) (*kernels.Images, error) {
	size := recipe.Width * recipe.Height
	if int64(size)*int64(len(s.Items)) > maxPreparedPixels {
		return nil, fmt.Errorf("%d slices of %d×%d pixels are too many to hold: the limit at that size is %d; use a smaller input or fewer slices",
			len(s.Items), recipe.Width, recipe.Height, maxPreparedPixels/size)
	}
	images := &kernels.Images{H: recipe.Height, W: recipe.Width, Pixels: make([]uint16, size*len(s.Items))}
	if slices.ContainsFunc(s.Items, func(item Item) bool { return item.HasMask }) {
		images.Masks, images.Masked = make([]uint8, len(images.Pixels)), make([]bool, len(s.Items))
	}
	var spare codec.Pool[float32]
	err := s.ReadAll(ctx, log, "Reading slices", func(i int, sample Sample) error {
		picture, fitted := sample.Picture(), spare.Get(size)
		defer spare.Put(fitted)
		frame := recipe.Fit(picture, fitted)
		images.Set(i, fitted)
		if s.Items[i].HasMask {
			images.Masked[i] = true
		}
		if picture.Pix = sample.Mask; sample.Mask != nil {
			recipe.FitMask(picture, frame, images.Masks[i*size:][:size])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return images, nil
}
