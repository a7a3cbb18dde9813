package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"sulcus/internal/dataset"
	"sulcus/internal/device"
	"sulcus/internal/evaluate"
	"sulcus/internal/train"
)

// trainFlags are the flags that train, tune and compare share.
type trainFlags struct {
	settings       *pflag.FlagSet
	config, device string
	threads        int
	exclude        []string
	output         train.Output
}

func addTrainFlags(cmd *cobra.Command) *trainFlags {
	t := &trainFlags{settings: new(train.Config).Flags()}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&t.output.Dir, "out", "", "`folder` for the model, its report and the checkpoints")
	f.StringVar(&t.config, "config", "", "YAML `file` of settings, by these flags' names; flags override it")
	t.settings.VisitAll(f.AddFlag)
	f.StringArrayVar(&t.exclude, "exclude", nil, "leave out the patients, and copies of the pictures, in this `DATA`, such as an outside test set; may be repeated")
	f.BoolVar(&t.output.Fingerprints, "embed-fingerprints", false, "put the training slices' fingerprints in the model file; they show who was in the data")
	addDeviceFlags(cmd, &t.device, &t.threads)
	_ = cmd.MarkFlagRequired("out")
	return t
}

func addDeviceFlags(cmd *cobra.Command, name *string, threads *int) {
	cmd.Flags().StringVar(name, "device", "auto", "`where` to train: auto, cpu or cuda")
	cmd.Flags().IntVar(threads, "threads", runtime.GOMAXPROCS(0), "processor threads")
}

// chosen returns the settings that the user gave, in the config file or as flags, and fills in the card.
func (t *trainFlags) chosen() (settings train.Settings, err error) {
	settings = train.Settings{}
	if t.config != "" {
		if settings, t.output.Card, err = train.ReadConfigFile(t.config); err != nil {
			return nil, usageError{err}
		}
	}
	t.settings.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			settings[f.Name] = f.Value.String()
		}
	})
	return settings, nil
}

func (t *trainFlags) openData(cmd *cobra.Command, paths []string) (*dataset.Set, error) {
	set, err := train.OpenData(paths, messages(cmd))
	if err != nil || len(t.exclude) == 0 {
		return set, err
	}
	others, err := dataset.Open(t.exclude...)
	if err != nil {
		return nil, err
	}
	kept, err := set.Without(cmd.Context(), others, messages(cmd))
	if err != nil {
		return nil, err
	}
	messages(cmd).Printf("Left out %d slices of excluded pictures and patients.", len(set.Items)-len(kept.Items))
	return kept, nil
}

// openDevice comes before all other work, as it may hand the command over to trainer-cuda.
func openDevice(cmd *cobra.Command, name string, threads int) (*device.Device, error) {
	if threads < 1 || threads > maxThreads {
		return nil, usagef("--threads must be from 1 to %d, not %d", maxThreads, threads)
	}
	d, err := device.Open(name, threads)
	if errors.Is(err, device.ErrUnknown) {
		return nil, usageError{err}
	} else if err != nil {
		return nil, err
	}
	runtime.GOMAXPROCS(threads)
	messages(cmd).Printf("Backend: %s", d)
	return d, nil
}

func trainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train DATA... --out DIR",
		Short: "Train a classifier, and score it on patients that it never saw",
		Long: "Train writes DIR/model.onnx, DIR/report.html and DIR/metrics.json. The same command carries on\n" +
			"after an interruption. Settings that are not given follow the architecture's own recipe.",
		Example: "  trainer train figshare --out runs/locator\n  trainer train figshare --arch cnn5 --epochs 20 --folds 5 --out runs/cnn5",
		Args:    cobra.MinimumNArgs(1),
	}
	flags := addTrainFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, data []string) error {
		settings, err := flags.chosen()
		if err != nil {
			return err
		}
		run := train.Run{Threads: flags.threads, Output: flags.output, Log: messages(cmd)}
		if run.Config, err = settings.Resolve(); err != nil {
			return usageError{err}
		}
		if run.Device, err = openDevice(cmd, flags.device, flags.threads); err != nil {
			return err
		}
		if run.Set, err = flags.openData(cmd, data); err != nil {
			return err
		}
		metrics, err := run.Do(cmd.Context())
		if errors.Is(err, train.ErrInvalid) {
			return usageError{err}
		} else if err != nil {
			return err
		}
		run.Log.Printf("Wrote %s and %s", filepath.Join(run.Output.Dir, train.ModelFile), filepath.Join(run.Output.Dir, evaluate.ReportFile))
		_, err = fmt.Fprintln(cmd.OutOrStdout(), metrics)
		return err
	}
	return cmd
}
