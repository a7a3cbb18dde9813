package tune

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/floats"

	"sulcus/internal/metrics"
	"sulcus/internal/report"
	"sulcus/internal/search"
)

const (
	listedTrials   = 10
	drawnCurves    = 5
	histogramBins  = 8
	landscapeCells = 24
)

var accuracyAxis = report.Axis{Label: "validation accuracy", Percent: true}

// interimPage is the report of a search that has not ended, so it has no test results.
func interimPage(journal search.Journal) []byte {
	return report.Page{
		Title:    "Search in progress",
		Subtitle: "Reload for newer trials. The test part is scored once, when the search ends.",
		Sections: sections(journal),
	}.HTML()
}

// sections describes a search.
func sections(journal search.Journal) []report.Section {
	summary := summarise(journal)
	overview := report.Section{Title: "Search", Blocks: []report.Block{report.Facts{
		{Name: "Method", Value: methodNames[summary.Method]},
		{Name: "Trials", Value: summary.tally()},
		{Name: "Training time", Value: roughly(summary.Seconds) + " in all"},
	}, failures(journal.Trials)}}
	if summary.Best == nil {
		return []report.Section{overview}
	}
	ranked := slices.DeleteFunc(slices.Clone(journal.Trials), func(t search.Trial) bool { return t.State != search.Complete })
	slices.SortStableFunc(ranked, func(a, b search.Trial) int { return cmp.Compare(b.Value, a.Value) })
	courses := curves(ranked[:min(len(ranked), drawnCurves)])
	if journal.Settings["folds"] != "0" {
		courses.X.Label = "epoch, fold after fold"
	}
	overview.Blocks = append(overview.Blocks,
		report.Figures{convergence(journal.Trials), courses},
		bestTrials(journal.Space, ranked[:min(len(ranked), listedTrials)]),
		report.Text("These accuracies chose the model, so the highest are flattering. To train the best settings again: trainer train DATA --out DIR "+summary.Flags))
	all := []report.Section{overview}
	if figures := surfaceFigures(journal); figures != nil {
		all = append(all, report.Section{Title: "What matters", Blocks: []report.Block{
			report.Text(fmt.Sprintf("Estimates by a Gaussian process, from %d trials. With few trials for each setting they are rough.", summary.Trials-summary.Running)),
			figures,
		}})
	}
	var histograms report.Figures
	for _, p := range journal.Space {
		histograms = append(histograms, histogram(p, journal.Trials, ranked[:(len(ranked)+3)/4]))
	}
	return append(all, report.Section{Title: "Values tried", Blocks: []report.Block{histograms}})
}

func failures(trials []search.Trial) (notes report.Notes) {
	for _, t := range trials {
		if t.State == search.Failed && len(notes) < listedTrials {
			notes = append(notes, fmt.Sprintf("Trial %d %s (%s).", t.Number, t.Outline(), t.Point))
		}
	}
	return notes
}

func convergence(trials []search.Trial) report.Chart {
	record := report.Series{Name: "best so far", Style: report.Steps}
	dots := map[search.State]*report.Series{
		search.Complete: {Name: "complete", Style: report.Dots, Colour: 1},
		search.Pruned:   {Name: "pruned", Style: report.Dots, Colour: report.Guide},
	}
	best := math.Inf(-1)
	for _, t := range trials {
		if t.State == search.Complete {
			best = max(best, t.Value)
		}
		record.Y = append(record.Y, best)
		if s := dots[t.State]; s != nil {
			s.X, s.Y = append(s.X, float64(t.Number)), append(s.Y, t.Value)
		}
	}
	series := []report.Series{record, *dots[search.Complete], *dots[search.Pruned]}
	return report.Chart{
		Title: "Convergence", X: report.Axis{Label: "trial"}, Y: accuracyAxis,
		Series: slices.DeleteFunc(series, func(s report.Series) bool { return s.Y == nil }),
	}
}

func curves(trials []search.Trial) report.Chart {
	chart := report.Chart{Title: "The best trials' curves", X: report.Axis{Label: "epoch"}, Y: accuracyAxis}
	for _, t := range trials {
		chart.Series = append(chart.Series, report.Series{Name: fmt.Sprint("trial ", t.Number), Y: t.Curve})
	}
	return chart
}

func bestTrials(space search.Space, trials []search.Trial) report.Table {
	table := report.Table{Caption: "The best trials", Header: slices.Concat([]string{"trial", "validation"}, space.Names(), []string{"time"})}
	for _, t := range trials {
		row := []string{strconv.Itoa(t.Number), metrics.Percent(t.Value)}
		for _, p := range space {
			row = append(row, brief(p, t.Point[p.Name]))
		}
		table.Rows = append(table.Rows, append(row, roughly(t.Seconds)))
	}
	return table
}

// brief cuts a real value to the digits that a table or an axis has room for.
func brief(p search.Param, value string) string {
	if x, err := strconv.ParseFloat(value, 64); err == nil && p.Kind == search.Real {
		return strconv.FormatFloat(x, 'g', 2, 64)
	}
	return cmp.Or(value, "–")
}

func histogram(p search.Param, trials, top []search.Trial) report.Chart {
	names := p.Values
	if whole := int(p.Max-p.Min) + 1; p.Kind == search.Integer && whole <= histogramBins {
		for i := range whole {
			names = append(names, strconv.Itoa(int(p.Min)+i))
		}
	}
	bin := func(value string) int { return slices.Index(names, value) }
	if names == nil {
		for i := range histogramBins {
			names = append(names, "from "+brief(p, p.Value(float64(i)/histogramBins)))
		}
		bin = func(value string) int { return min(int(p.Position(value)*histogramBins), histogramBins-1) }
	}
	count := func(name string, trials []search.Trial) report.Series {
		counts := make([]float64, len(names))
		for _, t := range trials {
			if value, ok := t.Point[p.Name]; ok {
				counts[bin(value)]++
			}
		}
		return report.Series{Name: name, Style: report.Bars, Y: counts}
	}
	return report.Chart{
		Title: p.Name, X: report.Axis{Names: names}, Y: report.Axis{Label: "trials"},
		Series: []report.Series{count("all trials", trials), count("the best quarter of those complete", top)},
	}
}

// surfaceFigures draws the importance of each parameter, and landscapes over the three that matter most.
func surfaceFigures(journal search.Journal) report.Figures {
	space, trials := journal.Space, slices.Clone(journal.Trials)
	for i := range trials {
		// A grid's first stage ran at the fixed values of the later ones.
		trials[i].Point = maps.Clone(trials[i].Point)
		for _, p := range space {
			if fixed := journal.Settings[p.Name]; trials[i].Point[p.Name] == "" && len(p.When) == 0 && p.Contains(fixed) {
				trials[i].Point[p.Name] = fixed
			}
		}
	}
	surface := search.NewSurface(space, trials)
	if surface == nil {
		return nil
	}
	shares, order := surface.Importance(), make([]int, len(space))
	floats.Argsort(shares, order)
	slices.Reverse(shares)
	slices.Reverse(order)
	importance := report.Chart{
		Title: "Importance", Caption: "Each setting's share of the variation in accuracy over the whole space, its interactions included.",
		Y: report.Axis{Label: "share", Percent: true}, Series: []report.Series{{Style: report.Bars, Y: shares}},
	}
	for _, i := range order {
		importance.X.Names = append(importance.X.Names, space[i].Name)
	}
	figures := report.Figures{importance}
	best, _ := search.Best(trials)
	order = slices.DeleteFunc(order, func(i int) bool { return best.Point[space[i].Name] == "" })
	order = order[:min(len(order), 3)]
	for n, across := range order {
		for _, up := range order[n+1:] {
			figures = append(figures, landscape(space[across], space[up], surface.Landscape(across, up, landscapeCells, best.Point), trials, best))
		}
	}
	return figures
}

func landscape(across, up search.Param, field [][]float64, trials []search.Trial, best search.Trial) report.Chart {
	dots := func(name string, colour int, trials ...search.Trial) report.Series {
		s := report.Series{Name: name, Style: report.Dots, Colour: colour}
		for _, t := range lo.UniqBy(trials, func(t search.Trial) [2]string { return [2]string{t.Point[across.Name], t.Point[up.Name]} }) {
			s.X, s.Y = append(s.X, place(across, t.Point)), append(s.Y, place(up, t.Point))
		}
		return s
	}
	values, upright := slices.Concat(field...), axis(up)
	if up.Kind == search.Categorical {
		upright.Label = "" // the values' names need its room
	}
	return report.Chart{
		Title: across.Name + " and " + up.Name, X: axis(across), Y: upright, Field: field,
		Caption: fmt.Sprintf("Expected accuracy, from %s (no shade) to %s (full shade), with the other settings as in the best trial.",
			metrics.Percent(slices.Min(values)), metrics.Percent(slices.Max(values))),
		Series: []report.Series{dots("trials", report.Guide, trials...), dots("the best", 2, best)},
	}
}

func axis(p search.Param) report.Axis {
	a := report.Axis{Label: p.Name, Names: p.Values, Min: p.Min, Max: p.Max, Log: p.Log}
	if p.Kind == search.Integer {
		a.Min, a.Max = a.Min-0.5, a.Max+0.5
	}
	return a
}

// place is where a point lies on a parameter's axis, or NaN if the parameter did not apply.
func place(p search.Param, point search.Point) float64 {
	if i := slices.Index(p.Values, point[p.Name]); i >= 0 {
		return float64(i)
	}
	return point.Number(p.Name)
}
