package dataset

import (
	"errors"
	"fmt"
	"slices"
)

// By names what a split keeps on one side.
type By string

const (
	// ByPatient keeps each patient, and each group of duplicates, on one side.
	ByPatient By = "patient"
	// BySlice deals slices at random, as the papers do. Its figures are inflated.
	BySlice By = "slice"
)

// SplitOptions says how to cut a set.
type SplitOptions struct {
	By   By // ByPatient when empty
	Seed uint64
	// Validation and Test are shares of the slices, and may be 0. Training gets the rest.
	Validation, Test float64
}

// DefaultSplit is by patient, with 15% each for validation and test.
func DefaultSplit() SplitOptions { return SplitOptions{By: ByPatient, Validation: 0.15, Test: 0.15} }

// Protocol is what a reader must know about a split to judge a figure measured on it.
type Protocol struct {
	By       By       `json:"by"`
	Inflated bool     `json:"inflated"`
	Notes    []string `json:"notes,omitempty"`
}

// Split is three disjoint, ascending lists of positions in Set.Items.
type Split struct {
	Train, Validation, Test []int
	Protocol
}

// Check reports options that no set could be split with.
func (o SplitOptions) Check() error {
	if o.By != "" && o.By != ByPatient && o.By != BySlice {
		return fmt.Errorf("unknown split %q: use %s or %s", o.By, ByPatient, BySlice)
	}
	if valid := o.Validation >= 0 && o.Test >= 0 && o.Validation+o.Test < 1; !valid {
		return fmt.Errorf("validation share %g and test share %g: each must be 0 or more, and together less than 1", o.Validation, o.Test)
	}
	return nil
}

// Split cuts the set once, stratified by class and by source.
func (s *Set) Split(o SplitOptions) (Split, error) {
	groups, protocol, err := s.groupsToDeal(s.All(), o)
	if err != nil {
		return Split{}, err
	}
	parts := s.deal(groups, []float64{1 - o.Validation - o.Test, o.Test, o.Validation})
	split := Split{Train: itemsOf(parts[0]), Test: itemsOf(parts[1]), Validation: itemsOf(parts[2]), Protocol: protocol}
	return s.checked(split, o.Validation > 0, o.Test > 0)
}

// Folds gives k splits whose test parts cover the set once. A source with k folds of its own keeps them, and the
// others are dealt. Each validation part is the share o.Validation of its training folds; o.Test is not used.
func (s *Set) Folds(k int, o SplitOptions) ([]Split, error) {
	o.Test = 0
	groups, protocol, err := s.groupsToFold(s.All(), k, o)
	if err != nil {
		return nil, err
	}
	if !protocol.Inflated {
		protocol.Notes = append(protocol.Notes, s.pinOwnFolds(groups, k)...)
	}
	folds := s.deal(groups, equalShares(k))
	empty := slices.IndexFunc(folds, func(fold []group) bool { return len(fold) == 0 })
	if empty >= 0 && slices.ContainsFunc(groups, func(g group) bool { return g.pinned > 0 }) {
		return nil, fmt.Errorf("fold %d of %d is empty once each patient is kept in one fold: give all of a patient's rows the same fold, or remove that column", empty+1, k)
	}
	splits := make([]Split, k)
	for f := range folds {
		rest := allBut(folds, f)
		for i := range rest {
			// A new order, or the same patients would validate every fold.
			rest[i].pinned, rest[i].order = 0, mix(rest[i].order+uint64(f)+1)
		}
		parts := s.deal(rest, []float64{1 - o.Validation, o.Validation})
		split := Split{Train: itemsOf(parts[0]), Validation: itemsOf(parts[1]), Test: itemsOf(folds[f]), Protocol: protocol}
		if splits[f], err = s.checked(split, o.Validation > 0, true); err != nil {
			return nil, fmt.Errorf("fold %d of %d: %w", f+1, k, err)
		}
	}
	return splits, nil
}

// InnerFolds gives k splits of a training part, whose validation parts cover it once. They have no test part.
func (s *Set) InnerFolds(items []int, k int, o SplitOptions) ([]Split, error) {
	groups, protocol, err := s.groupsToFold(items, k, o)
	if err != nil {
		return nil, err
	}
	folds := s.deal(groups, equalShares(k))
	splits := make([]Split, k)
	for f := range folds {
		split := Split{Train: itemsOf(allBut(folds, f)), Validation: itemsOf(folds[f]), Protocol: protocol}
		if splits[f], err = s.checked(split, true, false); err != nil {
			return nil, fmt.Errorf("inner fold %d of %d: %w", f+1, k, err)
		}
	}
	return splits, nil
}

func (s *Set) groupsToFold(items []int, k int, o SplitOptions) ([]group, Protocol, error) {
	if k < 2 {
		return nil, Protocol{}, fmt.Errorf("%d folds: cross-validation needs at least 2", k)
	}
	groups, protocol, err := s.groupsToDeal(items, o)
	if err == nil && len(groups) < k {
		err = fmt.Errorf("%d folds from %d patients or distinct images: ask for fewer folds, or add data", k, len(groups))
	}
	return groups, protocol, err
}

// groupsToDeal gathers items into the groups that a split may not cut.
func (s *Set) groupsToDeal(items []int, o SplitOptions) ([]group, Protocol, error) {
	if err := o.Check(); err != nil {
		return nil, Protocol{}, err
	}
	if o.By == BySlice {
		note := "Split by slice: neighbouring slices of one patient lie on both sides, so every figure is inflated."
		return s.gather(items, s.All(), o.Seed), Protocol{By: BySlice, Inflated: true, Notes: []string{note}}, nil
	}
	if !s.fingerprinted {
		return nil, Protocol{}, errors.New("a set must be prepared or fingerprinted before it is split by patient")
	}
	return s.gather(items, s.Groups(), o.Seed), Protocol{By: ByPatient, Notes: append(s.LeakNotes(items), s.conflictNotes()...)}, nil
}

// pinOwnFolds fixes each group to the fold that most of its slices name, in sources that have k folds.
func (s *Set) pinOwnFolds(groups []group, k int) (notes []string) {
	for _, source := range s.Sources {
		if source.Folds == k {
			notes = append(notes, fmt.Sprintf("%s keeps its own %d folds.", source.Name, k))
		} else if source.Folds > 0 {
			notes = append(notes, fmt.Sprintf("%s has %s of its own, not %d, so its patients were dealt anew.", source.Name, plural(source.Folds, "fold"), k))
		}
	}
	moved := 0
	for g := range groups {
		votes, cast := make([]int, k+1), 0
		for _, i := range groups[g].items {
			if item := &s.Items[i]; item.Fold > 0 && s.Sources[item.Source].Folds == k {
				votes[item.Fold]++
				cast++
			}
		}
		groups[g].pinned = slices.Index(votes, slices.Max(votes))
		moved += cast - slices.Max(votes)
	}
	if moved > 0 {
		notes = append(notes, fmt.Sprintf("%s changed fold, to keep each patient and each group of duplicates in one.", plural(moved, "slice")))
	}
	return notes
}

// checked refuses a split that cannot be trained or scored, and notes the classes that a part lacks.
func (s *Set) checked(split Split, wantValidation, wantTest bool) (Split, error) {
	split.Notes = slices.Clone(split.Notes)
	inTrain, inValidation, inTest := s.ClassCounts(split.Train), s.ClassCounts(split.Validation), s.ClassCounts(split.Test)
	for c, class := range s.Classes {
		if inTrain[c] == 0 && inValidation[c]+inTest[c] > 0 {
			return Split{}, fmt.Errorf("no slice of class %s is left for training: it has too few patients or distinct images; add some, or leave the class out", class)
		}
	}
	for _, part := range []struct {
		name   string
		wanted bool
		counts []int
	}{{"validation", wantValidation, inValidation}, {"test", wantTest, inTest}} {
		if !part.wanted {
			continue
		}
		if slices.Max(part.counts) == 0 {
			return Split{}, fmt.Errorf("nothing is left for the %s part: a class needs at least three patients or distinct images; add data", part.name)
		}
		for c, n := range part.counts {
			if n == 0 {
				split.Notes = append(split.Notes, fmt.Sprintf("A %s part has no slice of class %s, which has too few patients.", part.name, s.Classes[c]))
			}
		}
	}
	return split, nil
}

func equalShares(k int) []float64 { return slices.Repeat([]float64{1 / float64(k)}, k) }

func allBut(folds [][]group, f int) []group {
	return append(slices.Concat(folds[:f]...), slices.Concat(folds[f+1:]...)...)
}

func itemsOf(groups []group) []int {
	var items []int
	for _, g := range groups {
		items = append(items, g.items...)
	}
	slices.Sort(items)
	return items
}
