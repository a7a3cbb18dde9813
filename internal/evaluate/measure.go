package evaluate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"sulcus/internal/classify"
	"sulcus/internal/dataset"
	"sulcus/internal/metrics"
	"sulcus/internal/scan"
	"sulcus/model"
)

// Format is the version of metrics.json.
const Format = 1

// Metrics is what metrics.json holds.
type Metrics struct {
	Format int `json:"format"`
	// Split is how the slices were kept from training, or empty for data that was brought to a finished model.
	Split dataset.By `json:"split,omitempty"`
	// Inflated is set if the model has seen these patients.
	Inflated bool     `json:"inflated"`
	Notes    []string `json:"notes,omitempty"`
	Part
	Trained *Trained `json:"trained_on,omitempty"`
	// These are set where there is more than one.
	Sources []Part `json:"sources,omitempty"`
	Planes  []Part `json:"planes,omitempty"`
	Folds   []Part `json:"folds,omitempty"`

	mistakes  []mistake
	anonymous bool // some slices have no patient ID
}

// A Part is the figures of some slices.
type Part struct {
	Name string `json:"name,omitempty"`
	metrics.Scores
	Unsure      int `json:"unsure"`
	Unsupported int `json:"unsupported"`
	// Missed is the share of tumour slices whose most probable class is no_tumor, and Cleared of those given that label.
	Missed  *metrics.Rate `json:"tumor_called_no_tumor"`
	Cleared *metrics.Rate `json:"tumor_labelled_no_tumor"`
	// Suspected is the share of tumour-free slices whose most probable class is a tumour, and Flagged of those given its label.
	Suspected *metrics.Rate `json:"no_tumor_called_tumor"`
	Flagged   *metrics.Rate `json:"no_tumor_labelled_tumor"`
	// Pointed is the share of outlined tumours in which the heat map's peak lies.
	Pointed *metrics.Rate `json:"peak_in_mask"`
	Studies *Studies      `json:"studies,omitempty"`
}

// Studies scores the summaries of volumes. A volume counts once in each plane that it is cut in.
type Studies struct {
	Count     int           `json:"count"`
	Right     *metrics.Rate `json:"right"`
	Abstained *metrics.Rate `json:"abstained"`
	Flagged   *metrics.Rate `json:"healthy_flagged"`
	Cleared   *metrics.Rate `json:"tumor_cleared"`
}

// Trained tells of the slices that the model was trained on.
type Trained struct {
	// Images are copies of training pictures, and Related are other slices of their patients.
	Images  int `json:"images"`
	Related int `json:"same_patient"`
	// With is the figures of every slice, these included. It is inflated, and set only if the headline leaves any out.
	With *Part `json:"inflated_with_them,omitempty"`
}

// A row is one scored slice.
type row struct {
	outcome
	from    *Scored
	class   string
	patient int
}

func (r row) data() *dataset.Item { return &r.from.set.Items[r.item] }

// Measure pools the verdicts of one model, or of each fold's model, on one set.
func Measure(protocol dataset.Protocol, scored ...*Scored) (*Metrics, error) {
	if len(scored) == 0 {
		return nil, errors.New("there are no slices to score")
	}
	set := scored[0].set
	patients := set.Groups()
	var rows []row
	var items []int
	for _, s := range scored {
		if s.set != set || !slices.Equal(s.classes, scored[0].classes) {
			return nil, errors.New("only verdicts on one set, in the same classes, can be pooled")
		}
		for _, o := range s.outcomes {
			rows, items = append(rows, row{o, s, set.Classes[set.Items[o.item].Label], patients[o.item]}), append(items, o.item)
		}
	}
	m := &Metrics{Format: Format, Split: protocol.By, Inflated: protocol.Inflated, Notes: slices.Clone(protocol.Notes)}
	if protocol.By == "" {
		m.Notes = append(m.Notes, set.LeakNotes(items)...)
	}
	rows = m.setAsideTrained(rows)
	m.Part, m.anonymous = measure("", rows), slices.ContainsFunc(rows, func(r row) bool { return r.data().Patient == "" })
	if viewOf(rows).merged {
		m.Notes = append(m.Notes, "The data or the model knows only tumour or none, so every type of tumour counts as one class.")
	}
	m.Sources = partsBy(rows, func(r row) int { return r.data().Source }, func(i int) string { return set.Sources[i].Name })
	m.Folds = partsBy(rows, func(r row) int { return slices.Index(scored, r.from) }, func(i int) string { return fmt.Sprint("fold ", i+1) })
	cut := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.plane == scan.UnknownPlane })
	m.Planes = partsBy(cut, func(r row) int { return int(r.plane) }, func(i int) string { return scan.Plane(i).String() })
	m.mistakes = worstMistakes(rows)
	return m, nil
}

// partsBy measures the rows of each key, in the keys' order, unless all have the same.
func partsBy(rows []row, key func(row) int, name func(key int) string) (parts []Part) {
	byKey := map[int][]row{}
	for _, r := range rows {
		byKey[key(r)] = append(byKey[key(r)], r)
	}
	if len(byKey) < 2 {
		return nil
	}
	for _, k := range slices.Sorted(maps.Keys(byKey)) {
		part := measure(name(k), byKey[k])
		// Only the whole is drawn.
		part.CoverageCurve = nil
		for c := range part.Classes {
			part.Classes[c].ROC = nil
		}
		parts = append(parts, part)
	}
	return parts
}

// viewOf is the finest view that the rows allow: a source with tumour types keeps them beside one without.
func viewOf(rows []row) view {
	present := map[string]bool{}
	for _, r := range rows {
		present[r.class] = true
	}
	s := rows[0].from
	v, err := newView(slices.Collect(maps.Keys(present)), s.classes)
	if err != nil {
		v, _ = newView(s.set.Classes, s.classes) // Score has checked it
	}
	return v
}

func measure(name string, rows []row) Part {
	v, p := viewOf(rows), Part{Name: name}
	cases := make([]metrics.Case, len(rows))
	var missed, cleared, suspected, flagged, pointed metrics.Tally
	for i, r := range rows {
		c := v.caseOf(r.verdict, r.class, r.patient)
		cases[i] = c
		if c.Refused {
			p.Unsupported++
		} else if c.Abstained {
			p.Unsure++
		}
		if c.Truth == v.clear {
			suspected.Add(r.patient, c.Predicted != v.clear)
			flagged.Add(r.patient, c.Predicted != v.clear && !c.Abstained)
		} else if v.clear >= 0 {
			missed.Add(r.patient, c.Predicted == v.clear)
			cleared.Add(r.patient, c.Predicted == v.clear && !c.Abstained)
		}
		if r.outlined {
			pointed.Add(r.patient, r.pointed)
		}
	}
	p.Scores, p.Studies = metrics.Score(v.classes, cases), measureStudies(v, rows)
	p.Missed, p.Cleared, p.Suspected, p.Flagged, p.Pointed = missed.Rate(), cleared.Rate(), suspected.Rate(), flagged.Rate(), pointed.Rate()
	return p
}

func measureStudies(v view, rows []row) *Studies {
	// A volume's class is that of its tumour, if any slice has one.
	witness := map[string]row{}
	for _, r := range rows {
		if known, ok := witness[r.data().Study]; r.data().Study != "" && (!ok || known.class == model.NoTumor) {
			witness[r.data().Study] = r
		}
	}
	if len(witness) == 0 {
		return nil
	}
	var right, abstained, flagged, cleared metrics.Tally
	for study, r := range witness {
		summary, truth := r.from.studies[study], v.ofData[r.class]
		answered, answer := summary.Status == classify.OK, -1
		if answered {
			answer = v.ofModel[dataset.FindClass(r.from.classes, summary.Label)]
		}
		right.Add(r.patient, answer == truth)
		abstained.Add(r.patient, !answered)
		if truth == v.clear {
			flagged.Add(r.patient, answered && answer != v.clear)
		} else {
			cleared.Add(r.patient, answered && answer == v.clear)
		}
	}
	return &Studies{len(witness), right.Rate(), abstained.Rate(), flagged.Rate(), cleared.Rate()}
}
