package dataset

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/samber/lo"
	"pgregory.net/rapid"
)

// cohort makes a set with no files. Each source has patients of each class, with 1 to 7 slices; every fourth
// patient also has a slice of the next class.
func cohort(sources, classes, patients int) *Set {
	s := &Set{fingerprinted: true}
	for c := range classes {
		s.Classes = append(s.Classes, fmt.Sprint("class", c))
	}
	for source := range sources {
		s.Sources = append(s.Sources, Source{Name: fmt.Sprint("source", source)})
		for p := range classes * patients {
			for n := range 1 + p%7 {
				item := Item{Name: fmt.Sprint(p, "/", n), Source: source, Label: p % classes, Patient: fmt.Sprint(source, "/", p)}
				if p%4 == 0 && n == 1 {
					item.Label = (p + 1) % classes
				}
				s.Items = append(s.Items, item)
			}
		}
	}
	return s
}

// checkApart fails unless the parts share out the items, and no patient.
func checkApart(t rapid.TB, s *Set, items []int, parts ...[]int) {
	if all := slices.Sorted(slices.Values(slices.Concat(parts...))); !slices.Equal(all, items) {
		t.Fatalf("the parts hold %d of %d items", len(all), len(items))
	}
	side := map[string]int{}
	for p, part := range parts {
		for _, i := range part {
			if other, ok := side[s.Items[i].Patient]; ok && other != p {
				t.Fatalf("patient %s lies in parts %d and %d", s.Items[i].Patient, other, p)
			}
			side[s.Items[i].Patient] = p
		}
	}
}

func TestNoSplitCutsAPatientOrLosesASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := cohort(rapid.IntRange(1, 3).Draw(t, "sources"), rapid.IntRange(2, 4).Draw(t, "classes"), rapid.IntRange(8, 20).Draw(t, "patients"))
		o, k := DefaultSplit(), rapid.IntRange(2, 5).Draw(t, "folds")
		o.Seed = rapid.Uint64().Draw(t, "seed")
		split := lo.Must(s.Split(o))
		checkApart(t, s, s.All(), split.Train, split.Validation, split.Test)
		if split.Inflated || len(split.Notes) > 0 {
			t.Fatalf("%+v", split.Protocol)
		}
		var tests, validations [][]int
		for _, fold := range lo.Must(s.Folds(k, o)) {
			checkApart(t, s, s.All(), fold.Train, fold.Validation, fold.Test)
			tests = append(tests, fold.Test)
		}
		checkApart(t, s, s.All(), tests...)
		for _, fold := range lo.Must(s.InnerFolds(split.Train, k, o)) {
			checkApart(t, s, split.Train, fold.Train, fold.Validation)
			validations = append(validations, fold.Validation)
		}
		checkApart(t, s, split.Train, validations...)
	})
}

func TestEachClassOfEachSourceGetsItsShare(t *testing.T) {
	s := cohort(2, 3, 60)
	for _, o := range []SplitOptions{DefaultSplit(), {Test: 0.4, Validation: 0.1, Seed: 5}, {By: BySlice, Test: 0.1}} {
		split := lo.Must(s.Split(o))
		if split.Inflated != (o.By == BySlice) || o.Validation == 0 && len(split.Validation) > 0 {
			t.Errorf("%+v: inflated %v, %d for validation", o, split.Inflated, len(split.Validation))
		}
		for source := range s.Sources {
			elsewhere := func(i int) bool { return s.Items[i].Source != source }
			all := s.ClassCounts(slices.DeleteFunc(s.All(), elsewhere))
			for c, n := range s.ClassCounts(slices.DeleteFunc(slices.Clone(split.Test), elsewhere)) {
				if share := float64(n) / float64(all[c]); math.Abs(share-o.Test) > 0.03 {
					t.Errorf("%+v: source %d has %.3f of class %d in the test part", o, source, share, c)
				}
			}
		}
	}
}

func TestASplitFollowsItsSeedAndNotTheOrderOfRows(t *testing.T) {
	names := func(s *Set, seed uint64) (names []string) {
		for _, i := range lo.Must(s.Split(SplitOptions{Seed: seed, Test: 0.2})).Test {
			names = append(names, s.Items[i].Name)
		}
		return slices.Sorted(slices.Values(names))
	}
	s, reversed := cohort(1, 3, 20), cohort(1, 3, 20)
	slices.Reverse(reversed.Items)
	for i := range reversed.Items {
		reversed.Items[i].Patient = "/elsewhere" + reversed.Items[i].Patient
	}
	same(t, names(reversed, 1), names(s, 1)...)
	if reflect.DeepEqual(names(s, 1), names(s, 2)) {
		t.Error("the seed changes nothing")
	}
}

func TestASourceKeepsItsOwnFoldsUnlessTheyCutAPatient(t *testing.T) {
	s := cohort(2, 2, 15)
	s.Sources[0].Folds = 3
	own := map[string]int{}
	for i := range s.Items {
		if item := &s.Items[i]; item.Source == 0 {
			if own[item.Patient] == 0 {
				own[item.Patient] = 1 + len(own)%3
			}
			if item.Fold = own[item.Patient]; item.Name == "6/0" {
				item.Fold = 1 + item.Fold%3
			}
		}
	}
	for f, split := range lo.Must(s.Folds(3, DefaultSplit())) {
		dealt := 0
		for _, i := range split.Test {
			if item := s.Items[i]; item.Source == 1 {
				dealt++
			} else if own[item.Patient] != f+1 {
				t.Errorf("%s of fold %d is tested in fold %d", item.Name, own[item.Patient], f+1)
			}
		}
		if says(t, split.Notes, "keeps its own 3 folds", "1 slice changed fold"); dealt < len(s.Items)/8 {
			t.Errorf("fold %d has %d slices of the other source", f+1, dealt)
		}
	}
	says(t, lo.Must(s.Folds(4, DefaultSplit()))[0].Notes, "dealt anew")
}

func TestImpossibleSplitsSayWhy(t *testing.T) {
	if split := lo.Must(cohort(1, 2, 3).Split(DefaultSplit())); len(split.Notes) > 0 {
		t.Errorf("three patients of each class are enough, but: %v", split.Notes)
	}
	_, err := cohort(1, 2, 1).Split(DefaultSplit())
	says(t, err, "nothing is left", "three patients")
	_, err = cohort(1, 2, 2).Folds(5, DefaultSplit())
	says(t, err, "5 folds from 4 patients")
	_, err = cohort(1, 2, 9).Split(SplitOptions{Test: math.NaN()})
	says(t, err, "test share NaN")
	_, err = lo.Must(Open(pictures("a/1.png").write(t))).Split(DefaultSplit())
	says(t, err, "fingerprinted")
}
