package engine

import (
	"encoding/json"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"sulcus/assets/samples"
	"sulcus/internal/classify"
	"sulcus/internal/scan"
	"sulcus/internal/scan/scantest"
	"sulcus/kernels"
	"sulcus/kernels/cpu"
	"sulcus/model"
)

func sample(name string) scan.File { return scan.Bytes(name, lo.Must(samples.Files.ReadFile(name))) }

// network is a small untrained classifier of two classes, with no metadata.
func network(channels int) *model.Model {
	g := model.NewGraph(16, 16, channels)
	for _, node := range []model.Node{
		{Name: "conv", Op: kernels.Conv{Window: kernels.Window{H: 3, W: 3, StrideH: 1, StrideW: 1}, Filters: 5, Groups: 1}},
		{Name: "relu", Op: lo.Must(model.ParseActivation("relu"))},
		{Name: "dense", Op: kernels.Conv{Window: kernels.Window{H: 14, W: 14, StrideH: 1, StrideW: 1}, Filters: 2, Groups: 1}},
	} {
		node.In = []model.Value{g.Output}
		g.Nodes[lo.Must(g.Add(node))].Initialise(rand.New(rand.NewPCG(1, 2)))
	}
	return &model.Model{Graph: g}
}

func ask[T any](e *Engine, r Request, files ...scan.File) (value T, attachment []byte, problem string) {
	answer, attachment := e.Handle(lo.Must(json.Marshal(r)), files)
	got := reply{Value: &value}
	if err := json.Unmarshal(answer, &got); err != nil {
		panic(err)
	}
	return value, attachment, got.Error
}

// started returns an engine that holds a model and some files, both under the number 0.
func started(t *testing.T, files ...scan.File) *Engine {
	t.Helper()
	e := New(func() kernels.Backend { return cpu.New(1) })
	e.turn = time.Hour
	_, _, loading := ask[ModelInfo](e, Request{Op: "load", Classes: []string{"a", "b"}, Scaling: "unit"}, scan.Bytes("m.onnx", lo.Must(network(1).Encode())))
	if _, _, opening := ask[Listing](e, Request{Op: "open"}, files...); loading+opening != "" {
		t.Fatal(loading, opening)
	}
	return e
}

func TestForeignModelsMustBeDescribed(t *testing.T) {
	for _, c := range []struct {
		channels int
		classes  []string
		scaling  string
		want     string
	}{
		{1, []string{"a", "b"}, "byte", ""},
		{3, []string{"a", "b"}, "signed", ""},
		{3, []string{"a", "b"}, "imagenet", ""},
		{1, nil, "", "does not name its classes"},
		{1, []string{"a", "b"}, "imagenet", "is for 3 channels"},
		{1, []string{"a", "b"}, "", "unknown scaling"},
		{1, []string{"a"}, "unit", "1 class names for 2 outputs"},
	} {
		e := started(t, sample("synthetic-glioma.png"))
		_, _, problem := ask[ModelInfo](e, Request{Op: "load", Classes: c.classes, Scaling: c.scaling}, scan.Bytes("m.onnx", lo.Must(network(c.channels).Encode())))
		if problem == "" {
			_, _, problem = ask[Part](e, Request{Op: "read", Count: 1})
		}
		if !strings.Contains(problem, c.want) || (problem == "") != (c.want == "") {
			t.Errorf("%+v gave %q", c, problem)
		}
	}
}

func TestPartsOfAVolumeMakeItsSummary(t *testing.T) {
	e := started(t, sample("synthetic-volume.nii.gz"))
	first, _, _ := ask[Part](e, Request{Op: "read", Count: 20})
	rest, _, _ := ask[Part](e, Request{Op: "read", Slice: 20, Count: 20})
	if len(first.Records) != 20 || len(rest.Records) != 4 || *rest.Records[0].Slice != 20 {
		t.Fatalf("the parts have %d and %d records", len(first.Records), len(rest.Records))
	}
	if len(first.Suspicions) != 20 || first.Suspicions[12] != max(first.Records[12].Probabilities["a"], first.Records[12].Probabilities["b"]) {
		t.Errorf("the suspicions are %v, and slice 12 has %v", first.Suspicions, first.Records[12].Probabilities)
	}
	got, _, problem := ask[classify.Record](e, Request{Op: "summarise", Verdicts: append(first.Verdicts, rest.Verdicts...)})
	c, study := e.models[0].classifier, e.sources[0][0]
	var verdicts []classify.Verdict
	for i := range study.Len() {
		verdicts = append(verdicts, c.Examine(study, i).Verdict)
	}
	if want := classify.Summarise(c.Model, study, verdicts); problem != "" || !reflect.DeepEqual(got, want) {
		t.Errorf("%s %+v, want %+v", problem, got, want)
	}
}

func TestOnlyRecentVolumesAreHeld(t *testing.T) {
	first, opened := sample("synthetic-volume.nii.gz"), 0
	open := first.Open
	first.Name, first.Open = "a", func() (io.ReadCloser, error) { opened++; return open() }
	e := started(t, first, sample("synthetic-volume.nii.gz"), sample("synthetic-volume.nii.gz"))
	readAgainAfter := func(studies ...int) bool {
		before := opened
		for _, study := range append(studies, 0) {
			ask[Shown](e, Request{Op: "show", Form: Sheet, Study: study})
		}
		return opened > before
	}
	if !readAgainAfter() || readAgainAfter(1) || !readAgainAfter(1, 2) {
		t.Error("want the last two volumes held, and no more")
	}
	ask[any](e, Request{Op: "close"})
	if _, _, problem := ask[Shown](e, Request{Op: "show", Form: Sheet}); problem == "" || len(e.recent) > 0 {
		t.Error("a closed source is still held")
	}
}

func TestAnswersDoNotDependOnEarlierRequests(t *testing.T) {
	wide := scan.Bytes("wide.png", scantest.PNG(scantest.Head(maxSide+2, 16)))
	files := []scan.File{sample("synthetic-volume.nii.gz"), wide}
	used, paint := started(t, files...), []Stroke{{Radius: 0.2, Points: [][2]float64{{0.5, 0.5}}}}
	for _, r := range []Request{
		{Slice: 12},
		{Slice: 12, Map: classify.Occlusion},
		{Slice: 12, Layer: "relu"},
		{Slice: 12, Layer: "relu", Strokes: paint},
		{Slice: 12},
		{Slice: 3},
		{Study: 1, Layer: "relu"},
		{Study: 1, Layer: "relu"},
	} {
		r.Op, r.Form = "show", Sheet
		got, gotPixels, problem := ask[Shown](used, r)
		want, wantPixels, _ := ask[Shown](started(t, files...), r)
		if problem != "" || !reflect.DeepEqual(got, want) || !slices.Equal(gotPixels, wantPixels) {
			t.Errorf("%+v: %s %+v, and a fresh engine gives %+v", r, problem, got, want)
		}
	}
}

func TestOcclusionCarriesOnInAnotherEngine(t *testing.T) {
	r := Request{Op: "show", Form: Sheet, Map: classify.Occlusion}
	e := started(t, sample("synthetic-glioma.png"))
	_, want, _ := ask[Shown](e, r)
	for turns := 1; ; turns++ {
		if turns%50 == 1 {
			e = started(t, sample("synthetic-glioma.png"))
			e.turn = 0
		}
		shown, got, problem := ask[Shown](e, r)
		if shown.Occluding == nil {
			if problem != "" || turns != 144 || shown.Empty || !slices.Equal(got, want) {
				t.Errorf("%s after %d turns, the map is not that of one turn: %+v", problem, turns, shown)
			}
			return
		}
		r.Occluding = *shown.Occluding
	}
}

// The shader unpacks a sheet as this test does.
func TestSheetAndScaleMakeTheStill(t *testing.T) {
	e := started(t, sample("synthetic-glioma.png"))
	shown, sheet, _ := ask[Shown](e, Request{Op: "show", Form: Sheet})
	_, still, _ := ask[Shown](e, Request{Op: "show", Form: Still, Opacity: 0.7})
	if shown.Map != classify.GradCAM || shown.Empty || len(sheet) != 4*256*256 {
		t.Fatalf("%+v with %d bytes", shown, len(sheet))
	}
	scale := colourScale()
	for i := 0; i < len(sheet); i += 4 {
		grey, tint := (float64(sheet[i])*256+float64(sheet[i+1]))/257, scale[4*int(sheet[i+2]):]
		for c := range 3 {
			if got := grey + (float64(tint[c])-grey)*0.7*float64(tint[3])/255; !(math.Abs(got-float64(still[i+c])) < 3) {
				t.Fatalf("pixel %d is %.1f from the sheet and %d in the still", i/4, got, still[i+c])
			}
		}
	}
}

func TestLargeSlicesAreShrunkWithTheirMap(t *testing.T) {
	slice := &scan.Slice{Width: 2 * maxSide, Height: 8, Pix: make([]float32, 2*maxSide*8)}
	small, heat := fit(slice, &classify.Map{Frame: model.Frame{X: 100, Width: 8, Height: 8}})
	if small.Width != maxSide || small.Height != 4 || heat.Frame != (model.Frame{X: 50, Width: 4, Height: 4}) {
		t.Errorf("%d × %d with the frame %v", small.Width, small.Height, heat.Frame)
	}
}

func TestBrushCoversItsPathAndNothingElse(t *testing.T) {
	slice := &scan.Slice{Width: 20, Height: 10, Pix: slices.Repeat([]float32{0, 0, 6, 10}, 50)}
	hide(slice, []Stroke{{Radius: 0.05, Points: [][2]float64{{-3, 0.5}, {0.5, 0.5}}}})
	for i, v := range slice.Pix {
		if x, y := i%20, i/20; (v == 8) != (x <= 10 && (y == 4 || y == 5)) {
			t.Errorf("pixel %d, %d is %v", x, y, v)
		}
	}
}

func TestGridHoldsEveryChannel(t *testing.T) {
	e := started(t, sample("synthetic-glioma.png"))
	name := e.models[0].classifier.LayerNames()[0]
	grid, pixels, problem := ask[Grid](e, Request{Op: "grid", Layer: name})
	if problem != "" || grid.Columns != 3 || grid.Rows != 2 || len(pixels) != 4*grid.Width*grid.Height {
		t.Fatalf("%s %+v", problem, grid)
	}
	pitch := grid.Width / grid.Columns
	for cell := range 6 {
		x, y := cell%3*pitch+pitch/2, cell/3*pitch+pitch/2
		if drawn := pixels[4*(y*grid.Width+x)+3] != 0; drawn != (cell < 5) {
			t.Errorf("cell %d drawn: %v", cell, drawn)
		}
	}
}
