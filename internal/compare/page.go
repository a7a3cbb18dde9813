package compare

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"sulcus/internal/evaluate"
	"sulcus/internal/metrics"
	"sulcus/internal/report"
)

// level is the adjusted p-value below which a network is called better.
const level = 0.05

const inflatedWarning = "These figures are inflated: the networks have seen other slices of these patients. They will do worse on new ones."

func (c *Comparison) page() report.Page {
	first := c.Results[0].Scores
	page := report.Page{
		Title:    "Comparison",
		Subtitle: fmt.Sprintf("Every network is scored on the same %d slices of %d patients or distinct images, split by %s.", first.Slices, first.Patients, c.Split),
		Sections: []report.Section{
			{Title: "Accuracy", Blocks: []report.Block{
				c.accuracyTable(), report.Text("Ranges are 95% intervals from resampling patients. Each name leads to that network's own report."),
				report.Notes(c.Notes), report.Figures{c.accuracyChart()},
			}},
			{Title: "Paired tests", Blocks: []report.Block{c.pairTable(), report.Text(
				"An exact sign-flip test of the difference in slices right, in which a patient's slices change sides together, with Holm's " +
					"correction. It weighs these trained models: another seed would give others.")}},
			{Title: "Cost", Blocks: []report.Block{c.costTable(), report.Text(
				"Training time is that of one model's steps, without reading, validation or any folds; this run used " + c.Device +
					". Latency is the best of several runs of the network alone, for one slice on one processor thread.")}},
			c.classSection(),
		},
	}
	if c.Inflated {
		page.Warning = inflatedWarning
	}
	return page
}

func (c *Comparison) accuracyTable() report.Table {
	table := report.Table{Header: []string{"Network", "Accuracy by slice", "By patient", "Balanced", "Macro F1"}}
	if c.Inflated {
		table.Header[1] += " (inflated)"
	}
	published := slices.ContainsFunc(c.Results, func(r Result) bool { return r.Published > 0 })
	if published {
		table.Header = append(table.Header, "In the paper")
	}
	for _, r := range c.Results {
		s := r.Scores
		row := []string{r.Name, s.BySlice.String(), s.ByPatient.String(), metrics.Percent(s.Balanced), fmt.Sprintf("%.3f", s.MacroF1)}
		if r.Published > 0 {
			row = append(row, fmt.Sprintf("%.2f%%", 100*r.Published))
		} else if published {
			row = append(row, "–")
		}
		table.Rows, table.Links = append(table.Rows, row), append(table.Links, path.Join(runsFolder, r.Name, evaluate.ReportFile))
	}
	return table
}

// costMargin keeps the outermost networks off the chart's edges.
const costMargin = 1.5

func (c *Comparison) accuracyChart() report.Chart {
	chart := report.Chart{
		Title: "Accuracy against cost", X: report.Axis{Label: "Million multiply-adds a slice", Log: true}, Y: report.Axis{Label: "Accuracy by slice", Percent: true},
	}
	for _, r := range c.Results {
		rate, cost := r.Scores.BySlice, float64(r.MultiplyAdds)/1e6
		chart.X.Min, chart.X.Max = min(cmp.Or(chart.X.Min, cost), cost/costMargin), max(chart.X.Max, cost*costMargin)
		chart.Series = append(chart.Series, report.Series{
			Name: r.Name, Style: report.Dots, X: []float64{cost},
			Y: []float64{rate.Value}, Low: []float64{rate.Low}, High: []float64{rate.High},
		})
	}
	return chart
}

func (c *Comparison) pairTable() report.Table {
	table := report.Table{Header: []string{"Pair", "Difference, in points", "Patients won–lost", "p", "Adjusted p", "Verdict"}}
	for _, p := range c.Pairs {
		verdict := "no difference shown"
		if p.Adjusted < level && p.Difference > 0 {
			verdict = p.First + " is better"
		} else if p.Adjusted < level {
			verdict = p.Second + " is better"
		}
		table.Rows = append(table.Rows, []string{
			p.First + " against " + p.Second, fmt.Sprintf("%+.1f (%+.1f to %+.1f)", 100*p.Difference, 100*p.Low, 100*p.High),
			fmt.Sprintf("%d–%d", p.Wins, p.Losses), fmt.Sprintf("%.2g", p.P), fmt.Sprintf("%.2g", p.Adjusted), verdict,
		})
	}
	return table
}

func (c *Comparison) costTable() report.Table {
	table := report.Table{Header: []string{"Network", "Input", "Epochs", "Training", "Parameters", "File", "Latency"}}
	for _, r := range c.Results {
		table.Rows = append(table.Rows, []string{
			r.Name, fmt.Sprint(r.Size, " px"), strconv.Itoa(r.Epochs), fmt.Sprintf("%.1f s", r.Seconds), fmt.Sprintf("%.3g M", float64(r.Parameters)/1e6),
			fmt.Sprintf("%.1f MB", float64(r.Bytes)/1e6), fmt.Sprintf("%.2f ms", r.Milliseconds),
		})
	}
	return table
}

func (c *Comparison) classSection() report.Section {
	section := report.Section{Title: "Classes"}
	for i, class := range c.Results[0].Scores.Classes {
		table := report.Table{
			Caption: fmt.Sprintf("%s, %d slices", class.Name, class.Slices),
			Header:  []string{"Network", "Precision", "Sensitivity", "Specificity", "F1", "AUC"},
		}
		for _, r := range c.Results {
			s := r.Scores.Classes[i]
			table.Rows = append(table.Rows, []string{r.Name, s.Precision.String(), s.Sensitivity.String(), s.Specificity.String(), metrics.Decimal(s.F1), metrics.Decimal(s.AUC)})
		}
		section.Blocks = append(section.Blocks, table)
	}
	return section
}

// String gives the tables for a terminal.
func (c *Comparison) String() string {
	var text strings.Builder
	for _, table := range []report.Table{c.accuracyTable(), c.pairTable(), c.costTable()} {
		columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		for _, row := range slices.Insert(table.Rows, 0, table.Header) {
			fmt.Fprintln(columns, strings.Join(row, "\t"))
		}
		_ = columns.Flush() // a strings.Builder cannot fail
		text.WriteString("\n")
	}
	if c.Inflated {
		text.WriteString(inflatedWarning)
	}
	return strings.TrimSpace(text.String())
}
