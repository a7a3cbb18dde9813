package evaluate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sulcus/internal/dataset"
	"sulcus/internal/metrics"
	"sulcus/internal/report"
)

func (m *Metrics) page(run Run, set *dataset.Set) report.Page {
	var sources []string
	for _, source := range set.Sources {
		sources = append(sources, source.Name)
	}
	page := report.Page{
		Title:    cmp.Or(run.Title, "Evaluation"),
		Subtitle: fmt.Sprintf("Scored on %d slices of %d patients or distinct images, from %s.", m.Slices, m.Patients, strings.Join(sources, ", ")),
		Sections: []report.Section{m.summarySection(), m.classSection(), m.confidenceSection()},
	}
	if m.Inflated {
		page.Warning = "These figures are inflated: the model has seen these patients. It will do worse on new ones."
	}
	page.Sections = slices.Concat(page.Sections, []report.Section{m.partsSection(), m.trainingSection(run.Curves)}, run.Sections,
		[]report.Section{m.mistakesSection(), aboutSection(run, set)})
	page.Sections = slices.DeleteFunc(page.Sections, func(s report.Section) bool { return len(s.Blocks) == 0 })
	return page
}

func (m *Metrics) summarySection() report.Section {
	var tiles report.Tiles
	for _, h := range m.headlines() {
		tile := report.Tile{
			Label: h.name, Value: metrics.Percent(h.rate.Value),
			Detail: h.rate.Interval() + "% · " + h.count(),
		}
		if h.inflated {
			tile.Flag = inflatedMark
		}
		tiles = append(tiles, tile)
	}
	method := fmt.Sprintf("Ranges are 95%% intervals from resampling patients. Always naming the commonest class would score %s.", metrics.Percent(m.Majority))
	if m.Split == dataset.ByPatient {
		method = "Split by patient: these slices had no part in training or in any choice. " + method
	}
	return report.Section{Title: "Summary", Blocks: []report.Block{tiles, report.Text(method), report.Notes(m.Notes)}}
}

// series turns points into a line.
func series(name string, points [][2]float64) report.Series {
	s := report.Series{Name: name}
	for _, p := range points {
		s.X, s.Y = append(s.X, p[0]), append(s.Y, p[1])
	}
	return s
}

func diagonal(name string) report.Series {
	return report.Series{Name: name, Style: report.Dashed, X: []float64{0, 1}, Y: []float64{0, 1}, Colour: report.Guide}
}

func shareAxis(label string) report.Axis { return report.Axis{Label: label, Max: 1, Percent: true} }

func (m *Metrics) classSection() report.Section {
	table := report.Table{
		Caption: m.mark("Every slice answered"),
		Header:  []string{"Class", "Precision", "Sensitivity", "Specificity", "F1", "AUC", "TP", "TN", "FP", "FN"},
	}
	confusion := report.Matrix{
		Title: m.mark("Confusion matrix"), Rows: "true", Columns: "called", Counts: m.Confusion,
		Caption: fmt.Sprintf("Slices, each by its most probable class. Balanced accuracy %s; macro F1 %.3f.", metrics.Percent(m.Balanced), m.MacroF1),
	}
	roc := report.Chart{Title: m.mark("ROC, each class against the rest"), X: shareAxis("False-positive rate"), Y: shareAxis("Sensitivity")}
	for _, c := range m.Classes {
		table.Rows = append(table.Rows, []string{
			c.Name, c.Precision.String(), c.Sensitivity.String(), c.Specificity.String(), metrics.Decimal(c.F1), metrics.Decimal(c.AUC),
			strconv.Itoa(c.TP), strconv.Itoa(c.TN), strconv.Itoa(c.FP), strconv.Itoa(c.FN),
		})
		confusion.Names = append(confusion.Names, c.Name)
		if c.AUC != nil {
			roc.Series = append(roc.Series, series(c.Name+" "+metrics.Decimal(c.AUC), c.ROC))
		}
	}
	figures := report.Figures{confusion}
	if len(roc.Series) > 0 {
		roc.Series = append(roc.Series, diagonal(""))
		figures = append(figures, roc)
	}
	return report.Section{Title: "Classes", Blocks: []report.Block{figures, table}}
}

func (m *Metrics) confidenceSection() report.Section {
	bins := report.Series{Style: report.Dots, Name: "slices in one tenth of confidence"}
	for _, bin := range m.Calibration.Bins {
		bins.X, bins.Y = append(bins.X, bin.Confidence), append(bins.Y, bin.Accuracy)
	}
	calibration := report.Chart{
		Title: m.mark("Calibration"), X: shareAxis("Confidence"), Y: shareAxis("Accuracy"),
		Series: []report.Series{bins, diagonal("perfectly calibrated")},
		Caption: fmt.Sprintf("Below the line the model is too sure of itself. Expected calibration error %.3f; Brier score %.3f; log loss %.3f.",
			m.Calibration.Error, m.Calibration.Brier, m.Calibration.LogLoss),
	}
	coverage := report.Chart{
		Title: m.mark("Accuracy against coverage"), X: shareAxis("Slices answered"), Y: report.Axis{Label: "Accuracy", Percent: true},
		Series:  []report.Series{series("most confident first", m.CoverageCurve)},
		Caption: fmt.Sprintf("Of %d slices, the model was unsure of %d and took %d for unsupported.", m.Slices, m.Unsure, m.Unsupported),
	}
	if m.Accuracy == 1 {
		coverage.Y.Min, coverage.Y.Max = 0.9, 1
	}
	if m.Answered != nil {
		coverage.Series = append(coverage.Series, report.Series{
			Name: "the model's own thresholds", Style: report.Dots, X: []float64{m.Coverage.Value}, Y: []float64{m.Answered.Value},
		})
	}
	return report.Section{Title: "Confidence", Blocks: []report.Block{report.Figures{calibration, coverage}, m.answersTable(m.Part)}}
}

func (m *Metrics) partsSection() report.Section {
	section := report.Section{Title: "Breakdown"}
	for _, table := range m.partTables() {
		section.Blocks = append(section.Blocks, table)
	}
	var bySource report.Figures
	for _, source := range m.Sources {
		bySource = append(bySource, m.answersTable(source))
	}
	if len(bySource) > 0 {
		section.Blocks = append(section.Blocks, bySource)
	}
	return section
}

func (m *Metrics) trainingSection(curves []Curve) report.Section {
	section := report.Section{Title: "Training"}
	loss := report.Chart{Title: m.mark("Loss"), X: report.Axis{Label: "Epoch"}, Y: report.Axis{Label: "Loss"}}
	accuracy := report.Chart{Title: m.mark("Accuracy"), X: loss.X, Y: report.Axis{Label: "Accuracy", Percent: true}}
	for i, curve := range curves {
		add := func(chart *report.Chart, training, validation []float64) {
			pair := []report.Series{{Name: "training", Style: report.Dashed, Y: training, Colour: 1}, {Name: "validation", Y: validation, Colour: 2}}
			if len(curves) > 1 {
				pair[0].Name, pair[0].Colour, pair[1].Name, pair[1].Colour = "", i+1, curve.Name, i+1
				chart.Caption = "Dashed lines are of training slices, and solid ones of validation slices."
			}
			chart.Series = append(chart.Series, slices.DeleteFunc(pair, func(s report.Series) bool { return len(s.Y) == 0 })...)
		}
		add(&loss, curve.Loss, curve.ValidationLoss)
		add(&accuracy, curve.Accuracy, curve.ValidationAccuracy)
	}
	var figures report.Figures
	for _, chart := range []report.Chart{loss, accuracy} {
		if len(chart.Series) > 0 {
			figures = append(figures, chart)
		}
	}
	if len(figures) > 0 {
		section.Blocks = []report.Block{figures}
	}
	return section
}

func (m *Metrics) mistakesSection() report.Section {
	if len(m.mistakes) == 0 {
		return report.Section{}
	}
	table := report.Table{Header: []string{"Slice", "True class", "Most probable", "Probability", "Status"}}
	for n, mistake := range m.mistakes {
		table.Links = append(table.Links, mistakePath(n))
		table.Rows = append(table.Rows, []string{
			mistake.from.set.Name(mistake.item), mistake.class, mistake.from.classes[mistake.verdict.Class],
			metrics.Percent(mistake.confidence()), string(mistake.verdict.Status),
		})
	}
	text := fmt.Sprintf("Wrong labels come first, and cleared tumours first among them; %d at most are of one patient. Each link opens the slice beside "+
		"its heat map and, in green, its outline. The pictures lie in the folder “%s”: leave that behind, and this report shows no scan. It still names these files.", mistakesPerPatient, mistakesFolder)
	return report.Section{Title: "Worst mistakes", Blocks: []report.Block{report.Text(text), table}}
}

func aboutSection(run Run, set *dataset.Set) report.Section {
	section := report.Section{Title: "Model and data"}
	notes := slices.Concat(run.Card.Data, run.Card.Failures, set.Notes)
	if run.Card.Summary != "" || run.Card.Protocol != "" || len(run.Facts)+len(notes) > 0 {
		section.Blocks = []report.Block{report.Text(run.Card.Summary), report.Text(run.Card.Protocol), report.Facts(run.Facts), report.Notes(notes)}
	}
	return section
}
