// Package train fits models: settings, the loop, optimisers, checkpoints, and the run that
// turns a data set into a model file and its report. It knows nothing of searches or of any one backend.
package train

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"sulcus/internal/dataset"
	"sulcus/model"
)

// Settings are what a user or a search chose, by flag name. The rest follow from the architecture.
type Settings map[string]string

// With returns the settings with others on top.
func (s Settings) With(others Settings) Settings {
	merged := Settings{}
	maps.Copy(merged, s)
	maps.Copy(merged, others)
	return merged
}

// Config is all that decides a training's result, besides its data and device. Flags explains each field.
type Config struct {
	model.Design
	From, Freeze string

	Optimizer                       string
	Rate, Momentum, L2, WeightDecay float64
	Epochs, Batch                   int
	Schedule                        string
	Warmup, Smoothing, Balance      float64
	MaskWeight, Average             float64
	Augment                         float64
	Augmentations                   string
	Patience                        int
	StopAt                          float64
	Keep                            string

	Split            string
	Validation, Test float64
	Folds, Fold      int
	Seed             uint64
}

// Flags binds each setting to its field. It is the one list of settings: the command line,
// config files and search spaces all use these names.
func (c *Config) Flags() *pflag.FlagSet {
	f := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	f.SortFlags = false
	text := func(p *string, name, usage string) { f.StringVar(p, name, *p, usage) }
	whole := func(p *int, name, usage string) { f.IntVar(p, name, *p, usage) }
	number := func(p *float64, name, usage string) { f.Float64Var(p, name, *p, usage) }

	text(&c.Arch, "arch", "`name` of the architecture: "+strings.Join(model.Architectures, ", ")+" (default locator)")
	text(&c.From, "from", "fine-tune this ONNX `file` or shipped model instead")
	text(&c.Freeze, "freeze", "with --from, leave alone the layers up to this `name or count`")
	whole(&c.Size, "size", "side of the input, in `pixels`")
	text(&c.Activation, "activation", "`name`: relu, leakyrelu, elu, selu, sigmoid or tanh")
	whole(&c.Depth, "depth", "convolution blocks")
	whole(&c.Filters, "filters", "filters of the first block")
	whole(&c.Kernel, "kernel", "side of the convolutions' windows")
	whole(&c.Dense, "dense", "units in a hidden dense layer")
	whole(&c.DenseLayers, "dense-layers", "dense layers, counting the last")
	number(&c.Dropout, "dropout", "`share` of units dropped before the last layer")

	text(&c.Optimizer, "optimizer", "`name`: "+strings.Join(optimiserNames, ", "))
	number(&c.Rate, "lr", "peak learning rate")
	number(&c.Momentum, "momentum", "SGD's momentum")
	number(&c.L2, "l2", "L2 penalty, added to the gradient")
	number(&c.WeightDecay, "weight-decay", "AdamW's decoupled weight decay")
	whole(&c.Epochs, "epochs", "passes over the training slices")
	whole(&c.Batch, "batch", "slices in a step")
	text(&c.Schedule, "schedule", "`name` of the learning rate's course: constant or cosine")
	number(&c.Warmup, "warmup", "`share` of the steps over which the learning rate rises")
	number(&c.Smoothing, "smoothing", "label smoothing")
	number(&c.Balance, "balance", "from 0 (classes as they come) to 1 (each drawn equally often)")
	number(&c.MaskWeight, "mask-weight", "weight of the locator's loss on tumour masks")
	number(&c.Average, "average", "`decay` per step of a moving average of the weights, such as 0.995; 0 for none")
	number(&c.Augment, "augment", "`strength` of augmentation: 0 for none, 1 for usual, up to 2")
	text(&c.Augmentations, "augmentations", "`kinds` to use, with commas (default all): "+strings.Join(dataset.Augmentations, ","))
	whole(&c.Patience, "patience", "stop after this many `epochs` with no better validation score; 0 never stops")
	number(&c.StopAt, "stop-at", "stop at this validation `accuracy`; 0 never stops")
	text(&c.Keep, "keep", "`which` epoch's weights to keep: best (on validation) or last")

	text(&c.Split, "split", "`unit` kept on one side: patient, or slice as the papers do, which inflates every figure (default patient)")
	number(&c.Validation, "validation", "`share` of the slices for validation (default 0.15)")
	number(&c.Test, "test", "`share` of the slices for the test, unless --folds decides it (default 0.15)")
	whole(&c.Folds, "folds", "score by `K`-fold cross-validation, then train on all folds")
	whole(&c.Fold, "fold", "with --folds, train and score only the fold with this `number`, and keep its model")
	f.Uint64Var(&c.Seed, "seed", c.Seed, "seed of the split, the first weights and the order of slices (default 1)")
	f.VisitAll(func(flag *pflag.Flag) {
		if strings.Contains(flag.Value.Type(), "int") {
			flag.Value = decimal{flag.Value}
		}
	})
	return f
}

// A decimal is a whole number that a leading zero does not make octal.
type decimal struct{ pflag.Value }

func (d decimal) Set(text string) error {
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		text = strconv.FormatUint(n, 10)
	}
	return d.Value.Set(text)
}

// Settings lists every setting of the config.
func (c Config) Settings() Settings {
	s := Settings{}
	c.Flags().VisitAll(func(f *pflag.Flag) { s[f.Name] = f.Value.String() })
	return s
}

// Set changes one setting.
func (c *Config) Set(key, value string) error {
	flag := c.Flags().Lookup(key)
	if flag == nil {
		return fmt.Errorf("there is no setting %q; the settings are %s", key, strings.Join(slices.Sorted(maps.Keys(c.Settings())), ", "))
	}
	if flag.Value.Set(value) != nil {
		kind := "a whole number"
		if flag.Value.Type() == "float64" {
			kind = "a number, with a point for decimals"
		}
		return fmt.Errorf("%s must be %s, not %q", key, kind, value)
	}
	return nil
}

// recipe is the config that suits an architecture, or fine-tuning.
func recipe(arch string, fineTune bool) Config {
	split := dataset.DefaultSplit()
	c := Config{
		Arch: arch, Optimizer: "adam", Epochs: 30, Batch: 32, Schedule: "constant", Keep: "best", MaskWeight: 1,
		Split: string(dataset.ByPatient), Validation: split.Validation, Test: split.Test, Seed: 1,
	}
	switch {
	case fineTune || arch == "locator":
		c.Optimizer, c.Rate, c.WeightDecay, c.Schedule, c.Warmup = "adamw", 3e-3, 0.05, "cosine", 0.08
		c.Epochs, c.Batch, c.Smoothing, c.Balance, c.Augment, c.Keep = 40, 16, 0.05, 0.75, 1, "last"
		if fineTune {
			c.Rate, c.Epochs = 5e-4, 10
		}
	case arch == "cnn5":
		c.Dropout = 0.25
	default:
		c.Dropout, c.Epochs = 0.3, 10
	}
	return c
}

// Resolve fills in what the settings leave open, and checks the result.
func (s Settings) Resolve() (Config, error) {
	arch := strings.ToLower(s["arch"])
	if s["from"] == "" {
		arch = cmp.Or(arch, "locator")
	}
	c := recipe(arch, s["from"] != "")
	usual := c.Optimizer
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if err := c.Set(key, s[key]); err != nil {
			return c, err
		}
	}
	for _, name := range []*string{&c.Arch, &c.Activation, &c.Optimizer, &c.Schedule, &c.Keep, &c.Split} {
		*name = strings.ToLower(*name)
	}
	if c.Optimizer != "adamw" && s["weight-decay"] == "" {
		c.WeightDecay = 0
	}
	if s["lr"] == "" && (c.Rate == 0 || c.Optimizer != usual && c.From == "") {
		c.Rate = usualRate(c.Optimizer)
	}
	return c, c.check()
}

func (c Config) check() error {
	var problems []error
	for _, r := range []struct {
		name             string
		value, low, high float64
	}{
		{"epochs", float64(c.Epochs), 1, 1e5}, {"batch", float64(c.Batch), 1, 4096}, {"patience", float64(c.Patience), 0, 1e5},
		{"lr", c.Rate, 1e-12, 1e6}, {"momentum", c.Momentum, 0, 0.9999}, {"l2", c.L2, 0, 10}, {"weight-decay", c.WeightDecay, 0, 10},
		{"dropout", c.Dropout, 0, 0.99}, {"warmup", c.Warmup, 0, 1}, {"smoothing", c.Smoothing, 0, 0.9}, {"balance", c.Balance, 0, 1},
		{"mask-weight", c.MaskWeight, 0, 100}, {"average", c.Average, 0, 0.99999}, {"augment", c.Augment, 0, 2}, {"stop-at", c.StopAt, 0, 1},
		{"validation", c.Validation, 0.01, 0.9}, {"test", c.Test, 0, 0.98}, {"folds", float64(c.Folds), 0, 100}, {"fold", float64(c.Fold), 0, float64(cmp.Or(c.Folds, 100))},
	} {
		if math.IsNaN(r.value) || r.value < r.low || r.value > r.high {
			problems = append(problems, fmt.Errorf("%s must be from %g to %g, not %g", r.name, r.low, r.high, r.value))
		}
	}
	choose := func(name, value string, choices ...string) {
		if !slices.Contains(choices, value) {
			problems = append(problems, fmt.Errorf("%s must be one of %s, not %q", name, strings.Join(choices, ", "), value))
		}
	}
	choose("optimizer", c.Optimizer, optimiserNames...)
	choose("schedule", c.Schedule, "constant", "cosine")
	choose("keep", c.Keep, "best", "last")
	switch {
	case c.From == "":
		choose("arch", c.Arch, model.Architectures...)
		if c.Freeze != "" {
			problems = append(problems, errors.New("freeze needs from: a new network has nothing to keep"))
		}
	case c.Arch != "" || c.Depth+c.Filters+c.Kernel+c.DenseLayers != 0:
		problems = append(problems, errors.New("from brings its own network, so arch, depth, filters, kernel and dense-layers cannot go with it"))
	}
	if c.Folds == 1 {
		problems = append(problems, errors.New("folds must be at least 2"))
	} else if c.Folds == 0 && c.Fold > 0 {
		problems = append(problems, errors.New("fold needs folds, to say how many there are"))
	}
	if len(problems) == 0 { // or a share out of range would be reported twice
		problems = append(problems, c.SplitOptions().Check())
	}
	_, activationErr := model.ParseActivation(cmp.Or(c.Activation, "relu"))
	_, augmentErr := c.augmenter()
	return errors.Join(append(problems, c.Check(), activationErr, augmentErr)...)
}

// crossValidates reports whether the figures come from other models than the one that is kept.
func (c Config) crossValidates() bool { return c.Folds > 0 && c.Fold == 0 }

// SplitOptions says how the config cuts a data set.
func (c Config) SplitOptions() dataset.SplitOptions {
	return dataset.SplitOptions{By: dataset.By(c.Split), Seed: c.Seed, Validation: c.Validation, Test: c.Test}
}

func (c Config) augmenter() (dataset.Augmenter, error) {
	return dataset.NewAugmenter(c.Augment, strings.FieldsFunc(c.Augmentations, func(r rune) bool { return r == ',' || r == ' ' }))
}
