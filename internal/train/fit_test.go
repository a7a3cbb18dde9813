package train

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"sulcus/kernels"
	"sulcus/kernels/cpu"
	"sulcus/model"
)

// squares is a set in which class 0 has a bright square, outlined by its mask, and class 1 has none.
func squares() Data {
	const side, count = 32, 48
	random := rand.New(rand.NewPCG(1, 2))
	im := &kernels.Images{H: side, W: side, Pixels: make([]uint16, count*side*side), Masks: make([]uint8, count*side*side), Masked: make([]bool, count)}
	d := Data{Images: im}
	for i := range count {
		picture, left, top := make([]float32, side*side), random.IntN(side-8), random.IntN(side-8)
		for p := range picture {
			picture[p] = 0.3 * random.Float32()
			if x, y := p%side-left, p/side-top; i%2 == 0 && x >= 0 && x < 8 && y >= 0 && y < 8 {
				picture[p], im.Masks[i*side*side+p] = 1, 255
			}
		}
		im.Set(i, picture)
		im.Masked[i] = i%8 != 0
		if d.Labels = append(d.Labels, i%2); i < 37 {
			d.Train = append(d.Train, i)
		} else {
			d.Validation = append(d.Validation, i)
		}
	}
	return d
}

var small = Settings{"size": "32", "filters": "4", "epochs": "4", "batch": "8"}

func fit(t *testing.T, settings Settings, job Job) (*model.Model, History, error) {
	t.Helper()
	job.Config = lo.Must(small.With(settings).Resolve())
	if job.Data.Images == nil {
		job.Data = squares()
	}
	m, backend := lo.Must(NewModel(job.Config, []string{"tumor", model.NoTumor})), cpu.New(2)
	defer backend.Close()
	history, err := Fit(t.Context(), m, job, backend)
	return m, history, err
}

func weightsOf(m *model.Model) []float32 { return model.NewLayout(m.Graph).Gather(m.Graph) }

func TestEveryOptimiserLearns(t *testing.T) {
	for _, name := range optimiserNames {
		settings := Settings{"arch": "cnn5", "depth": "3", "filters": "8", "optimizer": name, "epochs": "15", "lr": "0.01", "momentum": "0.9"}
		if _, h, err := fit(t, settings, Job{}); err != nil || h[h.Best()].ValidationAccuracy < 1 {
			t.Errorf("%s: %v, %+v", name, err, h)
		}
	}
}

func TestResumingGivesTheSameWeights(t *testing.T) {
	for _, settings := range []Settings{
		{"arch": "locator", "average": "0.9", "dropout": "0.2"},
		{"arch": "cnn5", "optimizer": "nadam", "keep": "best"},
	} {
		unbroken, _, err := fit(t, settings, Job{})
		if err != nil {
			t.Fatal(err)
		}
		path, stop := filepath.Join(t.TempDir(), CheckpointFile), errors.New("stop")
		for epochs := 1; epochs < 4; epochs++ {
			_, h, err := fit(t, settings, Job{Checkpoint: path, AfterEpoch: func(h History) error {
				if len(h) == epochs {
					return stop
				}
				return nil
			}})
			if !errors.Is(err, stop) || len(h) != epochs {
				t.Fatalf("after %d epochs: %v", len(h), err)
			}
		}
		for _, when := range []string{"resumed", "finished"} {
			m, h, err := fit(t, settings, Job{Checkpoint: path})
			if err != nil || len(h) != 4 || !slices.Equal(weightsOf(m), weightsOf(unbroken)) {
				t.Errorf("%v, %s: other weights after %d epochs, %v", settings, when, len(h), err)
			}
		}
		if other, _, _ := fit(t, settings.With(Settings{"seed": "2"}), Job{}); slices.Equal(weightsOf(other), weightsOf(unbroken)) {
			t.Error("another seed gave the same weights")
		}
	}
}

func TestBadCheckpointsAreRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), CheckpointFile)
	if _, _, err := fit(t, Settings{"epochs": "1"}, Job{Checkpoint: path}); err != nil {
		t.Fatal(err)
	}
	good := lo.Must(os.ReadFile(path))
	flipped := slices.Clone(good)
	flipped[len(flipped)-100] ^= 1
	for _, c := range []struct {
		data         []byte
		epochs, want string
	}{
		{good, "2", `epochs was "1" and is now "2"`},
		{good[:len(good)/2], "1", "damaged"},
		{flipped, "1", "damaged"},
		{nil, "1", "damaged"},
		{[]byte(strings.Replace(string(good), `"format":1`, `"format":2`, 1)), "1", "upgrade"},
	} {
		if err := os.WriteFile(path, c.data, 0o644); err != nil {
			t.Fatal(err)
		}
		if _, _, err := fit(t, Settings{"epochs": c.epochs}, Job{Checkpoint: path}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, not an error with %q", err, c.want)
		}
	}
}

func TestDivergenceIsReported(t *testing.T) {
	if _, _, err := fit(t, Settings{"arch": "cnn5", "activation": "selu", "optimizer": "sgd", "lr": "1e6"}, Job{}); !errors.Is(err, ErrDiverged) {
		t.Errorf("got %v", err)
	}
}

func TestAStepDoesNotAllocate(t *testing.T) {
	for _, arch := range []string{"locator", "cnn5", "c3"} {
		c, backend := lo.Must(small.With(Settings{"arch": arch, "average": "0.9"}).Resolve()), cpu.New(2)
		trainer := lo.Must(NewTrainer(lo.Must(NewModel(c, []string{"a", "b"})), c, squares(), backend))
		lo.Must(trainer.Epoch(t.Context(), 0, func(int) {}))
		trainer.learn.rewind()
		if n := testing.AllocsPerRun(3, func() { _ = trainer.learn.program(1) }); n > 0 {
			t.Errorf("%s: a step allocates %g times", arch, n)
		}
		backend.Close()
	}
}

func TestALocatorWithoutOutlinesClaimsNoMap(t *testing.T) {
	data := squares()
	if m, _, err := fit(t, Settings{"epochs": "1"}, Job{Data: data}); err != nil || m.Graph.Where == model.Input {
		t.Errorf("with outlines: no map, %v", err)
	}
	clear(data.Images.Masks)
	if m, _, err := fit(t, Settings{"epochs": "1"}, Job{Data: data}); err != nil || m.Graph.Where != model.Input {
		t.Errorf("without outlines: a map, %v", err)
	}
}

func TestStoppingEarly(t *testing.T) {
	h := History{{ValidationAccuracy: 0.5}, {ValidationAccuracy: 0.9}, {ValidationAccuracy: 0.8}, {ValidationAccuracy: 0.7}}
	for _, c := range []struct {
		config Config
		after  int
	}{{Config{Epochs: 4}, 4}, {Config{Epochs: 9, StopAt: 0.9}, 2}, {Config{Epochs: 9, Patience: 2}, 4}} {
		if h[:c.after-1].finished(c.config) || !h[:c.after].finished(c.config) {
			t.Errorf("%+v does not stop after %d epochs", c.config, c.after)
		}
	}
	if h.Kept(Config{Keep: "best"}) != 1 || h.Kept(Config{Keep: "last"}) != 3 {
		t.Error("the wrong epoch is kept")
	}
}

func TestDealing(t *testing.T) {
	data := Data{Images: &kernels.Images{H: 8, W: 8}}
	for i := range 100 {
		data.Train, data.Labels = append(data.Train, i), append(data.Labels, min(i/10, 1))
	}
	deal := func(balance float64) (images []int, rare int) {
		draws := make([]kernels.Draw, 100)
		lo.Must(newDealer(data, Config{Balance: balance})).deal(3, draws)
		for _, d := range draws {
			images, rare = append(images, int(d.Image)), rare+1-int(d.Label)
		}
		return images, rare
	}
	if images, _ := deal(0); slices.IsSorted(images) || !slices.Equal(slices.Sorted(slices.Values(images)), data.Train) {
		t.Errorf("an epoch without balancing is %v", images)
	}
	if _, rare := deal(1); rare != 50 {
		t.Errorf("a balanced epoch has %d slices of the rare class", rare)
	}
}

func TestTheRateWarmsUpAndFalls(t *testing.T) {
	s := newSchedule(Config{Optimizer: "sgd", Rate: 1, Warmup: 0.1, Schedule: "cosine"}, 100, 0)
	var rates []float64
	for range 100 {
		rates = append(rates, float64(s.next().OfMoment))
	}
	for step, want := range map[int]float64{0: 0.1, 9: 1, 55: 0.5, 99: 0} {
		if math.Abs(rates[step]-want) > 1e-3 {
			t.Errorf("step %d has the rate %g, not %g", step, rates[step], want)
		}
	}
}
