package web_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/samber/lo"

	"sulcus/internal/classify"
	"sulcus/internal/phantom"
	"sulcus/internal/scan"
	"sulcus/kernels/cpu"
	"sulcus/model"
)

// The papers' backbones, from the folder in SULCUS_BACKBONES, with heads for our classes as `trainer train --from` gives them.
func TestBackbonesClassifyWithGradCAM(t *testing.T) {
	dir := os.Getenv("SULCUS_BACKBONES")
	if dir == "" {
		t.Skip("SULCUS_BACKBONES does not name a folder of exported backbones")
	}
	for _, name := range []string{"alexnet", "vgg16", "vgg19", "googlenet", "inception_v3", "resnet50", "resnet101", "densenet121", "densenet201"} {
		t.Run(name, func(t *testing.T) {
			source, err := model.Load(filepath.Join(dir, name+".onnx"))
			check(t, err)
			m, err := source.Retarget(model.Transfer{Size: 128}, phantom.FourClasses.Classes(), 1)
			check(t, err)
			want, heat := temperAndExplain(t, m)

			files := build(t)
			files["blank.html"], files["net.onnx"], files["scan.png"] = nil, lo.Must(m.Encode()), lo.Must(os.ReadFile(glioma))
			p := visit(t, serve(t, files.Handler()).URL+"/blank.html")
			p.run(`window.model = await (await import("./sulcus.js")).load("net.onnx"); window.scan = await (await fetch("scan.png")).blob()`)
			agree(t, get[[]classify.Record](p, `return model.classify(scan)`), want)

			// The viewer's own request, whose picture has the heat in its blue.
			shown := get[[]float64](p, `const { engine, Resource } = await import("./" + args[0]);
				const { value, bytes } = await engine.ask({ op: "show", form: "sheet" }, model.resource, new Resource("source", [{ name: "scan", blob: scan }]));
				return value.map === "gradcam" ? [...bytes.filter((_, i) => i % 4 === 2)] : []`, inFolder(files, "engine.js"))
			if !slices.EqualFunc(shown, heat, func(got float64, want float32) bool { return math.Abs(got/0xff-float64(want)) < 0.02 }) {
				t.Error("the page's Grad-CAM is not the command's")
			}
		})
	}
}

// temperAndExplain gives the native records and Grad-CAM for the glioma sample. Untrained weights give probabilities that
// are all but equal, or 0 and 1, and so would agree whatever the features. So it first scales the logits to span two.
func temperAndExplain(t *testing.T, m *model.Model) ([]classify.Record, []float32) {
	t.Helper()
	backend := cpu.New(1)
	defer backend.Close()
	study := lo.Must(scan.Open(scan.Path(glioma)))
	slice := lo.Must(study.Slice(0))
	input := make([]float32, m.Preprocess.Len())
	m.Preprocess.Apply(model.Picture{Width: slice.Width, Height: slice.Height, Pix: slice.Pix}, input)
	plan := lo.Must(model.Compile(m.Graph, backend, model.PlanOptions{Batch: 1, Outputs: []model.Value{m.Graph.Logits()}}))
	plan.Tensor(model.Input).Data.Write(input)
	check(t, lo.Must(backend.Record(plan.Forward))(1))
	logits := make([]float32, len(m.Classes))
	plan.Tensor(m.Graph.Logits()).Data.Read(logits)
	gain := 2 / (slices.Max(logits) - slices.Min(logits))
	for _, values := range m.Graph.Nodes[m.Graph.Logits()].Params {
		for i := range values {
			values[i] *= gain
		}
	}

	result := lo.Must(classify.New(m, backend)).Examine(study, 0)
	if heat := result.Verdict.Heat; result.Record.Status != classify.OK || heat.Kind != classify.GradCAM || heat.Empty {
		t.Fatalf("there is no map to compare: %+v", result.Verdict)
	}
	return []classify.Record{result.Record}, result.Verdict.Heat.Spread(slice.Width, slice.Height)
}
