package web_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/samber/lo"

	"sulcus/assets"
	"sulcus/internal/bundle"
	"sulcus/model"
)

// foreignModel is the phantoms' network, as another tool would save it.
func foreignModel() []byte {
	m := lo.Must(assets.Load(bundle.PhantomModel, 0))
	return lo.Must((&model.Model{Graph: m.Graph}).Encode())
}

func TestTeachingViews(t *testing.T) {
	p := visit(t, serve(t, withoutViewer(build(t)).Handler()).URL, noInstall)
	p.drop(glioma)
	p.await(`text("headline") === "Glioma" && viewer().results.length`)

	// The brush.
	p.run(`viewer().addEventListener("sulcus-slice", ({ detail }) => { window.latest = detail; })`)
	p.click(`[value="brush"]`)
	x, y := peak(t)
	for _, row := range []float64{-0.08, 0, 0.08} {
		from, to := get[[2]float64](p, `return onSlice(...args)`, x-0.08, y+row), get[[2]float64](p, `return onSlice(...args)`, x+0.08, y+row)
		p.drag(from[0], from[1], to[0]-from[0], 0)
	}
	p.await(`window.latest?.painted && latest.result.label !== "glioma" && text("headline") !== "Glioma"`)
	p.expect(`viewer().results[0].label === "glioma"`)
	p.click("#unpaint")
	p.await(`!latest.painted && text("headline") === "Glioma"`)

	p.click(`[value="maps"]`)
	p.await(`root().querySelectorAll('#maps [aria-busy="false"]').length === 3`)
	p.expect(`[...root().querySelectorAll("#maps canvas")].every(coloured) && /Locator.*Grad-CAM.*Occlusion/s.test(text("maps"))`)
	p.accessible()

	p.click(`[value="layers"]`)
	p.await(`text("layer-caption").startsWith("1 of") && text("channel-caption").includes("strongest")`)
	p.run(`$("layer").value = 3; $("layer").dispatchEvent(new Event("input"))`)
	p.await(`text("layer-caption").startsWith("3 of") && coloured($("channel-picture")) > 0`)
	p.run(`$("grid").dispatchEvent(new MouseEvent("click", { clientX: $("grid").getBoundingClientRect().x + 2, clientY: $("grid").getBoundingClientRect().y + 2 }))`)
	p.await(`text("channel-caption").startsWith("Channel 0")`)
	p.accessible()

	dir := t.TempDir()
	p.drop(write(t, filepath.Join(dir, "odd.onnx"), bytes.ReplaceAll(foreignModel(), []byte("\x22\x04Relu"), []byte("\x22\x04Sinh"))))
	p.await(`text("message").includes("odd.onnx") && text("message").includes("Sinh")`)
	p.drop(write(t, filepath.Join(dir, "mine.onnx"), foreignModel()))
	p.await(`$("describe").open && text("describe-intro").includes("4 outputs")`)
	p.accessible()
	p.run(`$("describe-classes").value = "a, b"; $("describe-form").requestSubmit()`)
	p.await(`text("describe-problem") === "Give 4 names, not 2."`)
	p.run(`$("describe-classes").value = "north, south, east, west"; $("describe-scaling").value = "standard"; $("describe-form").requestSubmit()`)
	p.await(`/Phantom demo: Glioma.*mine.onnx: (North|South|East|West)/s.test(text("compare"))`)
	p.accessible()
}
