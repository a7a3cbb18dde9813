// Package dataset turns folders, manifests and Figshare's files into labelled slices, finds their patients and
// duplicates, and splits them so that no patient lies on two sides. It reads scans only through package scan,
// and must not know how a network is built, trained or scored.
package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"sulcus/internal/scan"
	"sulcus/model"
)

// A Set lists labelled slices. Their pixels stay on disk until Each or Prepare asks for them.
type Set struct {
	// Classes are canonical names in alphabetical order, with no_tumor last.
	Classes []string
	Items   []Item
	Sources []Source
	// Notes say what was passed over or assumed, for the user to read.
	Notes []string

	fingerprinted bool
	findPictures  sync.Once
	firstPicture  forest
}

// A Source is one DATA argument.
type Source struct {
	Name  string // short, unique in its set, and free of the folders above it
	Kind  string // "manifest", "folders" or "figshare"
	Folds int    // how many folds of its own it has
}

// An Item is one labelled slice.
type Item struct {
	// Name is the file's path inside its source and, for a slice of a volume, its plane and number.
	Name   string
	Source int // position in Set.Sources
	Label  int // position in Set.Classes
	// Patient is equal for one patient's slices, or empty when unknown. It may come from a header: never store or show it.
	Patient string `json:"-"`
	// Study is equal for the slices of one volume in one plane, and empty for a single picture.
	Study string
	Fold  int // its source's own fold, from 1; 0 for none
	// HasMask is set if the tumour's outline is known. A tumour-free slice's is known to be empty.
	HasMask bool
	// Fingerprint is filled by Prepare or Fingerprint.
	Fingerprint Fingerprint

	class       string
	image, mask *origin
	plane       scan.Plane
	slice       int
}

// Open lists the slices of one or more DATA arguments. Each is a CSV manifest, a folder holding labels.csv, a folder
// or zip of class folders, Figshare's .mat files, or LABEL=PATH for scans that are all of one class.
func Open(paths ...string) (*Set, error) {
	if len(paths) == 0 {
		return nil, errors.New("no DATA: name a folder of class folders or a CSV manifest")
	}
	arguments, err := parseArguments(paths)
	if err != nil {
		return nil, err
	}
	s := &Set{}
	for _, a := range arguments {
		list := listFolder
		if a.manifest != "" {
			list = listManifest
		}
		found, err := list(a)
		if err != nil {
			return nil, err
		}
		if err := s.add(a, found); err != nil {
			return nil, err
		}
	}
	for i := range s.Items {
		if !slices.Contains(s.Classes, s.Items[i].class) {
			s.Classes = append(s.Classes, s.Items[i].class)
		}
	}
	slices.SortFunc(s.Classes, compareClasses)
	for i := range s.Items {
		item := &s.Items[i]
		item.Label = slices.Index(s.Classes, item.class)
		item.HasMask = item.HasMask || item.class == model.NoTumor
	}
	return s, nil
}

// A listing is what a source holds, before its volumes are cut into slices.
type listing struct {
	kind    string
	entries []entry
	notes   []string
}

// add appends a source and its slices.
func (s *Set) add(a argument, found listing) error {
	source := Source{Name: a.name(), Kind: found.kind}
	for n := 2; slices.ContainsFunc(s.Sources, func(other Source) bool { return other.Name == source.Name }); n++ {
		source.Name = fmt.Sprintf("%s (%d)", a.name(), n)
	}
	var folds []string
	for _, e := range found.entries {
		if e.fold != "" {
			folds = append(folds, e.fold)
		}
	}
	slices.SortFunc(folds, scan.CompareNames)
	folds = slices.Compact(folds)
	source.Folds = len(folds)
	rank := map[string]int{}
	for i, fold := range folds {
		rank[fold] = i + 1
	}

	cuts, notes, err := cutAll(found.entries)
	if err != nil {
		return err
	}
	for e, items := range cuts {
		for _, item := range items {
			item.Source, item.Fold = len(s.Sources), rank[found.entries[e].fold]
			if item.Study != "" {
				item.Study = source.Name + "/" + item.Study
			}
			s.Items = append(s.Items, item)
		}
	}
	for _, note := range append(found.notes, notes...) {
		s.Notes = append(s.Notes, source.Name+": "+note)
	}
	s.Sources = append(s.Sources, source)
	return nil
}

// All lists the position of every item.
func (s *Set) All() []int {
	all := make([]int, len(s.Items))
	for i := range all {
		all[i] = i
	}
	return all
}

// Labels lists the label of every item.
func (s *Set) Labels() []int {
	labels := make([]int, len(s.Items))
	for i := range labels {
		labels[i] = s.Items[i].Label
	}
	return labels
}

// ClassCounts counts the given items of each class.
func (s *Set) ClassCounts(items []int) []int {
	counts := make([]int, len(s.Classes))
	for _, i := range items {
		counts[s.Items[i].Label]++
	}
	return counts
}

// Name names item i for a reader, with its source. Of a file outside its source's folder it gives the last folder only.
func (s *Set) Name(i int) string {
	name, source := s.Items[i].Name, s.Sources[s.Items[i].Source].Name
	if parts := strings.Split(name, "/"); parts[0] == ".." && len(parts) > 2 {
		name = "…/" + strings.Join(parts[len(parts)-2:], "/")
	}
	if strings.HasPrefix(name, source+"/") || strings.HasPrefix(name, source+"#") || name == source {
		return name
	}
	return source + "/" + name
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
