package train

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"

	"sulcus/assets"
	"sulcus/internal/dataset"
	"sulcus/internal/device"
	"sulcus/internal/evaluate"
	"sulcus/internal/progress"
	"sulcus/internal/runfolder"
	"sulcus/kernels"
	"sulcus/model"
)

// ErrInvalid is wrapped by the error for settings that make no network.
var ErrInvalid = errors.New("no valid network")

// backboneSize is the input's side for a backbone that leaves it open.
const backboneSize = 224

func (c Config) source() (*model.Model, error) {
	return assets.Load(c.From, cmp.Or(c.Size, backboneSize))
}

// inherited lists what the model to fine-tune is known to have seen.
func (c Config) inherited() (dataset.Seen, error) {
	if c.From == "" {
		return dataset.Seen{}, nil
	}
	source, err := c.source()
	if err != nil {
		return dataset.Seen{}, err
	}
	return evaluate.SeenBy(source, c.From)
}

// Inputs describes, for a run's folder, what a training depends on besides its settings.
func Inputs(c Config, set *dataset.Set, parts ...[]int) (Settings, error) {
	digest, err := set.Digest()
	checksum := func(data []byte) string { return fmt.Sprintf("%.4x", sha256.Sum256(data)) }
	// Were another release to split differently, earlier epochs would have learnt from its test part.
	inputs := Settings{runfolder.DataKey: digest, "the checksum of the split": checksum(fmt.Append(nil, parts))}
	if file, err := os.ReadFile(c.From); err == nil {
		inputs["the checksum of the model to fine-tune"] = checksum(file)
	}
	return inputs, err
}

// NewModel builds the untrained model that a config describes.
func NewModel(c Config, classes []string) (m *model.Model, err error) {
	if c.From == "" {
		m, err = model.Build(c.Design, classes, c.Seed)
	} else {
		var source *model.Model
		if source, err = c.source(); err != nil {
			return nil, err
		}
		transfer := model.Transfer{Size: c.Size, Dense: c.Dense, Activation: c.Activation, Dropout: c.Dropout, Freeze: c.Freeze}
		if m, err = source.Retarget(transfer, classes, c.Seed); err == nil {
			m.Card.Data = slices.Clone(source.Card.Data)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return m, nil
}

// OpenData lists the slices to train on, and tells the user what it found.
func OpenData(paths []string, log *progress.Log) (*dataset.Set, error) {
	set, err := dataset.Open(paths...)
	if err != nil {
		return nil, err
	}
	for _, note := range set.Notes {
		log.Printf("%s", note)
	}
	return set, set.CheckTrainable()
}

// DescribeSplit tells the user how the slices were shared out.
func DescribeSplit(split dataset.Split, log *progress.Log) {
	log.Printf("Split by %s: %d slices for training, %d for validation and %d for the test", split.By, len(split.Train), len(split.Validation), len(split.Test))
	for _, note := range split.Notes {
		log.Printf("%s", note)
	}
}

// NewData gives a training the training and validation parts of a prepared set.
func NewData(set *dataset.Set, images *kernels.Images, split dataset.Split) Data {
	sources := make([]int, len(set.Items))
	for i := range set.Items {
		sources[i] = set.Items[i].Source
	}
	return Data{Images: images, Labels: set.Labels(), Sources: sources, Train: split.Train, Validation: split.Validation}
}

// CheckDevice has the device compare a first step of this training with the processor's, if it wants to.
func CheckDevice(ctx context.Context, d *device.Device, m *model.Model, c Config, data Data) error {
	data.Train, data.Validation = data.Train[:min(c.Batch, len(data.Train))], nil
	return d.Check(func(backend kernels.Backend) (map[string][]float32, error) {
		t, err := NewTrainer(m, c, data, backend)
		if err != nil {
			return nil, err
		}
		if _, err := t.Epoch(ctx, 0, func(int) {}); err != nil {
			return nil, err
		}
		return map[string][]float32{"loss": download(t.losses[0]), "gradient": download(t.weights.Grad)}, nil
	})
}
