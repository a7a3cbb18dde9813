package dataset

import (
	"context"
	"fmt"
	"slices"

	"sulcus/internal/progress"
)

// Without gives the set less every copy of a picture in others, and every slice with one of their patients' IDs.
func (s *Set) Without(ctx context.Context, others *Set, log *progress.Log) (*Set, error) {
	for _, set := range []*Set{others, s} {
		if err := set.Fingerprint(ctx, log); err != nil {
			return nil, err
		}
	}
	recognise, kept := others.Seen(others.All()).Recogniser(), s.relabel(s.Classes)
	kept.Items = slices.DeleteFunc(kept.Items, func(item Item) bool {
		picture, patient := recognise(&item)
		return picture || patient
	})
	if empty := slices.Index(kept.ClassCounts(kept.All()), 0); empty >= 0 {
		return nil, fmt.Errorf("every slice of the class %s is of an excluded picture or patient", kept.Classes[empty])
	}
	return kept, nil
}
