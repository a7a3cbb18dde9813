package search

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// JournalFile is the name of the journal in a study's folder.
const JournalFile = "study.jsonl"

// formatVersion rises whenever an older program could misread a journal.
const formatVersion = 1

// Header is the first line of a journal: what must not change while a study lasts.
type Header struct {
	Version  int               `json:"version"`
	ID       string            `json:"id"`
	Space    Space             `json:"space"`
	Settings map[string]string `json:"settings"`
}

// entry is any later line. It starts a trial, adds to its curve, or ends it.
type entry struct {
	Trial  int       `json:"trial"`
	Point  Point     `json:"point,omitzero"`
	Steps  []float64 `json:"steps,omitempty"`
	Result *Result   `json:"result,omitempty"`
}

// Journal is the content of a study.
type Journal struct {
	Header
	Trials []Trial
}

// Read returns the study in dir as it stands. It takes no lock and changes nothing.
func Read(dir string) (Journal, error) {
	journal, _, err := readJournal(filepath.Join(dir, JournalFile))
	return journal, err
}

// readJournal also returns the length of the whole lines. What follows them was cut short by a crash.
func readJournal(path string) (journal Journal, length int64, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Journal{}, 0, err
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	number := 0
	for line := range bytes.Lines(text) {
		if number++; number == 1 {
			err = json.Unmarshal(line, &journal.Header)
			if journal.Version > formatVersion {
				return Journal{}, 0, fmt.Errorf("%s is a study of format %d, and this program reads format %d: use a newer Sulcus", path, journal.Version, formatVersion)
			}
			if err == nil && journal.Version < 1 {
				err = errors.New("it is not a study's header")
			}
		} else {
			var e entry
			if err = json.Unmarshal(line, &e); err == nil {
				err = journal.apply(e)
			}
		}
		if err != nil {
			return Journal{}, 0, fmt.Errorf("%s: line %d is damaged (%w): restore the file, or delete that line and all after it to go on from there", path, number, err)
		}
	}
	return journal, int64(len(text)), nil
}

func (j *Journal) apply(e entry) error {
	if e.Point != nil {
		if e.Trial != len(j.Trials)+1 {
			return fmt.Errorf("trial %d starts out of turn", e.Trial)
		}
		j.Trials = append(j.Trials, Trial{Number: e.Trial, Point: e.Point, State: Running, key: e.Point.String()})
		return nil
	}
	if e.Trial < 1 || e.Trial > len(j.Trials) || j.Trials[e.Trial-1].State != Running {
		return fmt.Errorf("trial %d is not running", e.Trial)
	}
	t := &j.Trials[e.Trial-1]
	t.Curve = append(t.Curve, e.Steps...)
	if e.Result != nil {
		t.Result = *e.Result
	}
	return nil
}
