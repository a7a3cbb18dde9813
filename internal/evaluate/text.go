package evaluate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"sulcus/internal/metrics"
	"sulcus/internal/report"
	"sulcus/model"
)

// inflatedMark goes with every figure that was measured on patients whom the model has seen.
const inflatedMark = "inflated"

func (m *Metrics) mark(title string) string {
	if m.Inflated {
		return title + " (" + inflatedMark + ")"
	}
	return title
}

// A headline is one figure, as the terminal, the card and the report all give it.
type headline struct {
	name, unit string
	rate       *metrics.Rate
	inflated   bool
}

func (m *Metrics) headlines() []headline {
	var all []headline
	add := func(name, unit string, rate *metrics.Rate) {
		if rate != nil {
			all = append(all, headline{name, unit, rate, m.Inflated})
		}
	}
	add("Accuracy, every slice answered", "slices", m.BySlice)
	unit := "patients"
	if m.ByPatient.Total != m.Patients {
		unit = "pairs of patient and class"
	}
	if m.anonymous {
		unit += ", counting each picture with no ID as a patient"
	}
	add("Accuracy by patient", unit, m.ByPatient)
	add("Accuracy on the most confident 90%", "slices", m.Confident)
	add("Slices answered", "slices", m.Coverage)
	add("Accuracy when it answers", "slices", m.Answered)
	add("Tumour called no_tumor", "slices", m.Missed)
	add("Tumour-free called a tumour", "slices", m.Suspected)
	add("Heat map's peak in the mask", "slices", m.Pointed)
	if s := m.Studies; s != nil {
		add("Studies labelled rightly", "studies", s.Right)
		add("Studies with no label", "studies", s.Abstained)
		add("Healthy studies flagged", "studies", s.Flagged)
		add("Tumour studies cleared", "studies", s.Cleared)
	}
	if m.Trained != nil && m.Trained.With != nil {
		all = append(all, headline{"Accuracy with its training images", "slices", m.Trained.With.BySlice, true})
	}
	return all
}

func (h headline) count() string {
	return fmt.Sprintf("%d of %d %s", h.rate.Count, h.rate.Total, h.unit)
}

func (h headline) value() string {
	if h.inflated {
		return h.rate.String() + ", " + inflatedMark
	}
	return h.rate.String()
}

// Figures gives the headline figures for a model's card.
func (m *Metrics) Figures() []model.Figure {
	var figures []model.Figure
	headlines := m.headlines()
	for _, source := range m.Sources {
		headlines = append(headlines, headline{"Accuracy on " + source.Name, "slices", source.BySlice, m.Inflated})
	}
	for _, h := range headlines {
		figures = append(figures, model.Figure{Name: h.name, Value: h.value() + "; " + h.count()})
	}
	return figures
}

// String is the summary for a terminal.
func (m *Metrics) String() string {
	var text strings.Builder
	out := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, h := range m.headlines() {
		fmt.Fprintf(out, "%s\t%s\t%s\n", h.name, h.value(), h.count())
	}
	for _, table := range slices.Concat([]report.Table{m.answersTable(m.Part)}, m.partTables()) {
		fmt.Fprintf(out, "\n%s\n%s\n", table.Caption, strings.Join(table.Header, "\t"))
		for _, row := range table.Rows {
			fmt.Fprintln(out, strings.Join(row, "\t"))
		}
	}
	fmt.Fprintln(out, "\nRanges are 95% intervals from resampling patients.")
	for _, note := range m.Notes {
		fmt.Fprintln(out, note)
	}
	_ = out.Flush() // into memory
	return text.String()
}

// answersTable shares out each class's slices as a user meets them.
func (m *Metrics) answersTable(p Part) report.Table {
	table := report.Table{
		Caption: m.mark(strings.TrimSuffix("With abstention: "+p.Name, ": ")),
		Header:  []string{"Class", "Slices", "Right", "Wrong", "Abstained"},
	}
	for _, c := range p.Classes {
		share := func(n int) string { return fmt.Sprintf("%d (%s)", n, metrics.Percent(float64(n)/float64(c.Slices))) }
		if c.Slices > 0 {
			table.Rows = append(table.Rows, []string{c.Name, strconv.Itoa(c.Slices), share(c.Right), share(c.Wrong), share(c.Abstained)})
		}
	}
	return table
}

// partTables sets the sources, planes and folds side by side.
func (m *Metrics) partTables() (tables []report.Table) {
	value := func(r *metrics.Rate) string {
		if r == nil {
			return r.String()
		}
		return metrics.Percent(r.Value)
	}
	for _, by := range []struct {
		name  string
		parts []Part
	}{{"Source", m.Sources}, {"Plane", m.Planes}, {"Fold", m.Folds}} {
		table := report.Table{
			Caption: m.mark("By " + strings.ToLower(by.name)),
			Header:  []string{by.name, "Slices", "Patients", "Accuracy", "Answered", "Tumour missed", "False alarm", "Peak in mask"},
		}
		for _, p := range by.parts {
			table.Rows = append(table.Rows, []string{
				p.Name, strconv.Itoa(p.Slices), strconv.Itoa(p.Patients), p.BySlice.String(),
				value(p.Coverage), value(p.Missed), value(p.Suspected), value(p.Pointed),
			})
		}
		if len(table.Rows) > 0 {
			tables = append(tables, table)
		}
	}
	return tables
}
