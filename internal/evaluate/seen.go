package evaluate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"sulcus/assets"
	"sulcus/internal/dataset"
	"sulcus/model"
)

// SeenBy finds what a model has learnt from, in its file or else beside it. With no record
// of its own, that is Partial and empty.
func SeenBy(m *model.Model, name string) (seen dataset.Seen, err error) {
	unknown := dataset.Seen{Partial: true}
	data, path := m.Fingerprints, name
	if len(data) == 0 {
		path = filepath.Join(filepath.Dir(name), dataset.FingerprintFile)
		if data, err = os.ReadFile(path); errors.Is(err, fs.ErrNotExist) || slices.Contains(assets.ModelNames(), name) {
			return unknown, nil
		}
	}
	if err := cmp.Or(err, seen.UnmarshalBinary(data)); err != nil {
		return unknown, fmt.Errorf("%s: %w", path, err)
	}
	if seen.Model != 0 {
		if file, err := os.ReadFile(name); err != nil || dataset.ChecksumOf(file) != seen.Model {
			return unknown, err
		}
	}
	return seen, nil
}

// TrainedBefore is the note for a model that began as another, whose training slices are unknown.
const TrainedBefore = "The network was trained before; if that was on any of these patients, the figures are inflated."

// TrainedOn tells what the model has seen, so that it is kept out of the headline figures.
func (s *Scored) TrainedOn(seen dataset.Seen) {
	if len(seen.Pictures) > 0 {
		s.recognise = seen.Recogniser()
	}
}

// setAsideTrained leaves the slices of patients that the model never saw or, failing that, the least familiar ones.
func (m *Metrics) setAsideTrained(rows []row) []row {
	if rows[0].from.recognise == nil {
		return rows
	}
	var unseen []row
	known := map[int]bool{}
	for _, r := range rows {
		picture, patient := r.from.recognise(r.data())
		if known[r.patient] = known[r.patient] || picture || patient; !picture {
			unseen = append(unseen, r)
		}
	}
	strangers := slices.DeleteFunc(slices.Clone(unseen), func(r row) bool { return known[r.patient] })
	m.Trained = &Trained{Images: len(rows) - len(unseen), Related: len(unseen) - len(strangers)}
	switch {
	case len(strangers) == len(rows):
		m.Notes = append(m.Notes, "None of these slices is a copy of one that the model was trained on, or has a training patient's ID. "+
			"Other slices of those patients would pass unnoticed under another ID, or in another folder's manifest.")
		return rows
	case len(unseen) == 0:
		m.Inflated = true
		m.Notes = append(m.Notes, "The model was trained on every one of these slices, so every figure is inflated.")
		return rows
	case len(strangers) == 0 && m.Trained.Images == 0:
		m.Inflated = true
		m.Notes = append(m.Notes, "The model was trained on other slices of every one of these patients, so every figure is inflated.")
		return rows
	case len(strangers) == 0:
		m.Inflated, strangers = true, unseen
		m.Notes = append(m.Notes, fmt.Sprintf("The model was trained on %d of these %d slices, which are left out. The rest are of the same patients, so every figure is still inflated.",
			m.Trained.Images, len(rows)))
	default:
		m.Notes = append(m.Notes, fmt.Sprintf("The model was trained on %d of these %d slices, and %d more are of the same patients. The figures leave both kinds out.",
			m.Trained.Images, len(rows), m.Trained.Related))
	}
	m.Trained.With = new(measure("", rows))
	return strangers
}
