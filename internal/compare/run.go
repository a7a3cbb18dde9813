package compare

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"sulcus/internal/atomicfile"
	"sulcus/internal/classify"
	"sulcus/internal/dataset"
	"sulcus/internal/evaluate"
	"sulcus/internal/metrics"
	"sulcus/internal/runfolder"
	"sulcus/internal/train"
	"sulcus/kernels/cpu"
	"sulcus/model"
)

// The files of a comparison, beside its report and the folder of runs.
const (
	markerFile  = "compare.json"
	ResultsFile = "comparison.json"
	runsFolder  = "runs"
)

const format = 1

// A Comparison is what ResultsFile holds.
type Comparison struct {
	Format   int        `json:"format"`
	Split    dataset.By `json:"split"`
	Inflated bool       `json:"inflated"`
	Notes    []string   `json:"notes,omitempty"`
	Device   string     `json:"device"`
	Results  []Result   `json:"networks"`
	Pairs    []Pair     `json:"pairs"`
}

// A Result is one network's figures.
type Result struct {
	Name         string         `json:"name"`
	Published    float64        `json:"published_accuracy,omitempty"`
	Size         int            `json:"size"`
	Epochs       int            `json:"epochs"`
	Seconds      float64        `json:"training_seconds"` // of the published model's steps
	Parameters   int            `json:"parameters"`
	MultiplyAdds int            `json:"multiply_adds"`
	Bytes        int64          `json:"bytes"`
	Milliseconds float64        `json:"latency_ms"` // for one slice on one thread
	Scores       metrics.Scores `json:"scores"`

	inflated bool
	notes    []string
}

// Run trains each entry as base would, in a folder of its own under base's, and writes the report. Running it again
// carries on, and may add entries. If some networks fail, the others' comparison is returned with the error.
func Run(ctx context.Context, base train.Run, entries []Entry, presetName string) (_ *Comparison, err error) {
	// A slip in the last entry should not wait for hours of training.
	for _, e := range entries {
		if _, err := train.NewModel(e.Config, base.Set.Classes); err != nil {
			return nil, fmt.Errorf("%s: %w", e.Name, err)
		}
	}
	release, err := claim(ctx, base, entries[0].Config)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, release()) }()

	c := &Comparison{Format: format, Device: base.Device.String()}
	var failures []error
	for i, e := range entries {
		debug.FreeOSMemory()
		base.Log.Printf("Network %d of %d: %s", i+1, len(entries), e.Name)
		if err := c.add(ctx, base, e); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			base.Log.Printf("%s failed: %v", e.Name, err)
			failures = append(failures, fmt.Errorf("%s: %w", e.Name, err))
			c.note(e.Name + " failed, and is left out.")
		}
	}
	if len(c.Results) == 0 {
		return nil, errors.Join(failures...)
	}
	failures = append(failures, c.align()...)
	c.gatherCaveats()
	c.note(presets[presetName].note)
	if c.Pairs, err = pairs(c.Results); err != nil {
		return nil, err
	}
	if err := c.write(base.Output.Dir); err != nil {
		return nil, err
	}
	return c, errors.Join(failures...)
}

// claim takes the folder for these splits of this data.
func claim(ctx context.Context, base train.Run, config train.Config) (release func() error, err error) {
	if err := base.Set.Fingerprint(ctx, base.Log); err != nil {
		return nil, err
	}
	settings := train.Settings{}
	if settings[runfolder.DataKey], err = base.Set.Digest(); err != nil {
		return nil, err
	}
	for _, key := range splitKeys {
		settings[key] = config.Settings()[key]
	}
	return runfolder.Claim(base.Output.Dir, markerFile, settings)
}

func (c *Comparison) note(note string) {
	if note != "" && !slices.Contains(c.Notes, note) {
		c.Notes = append(c.Notes, note)
	}
}

// gatherCaveats takes over the networks' own. A note that not all of them have says whose it is.
func (c *Comparison) gatherCaveats() {
	for _, r := range c.Results {
		c.Inflated = c.Inflated || r.inflated
		for _, note := range r.notes {
			names := lo.FilterMap(c.Results, func(r Result, _ int) (string, bool) { return r.Name, slices.Contains(r.notes, note) })
			if len(names) < len(c.Results) {
				note = strings.Join(names, ", ") + ": " + note
			}
			c.note(note)
		}
	}
}

func (c *Comparison) add(ctx context.Context, run train.Run, e Entry) error {
	run.Config, run.Output.Dir = e.Config, filepath.Join(run.Output.Dir, runsFolder, e.Name)
	scored, err := run.Do(ctx)
	if err != nil {
		return err
	}
	result := Result{Name: e.Name, Published: e.Published, Scores: scored.Scores, inflated: scored.Inflated, notes: scored.Notes}
	if err := errors.Join(result.readHistory(run.Output.Dir), result.measureModel(run.Output.Dir)); err != nil {
		return err
	}
	c.Results, c.Split = append(c.Results, result), scored.Split
	return nil
}

func (r *Result) readHistory(dir string) error {
	data, err := os.ReadFile(filepath.Join(dir, evaluate.MetricsFile))
	if err != nil {
		return err
	}
	var stored struct{ Epochs train.History }
	err = json.Unmarshal(data, &stored)
	for _, epoch := range stored.Epochs {
		r.Epochs, r.Seconds = r.Epochs+1, r.Seconds+epoch.Seconds
	}
	return err
}

// The fastest of latencyRuns leaves out the first run's compiling, and the machine's other work.
const latencyRuns = 11

func (r *Result) measureModel(dir string) error {
	path := filepath.Join(dir, train.ModelFile)
	m, err := model.Load(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	r.Bytes, r.Size = info.Size(), m.Preprocess.Width
	r.Parameters, r.MultiplyAdds = m.Graph.Cost()

	backend := cpu.New(1)
	defer backend.Close()
	runner, input := classify.NewRunner(m.Graph, backend), slices.Repeat([]float32{0.5}, m.Preprocess.Len())
	times := make([]float64, latencyRuns)
	for i := range times {
		start := time.Now()
		if _, err := runner.Run(input); err != nil {
			return err
		}
		times[i] = 1000 * time.Since(start).Seconds()
	}
	r.Milliseconds = slices.Min(times)
	return nil
}

func (c *Comparison) write(dir string) error {
	data, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return err
	}
	if err := atomicfile.Write(filepath.Join(dir, ResultsFile), append(data, '\n')); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, evaluate.ReportFile), c.page().HTML())
}
