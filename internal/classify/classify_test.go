package classify_test

import (
	"encoding/json"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"sulcus/assets"
	"sulcus/internal/classify"
	"sulcus/internal/phantom"
	"sulcus/internal/scan"
	"sulcus/kernels/cpu"
	"sulcus/model"
)

func open(t *testing.T, m *model.Model) *classify.Classifier {
	backend := cpu.New(1)
	t.Cleanup(backend.Close)
	return lo.Must(classify.New(m, backend))
}

func phantomModel() *model.Model { return lo.Must(assets.Load("phantom", 0)) }

func paint(side int, level func(x, y int) float32) *scan.Slice {
	s := &scan.Slice{Width: side, Height: side, Pix: make([]float32, side*side)}
	for i := range s.Pix {
		s.Pix[i] = level(i%side, i/side)
	}
	return s
}

func head(class string) (*scan.Slice, *image.Gray) {
	picture, mask := phantom.NewPatient(class, 4242).Slice(0, 160)
	return paint(160, func(x, y int) float32 { return float32(picture.GrayAt(x, y).Y) }), mask
}

func TestUnseenPhantomsAreNamedAndPointedAt(t *testing.T) {
	c := open(t, phantomModel())
	for _, class := range c.Model.Classes {
		slice, mask := head(class)
		v := lo.Must(c.Classify(slice))
		if v.Status != classify.OK || v.Label != class || v.Heat.Empty != (class == model.NoTumor) {
			t.Errorf("%s: %s %q (%s), empty map %v", class, v.Status, v.Label, v.Reason, v.Heat.Empty)
		}
		if class == model.NoTumor {
			continue
		}
		if peak := v.Heat.Peak; mask.GrayAt(peak[0], peak[1]).Y == 0 {
			t.Errorf("%s: the peak %v is outside the tumour", class, peak)
		}
		for _, kind := range c.Kinds() {
			var inside, outside, area float64
			for i, heat := range lo.Must(c.Map(slice, kind)).Spread(160, 160) {
				if mask.Pix[i] != 0 {
					inside, area = inside+float64(heat), area+1
				} else {
					outside += float64(heat)
				}
			}
			if !(inside/area > 2*outside/(160*160-area)) {
				t.Errorf("%s, %s: mean heat %g in the tumour and %g outside", class, kind, inside/area, outside/(160*160-area))
			}
		}
	}
}

func TestWhatIsNoScanGetsNoLabel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	tinted, _ := head("glioma")
	tinted.Colour = 0.8
	for _, name := range assets.ModelNames() {
		c := open(t, lo.Must(assets.Load(name, 0)))
		for kind, slice := range map[string]*scan.Slice{
			"blank":    paint(200, func(int, int) float32 { return 90 }),
			"noise":    paint(200, func(int, int) float32 { return random.Float32() }),
			"ramp":     paint(200, func(x, _ int) float32 { return float32(x) }),
			"chequers": paint(200, func(x, y int) float32 { return float32((x/20 + y/20) % 2) }),
			"tiny":     paint(4, func(x, y int) float32 { return float32(x * y) }),
			"colour":   tinted,
		} {
			r := lo.Must(c.Classify(slice)).Record(kind, 0, c.Model.Classes)
			if r.Status != classify.Unsupported || r.Label != "" || r.Reason == "" || r.Probabilities != nil {
				t.Errorf("%s on %s: %+v", name, kind, r)
			}
		}
	}
}

func TestAnUnsureVerdictKeepsItsProbabilities(t *testing.T) {
	m := phantomModel()
	m.Abstention.Confidence = 1
	slice, _ := head("glioma")
	line := string(lo.Must(json.Marshal(lo.Must(open(t, m).Classify(slice)).Record("a.png", 0, m.Classes))))
	for _, want := range []string{`"slice":0`, `"status":"unsure"`, `"probabilities":{"glioma":0.9`, `"peak":[`, `"reason":"the likeliest`} {
		if !strings.Contains(line, want) || strings.Contains(line, `"label"`) {
			t.Errorf("%s lacks %s, or has a label", line, want)
		}
	}
}

func TestRunGivesTheCalibratedProbabilities(t *testing.T) {
	c := open(t, phantomModel())
	var batch []float32
	var want []float64
	for _, class := range []string{"glioma", model.NoTumor} {
		slice, _ := head(class)
		input := make([]float32, c.Model.Preprocess.Len())
		c.Model.Preprocess.Apply(model.Picture{Width: slice.Width, Height: slice.Height, Pix: slice.Pix}, input)
		batch, want = append(batch, input...), append(want, lo.Must(c.Classify(slice)).Probabilities...)
	}
	if got := lo.Must(c.Run(batch)); !slices.EqualFunc(got, want, func(a float32, b float64) bool { return math.Abs(float64(a)-b) < 1e-5 }) {
		t.Errorf("Run gives %v, and Classify %v", got, want)
	}
	if _, err := c.Run(batch[1:]); err == nil {
		t.Error("a batch of the wrong length was taken")
	}
}

func TestAMapOfNothingIsEmpty(t *testing.T) {
	m := lo.Must(model.Build(model.Design{Arch: "cnn5"}, []string{"a", "b"}, 1))
	clear(m.Graph.Nodes[m.Graph.Logits()].Params[0])
	slice, _ := head("glioma")
	c := open(t, m)
	for _, kind := range c.Kinds() {
		if heat := lo.Must(c.Map(slice, kind)); !heat.Empty || slices.Max(heat.Spread(160, 160)) != 0 {
			t.Errorf("%s marks something", kind)
		}
	}
	if _, err := c.Map(slice, classify.Locator); err == nil {
		t.Error("cnn5 gave a locator's map")
	}
}

func TestLayersComeChannelByChannel(t *testing.T) {
	c := open(t, phantomModel())
	slice, _ := head("meningioma")
	layers := lo.Must(c.Layers(slice))
	if len(layers) != 11 || len(c.LayerNames()) != 11 {
		t.Fatalf("%d layers", len(layers))
	}
	for _, l := range layers {
		if cells := l.Width * l.Height; slices.Max(l.Values[l.Strongest*cells:][:cells]) != slices.Max(l.Values) {
			t.Errorf("%s: channel %d is not the strongest", l.Name, l.Strongest)
		}
	}
}

func TestNamesStayTextInCSV(t *testing.T) {
	classes := []string{"=1+1", "b"}
	row := classify.Record{File: "@SUM(A1).png", Status: classify.OK, Label: "=1+1", Probabilities: map[string]float64{"=1+1": 1, "b": 0}}.CSV(classes)
	if header := classify.CSVHeader(classes); len(row) != len(header) || header[4] != "'=1+1" || row[0] != "'@SUM(A1).png" || row[3] != "'=1+1" {
		t.Errorf("%q\n%q", header, row)
	}
	if header := classify.CSVHeader([]string{"status", "reason"}); header[4] != "p_status" || header[5] != "p_reason" {
		t.Errorf("%q", header)
	}
}
