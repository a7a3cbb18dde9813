package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"sulcus/internal/scan"
	"sulcus/model"
)

// cutAll gives the items of each entry.
func cutAll(entries []entry) (cuts [][]Item, notes []string, err error) {
	cuts = make([][]Item, len(entries))
	c := cutter{keepClear: slices.ContainsFunc(entries, func(e entry) bool { return e.class == model.NoTumor })}
	err = parallel(context.Background(), len(entries), func(i int) (err error) {
		cuts[i], err = c.cut(entries[i])
		return err
	})
	if noted := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.note == "" }); len(noted) > 0 {
		notes = append(notes, fmt.Sprintf("%s came with a note, such as %s: %s.", plural(len(noted), "scan"), noted[0].name, noted[0].note))
	}
	if n := int(c.blank.Load()); n > 0 {
		notes = append(notes, fmt.Sprintf("left out %s of volumes.", plural(n, "blank slice")))
	}
	if n := int(c.clear.Load()); n > 0 && c.keepClear {
		notes = append(notes, fmt.Sprintf("labelled %s of tumour volumes %s, as their masks are empty there.", plural(n, "slice"), model.NoTumor))
	} else if n > 0 {
		notes = append(notes, fmt.Sprintf("left out %s of tumour volumes, as their masks are empty there.", plural(n, "slice")))
	}
	return cuts, notes, err
}

// A cutter cuts volumes into items, and counts the slices that do not get their volume's label.
type cutter struct {
	keepClear    bool // the source has a tumour-free class, for slices that the tumour does not reach
	blank, clear atomic.Int64
}

func (c *cutter) cut(e entry) ([]Item, error) {
	item := Item{Name: e.name, Patient: e.patient, HasMask: e.mask != nil || e.ownMask, class: e.class, image: e.image, mask: e.mask}
	if !e.volume {
		return []Item{item}, nil
	}
	item.Patient = cmp.Or(e.patient, "volume\x00"+absolute(e.image.files[0].Name))
	reader, err := newReader(&item)
	if err != nil {
		return nil, err
	}
	planes := e.planes
	if len(planes) == 0 {
		planes = []scan.Plane{reader.image.Plane()}
	}
	var items []Item
	for _, item.plane = range planes {
		study, err := reader.image.Reslice(item.plane)
		if err != nil {
			return nil, err
		}
		item.Study = e.name + "#" + cmp.Or(item.plane.String(), "slice")
		for item.slice = range study.Len() {
			item.Name, item.class = fmt.Sprintf("%s-%d", item.Study, item.slice), e.class
			sample, err := reader.read(&item)
			if err != nil {
				return nil, err
			}
			pixels := sample.Slice.Pix
			blank := !slices.ContainsFunc(pixels, func(v float32) bool { return v != pixels[0] })
			if sample.recycle(); blank {
				c.blank.Add(1)
				continue
			}
			if item.HasMask && sample.Mask == nil && e.class != model.NoTumor {
				if c.clear.Add(1); !c.keepClear {
					continue
				}
				item.class = model.NoTumor
			}
			items = append(items, item)
		}
	}
	if len(items) == 0 {
		return nil, fmt.Errorf("%s: the volume, or its mask, is blank throughout; take it out of the data", reader.image.Name)
	}
	return items, nil
}
