// Package evaluate scores a model on labelled slices, through the same path as the command and the page, and writes
// metrics.json and report.html. It must not know how the model was trained, and it chooses nothing.
package evaluate

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"sulcus/internal/classify"
	"sulcus/internal/dataset"
	"sulcus/internal/progress"
	"sulcus/internal/scan"
)

// Scored is one model's verdicts on some slices of a set.
type Scored struct {
	set       *dataset.Set
	classes   []string // the model's
	outcomes  []outcome
	studies   map[string]classify.Record                  // the summary of each volume
	recognise func(*dataset.Item) (picture, patient bool) // nil unless the model's training pictures are known
}

type outcome struct {
	item    int
	verdict classify.Verdict
	plane   scan.Plane
	// outlined is set if the slice has a mask that is not empty, and pointed if the heat map's peak lies in it.
	outlined, pointed bool
}

// Score classifies some items of a prepared set, or every item of any set if items is nil. The log may be nil.
func Score(ctx context.Context, pool *classify.Pool, set *dataset.Set, items []int, log *progress.Log) (*Scored, error) {
	if _, err := newView(set.Classes, pool.Model.Classes); err != nil {
		return nil, err
	}
	s := scorer{pool: pool, set: set, outcomes: make([]outcome, len(set.Items)), open: map[string][]classify.Verdict{}, studies: map[string]classify.Record{}}
	var err error
	switch {
	case items == nil:
		items, err = set.All(), set.ReadAll(ctx, log, "Scoring", s.score)
	case len(items) == 0:
		err = errors.New("there are no slices to score")
	default:
		bar := log.Start("Scoring", len(items))
		defer bar.Finish()
		err = set.Each(ctx, items, func(i int, sample dataset.Sample) error {
			defer bar.Add(1)
			return s.score(i, sample)
		})
	}
	if err != nil {
		return nil, err
	}
	scored := &Scored{set: set, classes: pool.Model.Classes, studies: s.studies}
	for _, i := range items {
		scored.outcomes = append(scored.outcomes, s.outcomes[i])
	}
	return scored, nil
}

type scorer struct {
	pool     *classify.Pool
	set      *dataset.Set
	outcomes []outcome

	mu      sync.Mutex
	open    map[string][]classify.Verdict // of every slice of each volume met
	studies map[string]classify.Record
}

func (s *scorer) score(i int, sample dataset.Sample) error {
	verdict, err := s.verdict(s.set.Items[i].Study, sample)
	if err != nil {
		return fmt.Errorf("%s: %w", s.set.Name(i), err)
	}
	o := outcome{item: i, verdict: verdict, outlined: sample.Mask != nil}
	if sample.Study.Volume {
		o.plane = sample.Study.Plane()
	}
	if peak := verdict.Heat.Peak; o.outlined {
		o.pointed = sample.Mask[peak[1]*sample.Slice.Width+peak[0]] > 0
	}
	// Only a mistake's map is ever drawn.
	if dataset.CanonicalClass(s.pool.Model.Classes[verdict.Class]) == s.set.Classes[s.set.Items[i].Label] {
		o.verdict.Heat = nil
	}
	s.outcomes[i] = o
	return nil
}

// verdict classifies a volume whole, the first time that it is met, so that its summary is the one a user would get.
// One volume's slices come from one goroutine.
func (s *scorer) verdict(study string, sample dataset.Sample) (classify.Verdict, error) {
	if study == "" {
		return s.pool.Classify(sample.Slice)
	}
	s.mu.Lock()
	verdicts := s.open[study]
	s.mu.Unlock()
	if verdicts != nil {
		return verdicts[sample.Index], nil
	}
	verdicts = make([]classify.Verdict, sample.Study.Len())
	for i := range verdicts {
		slice, err := sample.Study.Slice(i)
		if err == nil {
			verdicts[i], err = s.pool.Classify(slice)
		}
		if err != nil {
			return classify.Verdict{}, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[study], s.studies[study] = verdicts, classify.Summarise(s.pool.Model, sample.Study, verdicts)
	return verdicts[sample.Index], nil
}
