package train

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"sulcus/internal/abstain"
	"sulcus/internal/atomicfile"
	"sulcus/internal/classify"
	"sulcus/internal/dataset"
	"sulcus/internal/evaluate"
	"sulcus/internal/progress"
	"sulcus/internal/report"
	"sulcus/kernels"
	"sulcus/kernels/cpu"
	"sulcus/model"
)

// ModelFile is the name of the model in a run's folder.
const ModelFile = "model.onnx"

// A Fitted is a model that Fit has trained on a split of a set.
type Fitted struct {
	Model   *model.Model
	Config  Config
	History History
	Set     *dataset.Set
	Images  *kernels.Images
	Split   dataset.Split
}

// mostFitted is the number of validation slices beyond which abstention gains little.
const mostFitted = 2000

// Calibrate fits the model's abstention on the validation part. Call it once.
func (f Fitted) Calibrate(ctx context.Context, threads int) error {
	random := rand.New(rand.NewPCG(f.Config.Seed, 0))
	items := slices.Clone(f.Split.Validation)
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	items = items[:min(len(items), mostFitted)]
	colours := make([]float64, len(f.Set.Items))
	err := f.Set.Each(ctx, items, func(i int, sample dataset.Sample) error {
		colours[i] = float64(sample.Slice.Colour)
		return nil
	})
	if err != nil {
		return err
	}
	augmenter, err := f.Config.augmenter()
	if err != nil {
		return err
	}
	pre, groups := f.Model.Preprocess, f.Set.Groups()
	render := func(d kernels.Draw) []float32 {
		input := make([]float32, pre.Len())
		kernels.Sample{Images: f.Images, Scaling: pre.Scaling}.Render(&d, input)
		return input
	}
	backend := cpu.New(threads)
	defer backend.Close()
	err = abstain.Fit(f.Model, len(items), func(n int) abstain.Slice {
		i := items[n]
		draw := kernels.Draw{Image: float32(i)}
		s := abstain.Slice{Inputs: [][]float32{render(draw)}, Label: f.Set.Items[i].Label, Group: groups[i], Colour: colours[i]}
		if augmenter.Alter(&draw, pre.Width, pre.Height, random); draw.Augmented != 0 {
			s.Inputs = append(s.Inputs, render(draw))
		}
		return s
	}, backend)
	if err != nil {
		return err
	}
	return f.fitScreen(ctx, items, backend)
}

// Score classifies some of the set's slices just as a user's would be. Patients that the model
// saw before it was fine-tuned are set aside, if its fingerprints are known.
func (f Fitted) Score(ctx context.Context, items []int, log *progress.Log) (*evaluate.Scored, error) {
	pool, err := classify.NewPool(f.Model, func() kernels.Backend { return cpu.New(1) })
	if err != nil {
		return nil, err
	}
	defer pool.Close()
	inherited, err := f.Config.inherited()
	if err != nil {
		return nil, err
	}
	scored, err := evaluate.Score(ctx, pool, f.Set, items, log)
	if err == nil {
		scored.TrainedOn(inherited)
	}
	return scored, err
}

// Curve is the history as a report draws it.
func (h History) Curve(name string) evaluate.Curve {
	c := evaluate.Curve{Name: name}
	for _, e := range h {
		c.Loss, c.Accuracy = append(c.Loss, e.Loss), append(c.Accuracy, e.Accuracy)
		c.ValidationLoss, c.ValidationAccuracy = append(c.ValidationLoss, e.ValidationLoss), append(c.ValidationAccuracy, e.ValidationAccuracy)
	}
	return c
}

// Output says where a run's files go, and what they hold besides the model and its scores.
type Output struct {
	Dir string
	// Card has the user's own words. The protocol and figures are added to them.
	Card model.Card
	// Fingerprints puts the training slices' fingerprints in the model file, as well as beside it.
	Fingerprints bool
	// Report is added to: its Curves and Protocol, if it has none, are the model's own.
	Report evaluate.Run
}

// Publish writes the calibrated model, with its card, the fingerprints of what it has seen, and the metrics and report of the scores.
func (f Fitted) Publish(ctx context.Context, out Output, scores ...*evaluate.Scored) (*evaluate.Metrics, error) {
	run := out.Report
	if run.Protocol.By == "" {
		run.Protocol = f.Split.Protocol
	}
	inherited, err := f.Config.inherited()
	if err != nil {
		return nil, err
	}
	if inherited.Partial {
		run.Protocol.Notes = append(slices.Clone(run.Protocol.Notes), evaluate.TrainedBefore)
	}
	if run.Curves == nil {
		run.Curves = []evaluate.Curve{f.History.Curve("")}
	}
	metrics, err := evaluate.Measure(run.Protocol, scores...)
	if err != nil {
		return nil, err
	}
	f.Model.Card = f.card(out.Card, run.Protocol, metrics)
	if err := f.save(out.Dir, inherited, out.Fingerprints); err != nil {
		return nil, err
	}
	parameters, multiplyAdds := f.Model.Graph.Cost()
	run.Title, run.Card = cmp.Or(run.Title, f.Model.Card.Name), f.Model.Card
	run.Facts = append(slices.Clone(run.Facts),
		report.Fact{Name: "Network", Value: fmt.Sprintf("%d parameters, %.0f million multiply-adds", parameters, float64(multiplyAdds)/1e6)},
		report.Fact{Name: "Training speed", Value: fmt.Sprintf("%.0f slices/s", f.History.Rate())})
	extra := map[string]any{"train_slices_per_second": f.History.Rate(), "settings": f.Config.shareable(), "epochs": f.History}
	maps.Copy(extra, run.Extra)
	run.Extra = extra
	return evaluate.Write(ctx, out.Dir, run, scores...)
}

// shareable is the settings without the folders of this machine.
func (c Config) shareable() Settings {
	if c.From != "" {
		c.From = filepath.Base(c.From)
	}
	return c.Settings()
}

func (f Fitted) save(dir string, inherited dataset.Seen, embedFingerprints bool) (err error) {
	seen := inherited.And(f.Set.Seen(slices.Concat(f.Split.Train, f.Split.Validation)))
	if embedFingerprints {
		if f.Model.Fingerprints, err = seen.MarshalBinary(); err != nil {
			return err
		}
	}
	file, err := f.Model.Encode()
	if err != nil {
		return err
	}
	seen.Model = dataset.ChecksumOf(file)
	record, err := seen.MarshalBinary()
	if err != nil {
		return err
	}
	if err := atomicfile.Write(filepath.Join(dir, dataset.FingerprintFile), record); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, ModelFile), file)
}

func (f Fitted) card(card model.Card, protocol dataset.Protocol, metrics *evaluate.Metrics) model.Card {
	c, classes := f.Config, strings.Join(f.Model.Classes, ", ")
	network := cmp.Or(c.Arch, "Fine-tuned "+c.shareable()["from"])
	card.Name = cmp.Or(card.Name, network)
	card.Summary = cmp.Or(card.Summary, "Sorts MRI slices into "+classes+".")
	if len(card.Data) == 0 {
		for _, source := range f.Set.Sources {
			card.Data = append(card.Data, source.Name)
		}
	}
	card.Data = slices.Concat(card.Data, f.Model.Card.Data)
	scoring := fmt.Sprintf("Scored on %d other slices, split by %s.", len(f.Split.Test), protocol.By)
	if len(f.Split.Test) == 0 && c.crossValidates() {
		scoring = fmt.Sprintf("Scored by %d-fold cross-validation of the same recipe, split by %s.", c.Folds, protocol.By)
	}
	training := fmt.Sprintf("%s at %d pixels, trained on %d slices for %d epochs (%s, learning rate %g, batch %d) and calibrated on %d.",
		network, f.Model.Preprocess.Width, len(f.Split.Train), f.History.Kept(c)+1, c.Optimizer, c.Rate, c.Batch, len(f.Split.Validation))
	card.Protocol = strings.TrimSpace(strings.Join(slices.Concat([]string{card.Protocol, training, scoring}, protocol.Notes), " "))
	card.Figures = slices.Concat(metrics.Figures(), card.Figures)
	card.Failures = append(slices.Clone(card.Failures), "It knows only "+classes+". Any other finding, another type of tumour included, will be misnamed or missed.")
	if !slices.Contains(f.Model.Classes, model.NoTumor) {
		card.Failures = append(card.Failures, "It has no tumour-free class, and will name a tumour in a healthy scan.")
	}
	return card
}
