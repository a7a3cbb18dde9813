package tune

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"

	"sulcus/internal/atomicfile"
	"sulcus/internal/evaluate"
	"sulcus/internal/progress"
	"sulcus/internal/search"
)

// A watcher is a pool that shows its trials: in a bar, in a line each, in trials.csv and in the report.
type watcher struct {
	search.Pool
	session       *session
	bar           *progress.Bar
	steps         int // in a whole trial
	table, report *keeper
}

// watch starts a watcher, with no pool yet, for so many trials. The caller closes it.
func (s *session) watch(trials int) *watcher {
	steps, dir := s.Plan.config.Epochs*len(s.Folds), s.Output.Dir
	return &watcher{
		session: s, steps: steps, bar: s.Log.Start("Searching, in epochs", trials*steps),
		table: keep(func() error { return writeTable(dir, s.study.Journal()) }),
		report: keep(func() error {
			return atomicfile.Write(filepath.Join(dir, evaluate.ReportFile), interimPage(s.study.Journal()))
		}),
	}
}

func (w *watcher) close() error {
	w.bar.Finish()
	return errors.Join(w.table.close(), w.report.close())
}

func (w *watcher) Run(ctx context.Context, job search.Job) (search.Result, error) {
	var shown atomic.Int64
	show := func(steps int) {
		steps = min(steps, w.steps)
		w.bar.Add(steps - int(shown.Swap(int64(steps))))
	}
	report := job.Report
	job.Report = func(curve []float64) bool {
		show(len(curve))
		return report(curve)
	}
	result, err := w.Pool.Run(ctx, job)
	if err == nil {
		show(w.steps)
	}
	return result, err
}

func (w *watcher) changed(t search.Trial) error {
	if t.State != search.Running {
		line := fmt.Sprintf("Trial %d %s", t.Number, t.Outline())
		if t.Worker != "" {
			line += " on " + t.Worker
		}
		if best, _ := search.Best(w.session.study.Journal().Trials); best.Number == t.Number {
			line += ", the best so far"
		}
		w.session.Log.Printf("%s (%s)", line, t.Point)
	}
	return errors.Join(w.table.outdate(), w.report.outdate())
}
