package tune

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sulcus/internal/dataset"
	"sulcus/internal/device"
	"sulcus/internal/evaluate"
	"sulcus/internal/progress"
	"sulcus/internal/report"
	"sulcus/internal/search"
	"sulcus/internal/search/cluster"
	"sulcus/internal/train"
)

// A Run takes a data set through a search to a model file and its report. Doing it again carries on where it stopped.
type Run struct {
	Plan    *Plan
	Set     *dataset.Set
	Device  *device.Device
	Threads int // for the work that stays on the processor
	// Parallel is the number of trials that this machine runs at once: 0 leaves it to the device, and -1 leaves all to workers.
	Parallel int
	// Cluster, if set, offers the trials to workers too, who must be of this Version.
	Cluster *cluster.Options
	Version string
	Output  train.Output
	Log     *progress.Log
}

// A session is a run with its study open and its data prepared.
type session struct {
	Run
	runner
	study *search.Study
	split dataset.Split
}

// Do searches, and then calibrates, scores and publishes the best trial.
func (r Run) Do(ctx context.Context) (_ Summary, _ *evaluate.Metrics, err error) {
	s := &session{Run: r}
	if err := s.prepare(ctx); err != nil {
		return Summary{}, nil, err
	}
	if err := s.open(); err != nil {
		return Summary{}, nil, err
	}
	defer func() { err = errors.Join(err, s.study.Close()) }()
	if err := s.search(ctx); err != nil {
		return Summary{}, nil, err
	}
	metrics, err := s.finish(ctx)
	return summarise(s.study.Journal()), metrics, err
}

func (s *session) open() error {
	heldOut := [][]int{s.split.Test}
	for _, f := range s.Folds {
		heldOut = append(heldOut, f.Validation)
	}
	inputs, err := train.Inputs(s.Plan.config, s.Set, heldOut...)
	if err != nil {
		return err
	}
	s.study, err = search.Open(s.Output.Dir, s.Plan.space, s.Plan.identity().With(inputs))
	return err
}

func (s *session) prepare(ctx context.Context) error {
	config := s.Plan.config
	m, err := train.NewModel(config, s.Set.Classes)
	if err != nil {
		return err
	}
	images, err := s.Set.Prepare(ctx, m.Preprocess, s.Log)
	if err != nil {
		return err
	}
	if s.split, err = s.Set.Split(config.SplitOptions()); err != nil {
		return err
	}
	parts := []dataset.Split{s.split}
	if config.Folds > 0 {
		if parts, err = s.Set.InnerFolds(s.split.Train, config.Folds, config.SplitOptions()); err != nil {
			return err
		}
	}
	s.runner = runner{
		device: s.Device, parallel: s.slots(),
		Base: s.Plan.base, Classes: s.Set.Classes, Data: train.NewData(s.Set, images, dataset.Split{}),
	}
	for _, part := range parts {
		s.Folds = append(s.Folds, fold{Train: part.Train, Validation: part.Validation})
	}
	if len(s.split.Test) == 0 {
		s.split.Notes = append(s.split.Notes, "As in the paper, there is no test part: the slices that are scored also chose the trial and the epoch, which inflates every figure.")
	}
	train.DescribeSplit(s.split, s.Log)
	if len(s.split.Test) == 0 {
		s.split.Test, s.split.Inflated = s.split.Validation, true
	}
	return nil
}

// slots is the number of trials to run here at once. It does not depend on how far
// the study has come, so a resumed trial gets the same threads, and so the same weights.
func (s *session) slots() int {
	if s.Parallel > 0 {
		return s.Parallel
	}
	worthwhile := s.Plan.method.Remaining(nil)
	if s.Plan.methodName == "bayes" {
		// Trials that start together cannot learn from each other, so keep at least four rounds.
		worthwhile = min(worthwhile, max(worthwhile/4, 2))
	}
	return max(min(s.Device.Parallel(), worthwhile), 1)
}

func (s *session) search(ctx context.Context) error {
	trials := s.study.Journal().Trials
	left := s.Plan.method.Remaining(trials) + search.Count(trials, search.Running)
	if err := s.announce(ctx, trials, left); err != nil {
		return err
	}
	if left == 0 {
		return writeTable(s.Output.Dir, s.study.Journal())
	}
	w := s.watch(left)
	plan := search.Plan{Method: s.Plan.method, Pool: w, Changed: w.changed}
	if s.Plan.prune {
		plan.Pruner = &search.Pruner{Warmup: max(s.Plan.config.Epochs/4, 2)}
	}
	var err error
	if w.Pool = search.NewLocal(s.parallel, s.trial); s.Cluster == nil {
		if err = s.study.Run(ctx, plan); err == nil {
			err = os.RemoveAll(s.clusterDir()) // in case the study began with workers
		}
	} else {
		err = s.coordinate(ctx, plan, w)
	}
	return errors.Join(err, w.close())
}

func (s *session) announce(ctx context.Context, trials []search.Trial, left int) error {
	s.Log.Printf("Searching %s by %s", strings.Join(s.Plan.space.Names(), ", "), methodNames[s.Plan.methodName])
	if len(s.Plan.held) > 0 {
		s.Log.Printf("Held fixed: %s", strings.Join(s.Plan.held, ", "))
	}
	if len(trials) > 0 {
		s.Log.Printf("Carrying on: %d trials have finished", len(trials)-search.Count(trials, search.Running))
	}
	if left == 0 {
		return nil
	}
	line := fmt.Sprintf("%d trials to run, %d trainings of up to %d epochs", left, left*len(s.Folds), s.Plan.config.Epochs)
	if s.Parallel >= 0 {
		line += fmt.Sprintf(", %d at a time here", s.parallel)
	}
	if grid, ok := s.Plan.method.(*search.Grid); ok && s.Parallel >= 0 {
		points := grid.Ahead(trials)
		for _, t := range trials {
			if t.State == search.Running {
				points = append(points, t.Point)
			}
		}
		estimate, err := s.estimate(ctx, points)
		if err != nil {
			return err
		}
		line += fmt.Sprintf(": about %s on this machine", roughly(estimate.Seconds()))
		if estimate > time.Hour && s.Plan.trials == 0 {
			line += " (--trials N takes a sample of N points)"
		}
	}
	s.Log.Printf("%s", line)
	return nil
}

// finish is the first and only step to look at the test part.
func (s *session) finish(ctx context.Context) (*evaluate.Metrics, error) {
	journal := s.study.Journal()
	best, ok := search.Best(journal.Trials)
	if !ok {
		return nil, fmt.Errorf("no trial was completed (trial 1 %s): change the space, and choose a new folder", journal.Trials[0].Outline())
	}
	config, err := s.config(best.Point)
	if err != nil {
		return nil, err
	}
	dir := s.study.TrialDir(best.Number)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	job := train.Job{
		Config: config, Data: s.data(fold{Train: s.split.Train, Validation: s.split.Validation}),
		Checkpoint: checkpoint(dir, 0), Log: s.Log, Title: "Training the best",
	}
	if len(s.Folds) > 1 {
		s.Log.Printf("Training the settings of trial %d on the whole training part", best.Number)
		job.Checkpoint = filepath.Join(dir, train.CheckpointFile)
	}
	fitted := train.Fitted{Config: config, Set: s.Set, Images: s.Data.Images, Split: s.split}
	s.parallel = 1
	if fitted.Model, fitted.History, err = s.fit(ctx, job); err != nil {
		return nil, fmt.Errorf("trial %d, the best: %w", best.Number, err)
	}
	if err := fitted.Calibrate(ctx, s.Threads); err != nil {
		return nil, err
	}
	scored, err := fitted.Score(ctx, s.split.Test, s.Log)
	if err != nil {
		return nil, err
	}
	out, trainedOn := s.Output, s.Device.String()
	if best.Worker != "" && len(s.Folds) == 1 {
		trainedOn = "a worker"
	}
	out.Card.Protocol = strings.TrimSpace(fmt.Sprintf("%s The best of %d trials of %s.", out.Card.Protocol, len(journal.Trials), methodNames[s.Plan.methodName]))
	out.Report.Sections = sections(journal)
	out.Report.Facts = append(out.Report.Facts, report.Fact{Name: "Trained on", Value: trainedOn})
	out.Report.Extra = map[string]any{"search": summarise(journal)}
	return fitted.Publish(ctx, out, scored)
}
