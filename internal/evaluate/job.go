package evaluate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"

	"sulcus/internal/classify"
	"sulcus/internal/dataset"
	"sulcus/internal/progress"
	"sulcus/internal/report"
	"sulcus/internal/runfolder"
)

// markerFile records which model and data a folder's report is of.
const markerFile = "evaluation.json"

// A Job scores a finished model on a user's data.
type Job struct {
	Pool    *classify.Pool
	Model   string // a path, or a shipped model's name
	Data    []string
	Classes []string // of the data, to keep; all if empty
	Out     string   // a folder for the report, or empty
	Log     *progress.Log
}

// Do runs the job. Out must be new, or hold the same evaluation.
func (j Job) Do(ctx context.Context) (_ *Metrics, err error) {
	set, err := dataset.Open(j.Data...)
	if err == nil && len(j.Classes) > 0 {
		set, err = set.Keep(j.Classes)
	}
	if err != nil {
		return nil, err
	}
	for _, note := range set.Notes {
		j.Log.Printf("%s", note)
	}
	// Whatever can be refused is refused before the folder is claimed and the work begun.
	_, err = newView(set.Classes, j.Pool.Model.Classes)
	seen, seenErr := SeenBy(j.Pool.Model, j.Model)
	if err = cmp.Or(err, seenErr); err != nil {
		return nil, err
	}
	if j.Out != "" {
		release, claimErr := j.claim(set)
		if claimErr != nil {
			return nil, claimErr
		}
		defer func() { err = errors.Join(err, release()) }()
	}
	scored, err := Score(ctx, j.Pool, set, nil, j.Log)
	if err != nil {
		return nil, err
	}
	var protocol dataset.Protocol
	if scored.TrainedOn(seen); len(seen.Pictures) == 0 {
		protocol.Notes = []string{"The model comes with no fingerprints of its own training slices, so it may have seen these. Its card says what it was trained on."}
	} else if seen.Partial {
		protocol.Notes = []string{TrainedBefore}
	}
	if j.Out == "" {
		return Measure(protocol, scored)
	}
	card := j.Pool.Model.Card
	run := Run{
		Title: "Evaluation of " + cmp.Or(card.Name, filepath.Base(j.Model)), Card: card, Protocol: protocol,
		Facts: []report.Fact{{Name: "Model", Value: filepath.Base(j.Model)}},
	}
	metrics, err := Write(ctx, j.Out, run, scored)
	if err == nil {
		j.Log.Printf("Wrote %s.", filepath.Join(j.Out, ReportFile))
	}
	return metrics, err
}

func (j Job) claim(set *dataset.Set) (release func() error, err error) {
	digest, err := set.Digest()
	if err != nil {
		return nil, err
	}
	file, err := j.Pool.Model.Encode()
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(file)
	return runfolder.Claim(j.Out, markerFile, map[string]string{runfolder.DataKey: digest, "the model": fmt.Sprintf("%x", sum[:8])})
}
