package dataset

import (
	"fmt"
	"strings"

	"github.com/samber/lo"
)

// LeakNotes names the sources in which some of the items have no patient ID, and those that may share patients unnoticed.
func (s *Set) LeakNotes(items []int) []string {
	anonymous := make([]int, len(s.Sources))
	for _, i := range items {
		if s.Items[i].Patient == "" {
			anonymous[s.Items[i].Source]++
		}
	}
	var notes []string
	for source, n := range anonymous {
		if n > 0 {
			notes = append(notes, fmt.Sprintf("%s has no patient IDs for %s. Duplicates count as one patient, but other slices of one person cannot be told apart, so patients may still leak.",
				s.Sources[source].Name, plural(n, "slice")))
		}
	}
	return append(notes, s.namesakeNotes()...)
}

// namesakeNotes names the sources that use the same IDs for what count as different people.
func (s *Set) namesakeNotes() (notes []string) {
	first, namesakes := map[string]*Item{}, map[[2]int]map[string]bool{}
	for i := range s.Items {
		item := &s.Items[i]
		_, id, _ := strings.Cut(item.Patient, "\x00")
		if id == "" {
			continue
		}
		if other := first[id]; other == nil {
			first[id] = item
		} else if pair := [2]int{other.Source, item.Source}; other.Patient != item.Patient && pair[0] != pair[1] {
			if namesakes[pair] == nil {
				namesakes[pair] = map[string]bool{}
			}
			namesakes[pair][id] = true
		}
	}
	for a := range s.Sources {
		for b := range s.Sources {
			if n := len(namesakes[[2]int{a, b}]); n > 0 {
				notes = append(notes, fmt.Sprintf("%s and %s have %s in common, but lie in different folders, so those count as different people. If they are not, patients leak: list them in manifests in one folder.",
					s.Sources[a].Name, s.Sources[b].Name, plural(n, "patient ID")))
			}
		}
	}
	return notes
}

func (s *Set) conflictNotes() []string {
	if n := lo.CountBy(s.Duplicates(), func(d Duplicate) bool { return d.Conflict }); n > 0 {
		return []string{fmt.Sprintf("The data has %s with conflicting labels; trainer inspect lists them.", plural(n, "picture"))}
	}
	return nil
}
