package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"sulcus/internal/dataset"
	"sulcus/internal/device"
	"sulcus/internal/evaluate"
	"sulcus/internal/progress"
	"sulcus/internal/report"
	"sulcus/internal/runfolder"
	"sulcus/kernels"
)

// The files that let a run carry on.
const (
	RunFile        = "run.json"
	CheckpointFile = "checkpoint.bin"
)

// A Run takes a data set to a model file and its report. Doing it again carries on where it stopped.
type Run struct {
	Config  Config
	Set     *dataset.Set
	Device  *device.Device
	Threads int // for the work that stays on the processor; 0 for all
	Output  Output
	Log     *progress.Log
}

// A part is one training of a run: a fold, or the model that is published.
type part struct {
	Fitted
	name, dir string
	scored    *evaluate.Scored
}

// Do trains, calibrates, scores and publishes.
func (r Run) Do(ctx context.Context) (_ *evaluate.Metrics, err error) {
	first, err := NewModel(r.Config, r.Set.Classes)
	if err != nil {
		return nil, err
	}
	if r.Config.Folds == 0 && r.Config.Test == 0 {
		return nil, errors.New("a run needs a test part: set test above 0, or use folds")
	}
	images, err := r.Set.Prepare(ctx, first.Preprocess, r.Log)
	if err != nil {
		return nil, err
	}
	parts, err := r.parts(images)
	if err != nil {
		return nil, err
	}
	var heldOut [][]int
	for _, p := range parts {
		heldOut = append(heldOut, p.Split.Validation, p.Split.Test)
	}
	inputs, err := Inputs(r.Config, r.Set, heldOut...)
	if err != nil {
		return nil, err
	}
	release, err := runfolder.Claim(r.Output.Dir, RunFile, r.Config.Settings().With(inputs))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, release()) }()

	final := parts[len(parts)-1]
	if r.Config.crossValidates() {
		r.Log.Printf("%d folds; the first follows.", r.Config.Folds)
	}
	DescribeSplit(parts[0].Split, r.Log)
	if err := CheckDevice(ctx, r.Device, first, r.Config, NewData(r.Set, images, final.Split)); err != nil {
		return nil, err
	}
	if err := r.trainAll(ctx, parts); err != nil {
		return nil, err
	}
	out := r.Output
	out.Report.Protocol = parts[0].Split.Protocol
	out.Report.Facts = append(out.Report.Facts, report.Fact{Name: "Trained on", Value: r.Device.String()})
	var scores []*evaluate.Scored
	for _, p := range parts {
		if p.scored != nil {
			scores, out.Report.Curves = append(scores, p.scored), append(out.Report.Curves, p.History.Curve(p.name))
		}
	}
	return final.Publish(ctx, out, scores...)
}

// parts lists the folds, if any, and last the training whose model is published.
func (r Run) parts(images *kernels.Images) (parts []*part, err error) {
	add := func(name, folder string, split dataset.Split) {
		parts = append(parts, &part{Fitted{Config: r.Config, Set: r.Set, Images: images, Split: split}, name, filepath.Join(r.Output.Dir, folder), nil})
	}
	options, name := r.Config.SplitOptions(), ""
	if r.Config.Folds > 0 {
		folds, err := r.Set.Folds(r.Config.Folds, options)
		if err != nil {
			return nil, err
		}
		if r.Config.Fold > 0 {
			add("", "", folds[r.Config.Fold-1])
			return parts, nil
		}
		for i, fold := range folds {
			add(fmt.Sprint("fold ", i+1), fmt.Sprint("fold-", i+1), fold)
		}
		options.Test, name = 0, "all folds"
	}
	split, err := r.Set.Split(options)
	add(name, "", split)
	return parts, err
}

// trainAll runs as many parts at once as the device likes. One that finds its memory full tries again alone.
func (r Run) trainAll(ctx context.Context, parts []*part) error {
	parallel := min(r.Device.Parallel(), len(parts))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	var room sync.RWMutex
	for _, p := range parts {
		group.Go(func() error {
			room.RLock()
			err := r.fit(ctx, p, parallel)
			room.RUnlock()
			if errors.Is(err, kernels.ErrOutOfMemory) && parallel > 1 {
				room.Lock()
				err = r.fit(ctx, p, 1)
				room.Unlock()
			}
			if err != nil {
				return err
			}
			return r.assess(ctx, p, max(1, r.Threads/parallel))
		})
	}
	return group.Wait()
}

func (r Run) fit(ctx context.Context, p *part, parallel int) (err error) {
	if p.Model, err = NewModel(r.Config, r.Set.Classes); err != nil {
		return err
	}
	if err := os.MkdirAll(p.dir, 0o755); err != nil {
		return err
	}
	backend, err := r.Device.NewBackend(parallel)
	if err != nil {
		return err
	}
	defer backend.Close()
	title := "Epoch"
	if p.name != "" {
		title = p.name + ", epoch"
	}
	job := Job{
		Config: r.Config, Data: NewData(r.Set, p.Images, p.Split), Checkpoint: filepath.Join(p.dir, CheckpointFile), Log: r.Log, Title: cmp.Or(p.name, "Training"),
		AfterEpoch: func(h History) error {
			e := h[len(h)-1]
			r.Log.Printf("%s %d of %d: loss %.4f, validation loss %.4f and accuracy %.1f%%, %.0f slices/s",
				title, len(h), r.Config.Epochs, e.Loss, e.ValidationLoss, 100*e.ValidationAccuracy, h[len(h)-1:].Rate())
			return nil
		},
	}
	p.History, err = Fit(ctx, p.Model, job, backend)
	return err
}

// assess calibrates a part and scores it on its test slices. A fold keeps its own model, for checks on the patients it never saw.
func (r Run) assess(ctx context.Context, p *part, threads int) (err error) {
	if err := p.Calibrate(ctx, threads); err != nil || len(p.Split.Test) == 0 {
		return err
	}
	if p.scored, err = p.Score(ctx, p.Split.Test, r.Log); err != nil || !r.Config.crossValidates() {
		return err
	}
	inherited, err := r.Config.inherited()
	if err != nil {
		return err
	}
	metrics, err := evaluate.Measure(p.Split.Protocol, p.scored)
	if err != nil {
		return err
	}
	p.Model.Card = p.card(r.Output.Card, p.Split.Protocol, metrics)
	p.Model.Card.Name += ", " + p.name
	return p.save(p.dir, inherited, false)
}
