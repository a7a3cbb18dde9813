package train

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
)

func TestRecipesFollowTheChoices(t *testing.T) {
	for _, c := range []struct{ given, want Settings }{
		{Settings{}, Settings{"arch": "locator", "optimizer": "adamw", "lr": "0.003", "split": "patient", "augment": "1"}},
		{Settings{"arch": "CNN5"}, Settings{"arch": "cnn5", "optimizer": "adam", "lr": "0.001", "dropout": "0.25", "augment": "0"}},
		{Settings{"arch": "cnn5", "optimizer": "SGD", "dropout": "0"}, Settings{"lr": "0.01", "dropout": "0"}},
		{Settings{"optimizer": "adam"}, Settings{"lr": "0.001", "weight-decay": "0"}},
		{Settings{"seed": "010", "epochs": "020"}, Settings{"seed": "10", "epochs": "20"}},
		{Settings{"from": "default"}, Settings{"arch": "", "lr": "0.0005"}},
	} {
		config := lo.Must(c.given.Resolve())
		for key, want := range c.want {
			if got := config.Settings()[key]; got != want {
				t.Errorf("%v: %s is %q, not %q", c.given, key, got, want)
			}
		}
		if again := lo.Must(config.Settings().Resolve()); again != config {
			t.Errorf("%+v came back as %+v", config, again)
		}
	}
}

func TestWrongSettingsAreNamed(t *testing.T) {
	for want, settings := range map[string]Settings{
		`no setting "epoch"`:    {"epoch": "3"},
		"whole number":          {"batch": "1.5"},
		"point for decimals":    {"lr": "0,01"},
		"lr must be from":       {"lr": "NaN"},
		"epochs must be from":   {"epochs": "0"},
		"optimizer must be one": {"optimizer": "lion"},
		"no augmentation":       {"augmentations": "gamma,mixup"},
		"freeze needs from":     {"freeze": "2"},
		"its own network":       {"from": "m.onnx", "arch": "cnn5"},
		"fold needs folds":      {"fold": "2"},
		"test must be from":     {"test": "20"},
		"at least 2":            {"folds": "1"},
	} {
		if _, err := settings.Resolve(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v, not an error with %q", settings, err, want)
		}
	}
}

func TestConfigFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	write := func(text string) string {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return path
	}
	settings, card, err := ReadConfigFile(write("\ufeff# mine\r\nArch: 'cnn5'\r\nweight_decay: 1e-4 # small\r\naugmentations: [gamma, noise]\r\ncard:\r\n  name: Mine\r\n"))
	if err != nil || settings["arch"] != "cnn5" || settings["weight-decay"] != "1e-4" || settings["augmentations"] != "gamma,noise" || card.Name != "Mine" {
		t.Errorf("got %v, %+v, %v", settings, card, err)
	}
	for text, want := range map[string]string{
		"arch: cnn5\nepoch: 3\n":   `line 2: there is no setting "epoch"`,
		"\n\nlr: fast\n":           "line 3: lr must be a number",
		"\noptimizer: adam.\n":     "line 2: optimizer must be one of",
		"lr:\n":                    "lr has no value",
		"augmentations: []\n":      "augment: 0",
		"lr: 1\nLR: 2\n":           "lr is set twice",
		"card:\n  title: Mine\n":   "title",
		"just some words\n":        "holds lines such as",
		"arch: [cnn5\nepochs: 3\n": "config.yaml",
	} {
		if _, _, err := ReadConfigFile(write(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, not an error with %q", text, err, want)
		}
	}
}
