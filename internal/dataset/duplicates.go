package dataset

import (
	"slices"

	"sulcus/model"
)

// forest is a union-find structure in which a group's root is its lowest member.
type forest []int

func (f forest) root(i int) int {
	for f[i] != i {
		f[i] = f[f[i]]
		i = f[i]
	}
	return i
}

func (f forest) join(a, b int) {
	a, b = f.root(a), f.root(b)
	f[max(a, b)] = min(a, b)
}

func (f forest) flatten() forest {
	for i := range f {
		f[i] = f.root(i)
	}
	return f
}

// pictures gives, for each item of a fingerprinted set, the first item that shows the same picture.
func (s *Set) pictures() forest {
	s.findPictures.Do(func() {
		pictures, index := forest(s.All()), emptyIndex(len(s.Items))
		var indexed []int
		first := map[Fingerprint]int{}
		for i := range s.Items {
			f := &s.Items[i].Fingerprint
			if *f == (Fingerprint{}) {
				continue
			}
			// An exact copy is the same picture whatever the data says of it, and adds nothing to the index.
			if j, ok := first[*f]; ok {
				pictures.join(i, j)
				continue
			}
			first[*f] = i
			joined := func(n int) bool { return pictures.root(indexed[n]) == pictures.root(i) }
			for n, similarity := range index.copies(f, joined) {
				if j := indexed[n]; s.samePicture(i, j, similarity) {
					pictures.join(i, j)
				}
			}
			index.add(f)
			indexed = append(indexed, i)
		}
		s.firstPicture = pictures.flatten()
	})
	return s.firstPicture
}

// samePicture weighs the likeness of two items against what the data says of them.
func (s *Set) samePicture(i, j int, similarity float64) bool {
	a, b := &s.Items[i], &s.Items[j]
	if a.Study != "" && a.Study == b.Study {
		return false // neighbouring slices of a volume are alike without being copies
	}
	// Within a patient, a merely likely copy is a neighbouring slice; between two, a look-alike.
	identified := a.Patient != "" && b.Patient != ""
	return similarity >= sureCopy || !identified && !s.conflicting([]int{i, j})
}

// Groups gives, for each item of a fingerprinted set, the first item that cannot be told to be another person's:
// items are joined by patient and by being copies of one picture, across sources too.
func (s *Set) Groups() []int {
	groups := slices.Clone(s.pictures())
	first := map[string]int{}
	for i := range s.Items {
		patient := s.Items[i].Patient
		if j, ok := first[patient]; ok {
			groups.join(i, j)
		} else if patient != "" {
			first[patient] = i
		}
	}
	return groups.flatten()
}

// Duplicate is two or more items that show one picture.
type Duplicate struct {
	Items []int
	// Conflict is set when their labels cannot all be true.
	Conflict bool
}

// Duplicates lists the pictures that a fingerprinted set holds more than once.
func (s *Set) Duplicates() []Duplicate {
	members := make([][]int, len(s.Items))
	for i, first := range s.pictures() {
		members[first] = append(members[first], i)
	}
	var duplicates []Duplicate
	for _, items := range members {
		if len(items) > 1 {
			duplicates = append(duplicates, Duplicate{Items: items, Conflict: s.conflicting(items)})
		}
	}
	return duplicates
}

func (s *Set) conflicting(items []int) bool {
	var classes []string
	for c, n := range s.ClassCounts(items) {
		if n > 0 {
			classes = append(classes, s.Classes[c])
		}
	}
	// A tumour of no stated type agrees with any one type.
	if len(classes) == 2 && slices.Contains(classes, AnyTumor) {
		return slices.Contains(classes, model.NoTumor)
	}
	return len(classes) > 1
}
