package web_test

import (
	"image"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"sulcus/assets"
	"sulcus/internal/bundle"
	"sulcus/internal/classify"
	"sulcus/internal/phantom"
	"sulcus/internal/scan/scantest"
	"sulcus/kernels/cpu"
)

func TestModuleAPI(t *testing.T) {
	files := build(t)
	files["blank.html"], files["mine.onnx"] = []byte(`<link rel=icon href="data:,">`), foreignModel()
	site := serve(t, files.Handler())
	p := visit(t, site.URL+"/blank.html")
	p.run(`window.load = (await import("./sulcus.js")).load; window.model = await load()`)
	agree(t, get[[]classify.Record](p, `return model.classify(file(args[0], "a.png"))`, lo.Must(os.ReadFile(glioma))), native(t, glioma))
	if site.count("viewer.wasm")+site.count("room.js") > 0 {
		t.Error("the module alone fetched the viewer")
	}

	// Cancelling one call while it opens its files replaces the engine, under a volume that is being read.
	series := writeDICOM(t, 1)
	both := get[[2][]classify.Record](p, `let second;
		const cancelThenRetry = async (files) => {
			const stop = new AbortController(), cancelled = model.classify(files, { signal: stop.signal });
			stop.abort();
			return cancelled.then(() => [], () => model.classify(files));
		};
		const onresults = () => { second ??= cancelThenRetry([file(args[1], "IM1"), new File(["text"], "notes.txt")]); };
		return [await model.classify(file(args[0], "v.nii.gz"), { onresults }), await second]`, lo.Must(os.ReadFile(volume)), lo.Must(os.ReadFile(filepath.Join(series, "IM1"))))
	agree(t, both[0], native(t, volume))
	slices.SortFunc(both[1], func(a, b classify.Record) int { return strings.Compare(a.File, b.File) })
	agree(t, both[1], append(native(t, filepath.Join(series, "IM1")), classify.Record{Status: classify.Error}))

	// A long volume is shared among engines.
	long := make([]*image.Gray, 200)
	for i := range long {
		long[i], _ = phantom.NewPatient(phantom.FourClasses.Classes()[i%4], uint64(i)).Slice(0, 64)
	}
	path := write(t, filepath.Join(t.TempDir(), "long.nii"), scantest.NIfTI{}.Bytes(scantest.Stack(5, long...)))
	agree(t, get[[]classify.Record](p, `const streamed = [];
		const results = await model.classify(file(args[0], "long.nii"), { onresults: (more) => streamed.push(...more) });
		return JSON.stringify(streamed) === JSON.stringify(results) ? results : []`, lo.Must(os.ReadFile(path))), native(t, path))
	p.expect(`(await model.classify(file(args[0], "v.nii.gz"), { plane: "coronal" }))[0].reason.includes("no coronal slices")`, lo.Must(os.ReadFile(volume)))

	variants := scantest.Variants(gliomaPicture())
	for _, v := range variants {
		path := filepath.Join(scantest.Write(t, v.File), v.Name)
		t.Run(v.Name, func(t *testing.T) {
			agree(t, get[[]classify.Record](tab{p.Tab, t}, `return model.classify(file(args[0], "scan"))`, v.Data), native(t, path))
		})
	}

	m := lo.Must(assets.Load(bundle.PhantomModel, 0))
	batch := make([]float32, 2*m.Preprocess.Len())
	for i := range batch {
		batch[i] = float32(math.Sin(float64(i * i % 1009)))
	}
	want := lo.Must(classify.NewRunner(m.Graph, cpu.New(1)).Run(batch))
	for _, source := range []string{`model`, `await load("mine.onnx")`, `await load(await (await fetch("mine.onnx")).arrayBuffer())`} {
		got := get[[]float32](p, `return [...await (`+source+`).run(new Float32Array(args[0]))]`, batch)
		if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) <= 1e-4 }) {
			t.Errorf("%s gives %v, want %v", source, got, want)
		}
	}

	for call, want := range map[string]string{
		`model.run(new Float32Array(7))`:                                    "not 7",
		`load(new Uint8Array(99))`:                                          "the model:",
		`load("mine.onnx").then((m) => m.classify(file(args[0], "a.png")))`: "does not name its classes",
		`model.classify(new Blob(), { signal: AbortSignal.abort() })`:       "abort",
		`model.classify("a.png")`:                                           "File or a Blob",
	} {
		if got := get[string](p, `return `+call+`.then(() => "", (error) => error.message)`, lo.Must(os.ReadFile(glioma))); !strings.Contains(got, want) {
			t.Errorf("%s fails with %q, want %q", call, got, want)
		}
	}
	p.expect(`(model.close(), (await model.classify(file(args[0], "a.png")))[0].label === "glioma")`, lo.Must(os.ReadFile(glioma)))
	p.quiet()
}
