package tune

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"sulcus/internal/search"
	"sulcus/internal/search/cluster"
	"sulcus/internal/train"
	"sulcus/model"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func spaceFile(dir, text string) string {
	path := filepath.Join(dir, "space.yaml")
	check(os.WriteFile(path, []byte(text), 0o644))
	return path
}

func TestEveryDefaultSpaceStartsAtAValidNetwork(t *testing.T) {
	for _, arch := range model.Architectures {
		plan := lo.Must(NewPlan(Request{Settings: train.Settings{"arch": arch}}))
		first, _ := plan.method.Propose(nil)
		r := runner{Base: plan.base, Classes: []string{"a", "b"}}
		if _, err := r.newModel(lo.Must(r.config(first))); err != nil || !plan.prune {
			t.Errorf("%s at %v: %v, pruning %v", arch, first, err, plan.prune)
		}
		for _, name := range []string{"lr", "filters", "kernel", "augment"} {
			if !slices.Contains(plan.space.Names(), name) {
				t.Errorf("%s does not search %s", arch, name)
			}
		}
	}
	if plan := lo.Must(NewPlan(Request{Settings: train.Settings{"from": "resnet.onnx"}})); slices.Contains(plan.space.Names(), "filters") {
		t.Error("fine-tuning searches the filters")
	}
}

func TestThePapersPresets(t *testing.T) {
	bayes := lo.Must(NewPlan(Request{Space: "bayes-paper"}))
	first, _ := bayes.method.Propose(nil)
	if first.String() != "activation=selu batch=4 dense=32 dropout=0.3 optimizer=adam" || bayes.method.Remaining(nil) != 40 || bayes.prune {
		t.Errorf("%v first of %d, pruning %v", first, bayes.method.Remaining(nil), bayes.prune)
	}
	if c := lo.Must((runner{Base: bayes.base}).config(search.Point{"optimizer": "sgd"})); c.Rate != 0.01 || c.Epochs != 30 || c.Schedule != "constant" {
		t.Errorf("SGD runs with %+v", c)
	}
	grid := lo.Must(NewPlan(Request{Space: "grid-paper"}))
	if grid.method.Remaining(nil) != 2240+320 || grid.config.Folds != 5 || grid.prune {
		t.Errorf("%d points in %d folds, pruning %v", grid.method.Remaining(nil), grid.config.Folds, grid.prune)
	}
}

func TestWhatTheUserSetsIsHeldFixed(t *testing.T) {
	plan := lo.Must(NewPlan(Request{Settings: train.Settings{"arch": "cnn5", "optimizer": "SGD", "lr": "0.5", "epochs": "3"}}))
	point, _ := plan.method.Propose(nil)
	c := lo.Must((runner{Base: plan.base}).config(point))
	if c.Optimizer != "sgd" || c.Rate != 0.5 || c.Epochs != 3 || point["momentum"] == "" || point["lr"] != "" {
		t.Errorf("%v gives %+v", point, c)
	}
}

func TestRequestsThatAreRefused(t *testing.T) {
	for _, c := range []struct {
		space   string
		request Request
		want    string
	}{
		{"lr: [0.1]\nlearning_rate: [1]", Request{}, `space.yaml:2: there is no setting "learning-rate"`},
		{"\ndropout: {min: 0, max: 1.5}", Request{}, "space.yaml:2: dropout must be from 0 to 0.99"},
		{"batch: {min: 0.5, max: 8}", Request{}, "space.yaml:1: batch must be a whole number"},
		{"optimizer:\n- adam\n- lion", Request{}, "space.yaml:3: optimizer must be one of"},
		{"size: [64, 128]", Request{}, "space.yaml:1: size cannot be searched"},
		{"lr: [0.1]\ndense: [64]", Request{}, "space.yaml:2: the locator has"},
		{"lr: [0.1, 1]", Request{Settings: train.Settings{"lr": "1"}}, "nothing is left to search"},
		{"", Request{Space: "paper"}, "the built-in spaces are bayes-paper, default, grid-paper"},
		{"", Request{Method: "guess"}, "method must be one of"},
		{"", Request{Settings: train.Settings{"test": "0"}}, "needs a test part"},
	} {
		if c.space != "" {
			c.request.Space = spaceFile(t.TempDir(), c.space)
		}
		if _, err := NewPlan(c.request); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.space, err, c.want)
		}
	}
}

func TestTheBestTrialsFlagsCanBePastedIntoAShell(t *testing.T) {
	plan := lo.Must(NewPlan(Request{Settings: train.Settings{"from": "dir/Jo's $net (2).onnx"}}))
	got := trainFlags(search.Header{Settings: plan.identity()}, search.Point{"lr": "1e-05"})
	if want := `--from 'Jo'\''s $net (2).onnx' --optimizer adamw --lr 1e-05`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheJoinCommandNamesWhatALabsClusterAsksFor(t *testing.T) {
	got := joinCommand(cluster.Invitation{Servers: "tls://lab", Study: "S", Token: "T"}, cluster.Access{Credentials: "keys/my own.creds", Authority: "keys/ca.pem"})
	if want := "trainer worker 'tls://lab#study=S&token=T' --nats-creds 'my own.creds' --nats-ca ca.pem"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
