package web_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/samber/lo"

	"sulcus/internal/bundle"
	"sulcus/internal/classify"
	"sulcus/internal/scan/scantest"
	"sulcus/model"
)

// countDraws counts what every frame of the page draws with WebGL.
const countDraws = `{
	const { drawElements } = WebGL2RenderingContext.prototype;
	WebGL2RenderingContext.prototype.drawElements = function (...args) {
		top.draws = (top.draws ?? 0) + 1;
		return drawElements.apply(this, args);
	};
}`

func TestMainFlow(t *testing.T) {
	files := build(t)
	site := serve(t, files.Handler())
	p := visit(t, site.URL, countDraws)
	p.await(`root()?.querySelector("#samples img[src]")`)
	p.accessible()
	p.drop(glioma)
	p.await(`text("headline") === "Glioma" && viewer().results.length && live()`)
	agree(t, get[[]classify.Record](p, `return viewer().results`), native(t, glioma))
	p.expect(`$("probabilities").children.length === 4 && $("spoken").textContent.includes("Glioma") && text("notes").includes("metastasis")`)
	p.expect(`$("room").innerText.match(/not a medical device/g).length === 1`)
	p.accessible()
	step := func(name string, test func(t *testing.T, p tab)) {
		t.Run(name, func(t *testing.T) { test(t, tab{p.Tab, t}) })
	}

	step("the overlay is drawn at the peak and can be turned off", func(t *testing.T, p tab) {
		x, y := peak(t)
		p.awaitTint(x, y, true)
		p.awaitTint(0.02, 0.02, false)
		p.click("#overlay")
		p.awaitTint(x, y, false)
		p.click("#overlay")
		p.awaitTint(x, y, true)
	})
	step("nothing is drawn while nothing changes", func(_ *testing.T, p tab) {
		p.await(`(async () => { const before = draws; for (let i = 0; i < 10; i++) await twoFrames(); return before === draws; })()`)
	})
	step("zoom, pan and window", func(t *testing.T, p tab) {
		p.wheel(-400)
		p.await(`text("readout").startsWith("2.7×")`)
		p.click("#stage")
		p.press("0+")
		p.await(`text("readout").startsWith("1.3×")`)
		p.press("0")
		p.await(`text("readout").startsWith("1.0×")`)
		before := get[string](p, `return text("readout")`)
		p.click(`[value="window"]`)
		x, y := p.centre("#stage")
		p.drag(x, y, 80, 40)
		p.await(`text("readout") !== args[0]`, before)
		p.click("#reset")
		p.await(`text("readout") === args[0]`, before)

		for _, touch := range []input.DispatchTouchEventParams{
			{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: x - 40, Y: y, ID: new(1.0)}, {X: x + 40, Y: y, ID: new(2.0)}}},
			{Type: "touchMove", TouchPoints: []*input.TouchPoint{{X: x - 120, Y: y, ID: new(1.0)}, {X: x + 120, Y: y, ID: new(2.0)}}},
			{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}},
		} {
			_, err := chromedp.Call(p.Context, input.DispatchTouchEvent, touch)
			check(t, err)
		}
		p.await(`text("readout").startsWith("3.0×")`)
		p.click(`[value="move"]`)
		peakX, peakY := peak(t)
		at := get[[2]float64](p, `return onSlice(...args)`, peakX, peakY)
		p.drag(x, y, 3*(x-at[0]), 3*(y-at[1]))
		p.awaitTint(0.5, 0.5, true)
	})
	step("Tab leaves the scan", func(_ *testing.T, p tab) {
		p.click("#stage")
		p.press(kb.Tab)
		p.expect(`root().activeElement.value === "move"`)
	})
	step("a volume", func(t *testing.T, p tab) {
		want := native(t, volume)
		top := want[len(want)-1].TopSlices[0]
		p.drop(volume)
		p.await(`text("scope").toLowerCase() === "whole study" && text("headline") === "Glioma"`)
		agree(t, get[[]classify.Record](p, `return viewer().results.slice(1)`), want)
		showing := func(slice int) { p.await(`$("detail-title").textContent.startsWith("Slice " + args[0] + ":")`, slice) }
		showing(top)
		p.expect(`text("edge-left") === "R" && text("edge-right") === "L" && coloured($("bars")) > 0.1`)
		p.wheel(-120)
		showing(top + 1)
		p.click("#stage")
		p.press(kb.Home + kb.ArrowUp)
		showing(1)
		p.click("#suspicious")
		showing(top)
		p.accessible()
	})
	step("the card is one click away", func(_ *testing.T, p tab) {
		p.click("#about")
		p.await(`$("card").open && text("card").includes("never seen a real scan")`)
		p.accessible()
	})
	step("nothing is sent or stored", func(t *testing.T, p tab) {
		for _, r := range site.asked() {
			_, known := files[strings.TrimPrefix(r.URL.Path, "/")]
			if r.Method != "GET" || r.ContentLength != 0 || r.URL.RawQuery != "" || !known && r.URL.Path != "/" {
				t.Errorf("the page sent %s %s", r.Method, r.URL)
			}
		}
		p.expect(`localStorage.length + sessionStorage.length + document.cookie.length + (await indexedDB.databases()).length === 0`)
		for _, path := range get[[]string](p, `const open = await Promise.all((await caches.keys()).map(async (name) => (await caches.open(name)).keys()));
			return open.flat().map(({ url }) => new URL(url).pathname.slice(1))`) {
			if files[path] == nil {
				t.Errorf("the cache holds %s", path)
			}
		}
	})
	p.quiet()
}

func TestFirstClickOnAnySampleGivesItsLabel(t *testing.T) {
	files := build(t, func(o *bundle.Options) {
		other := lo.Must(model.Build(model.Design{Arch: "cnn5"}, []string{"a", "b"}, 1))
		o.Models = []bundle.Model{{Name: "other", Data: lo.Must(other.Encode())}, o.Models[0]}
	})
	p := visit(t, serve(t, files.Handler()).URL, noInstall, `
		const { getContext } = HTMLCanvasElement.prototype;
		HTMLCanvasElement.prototype.getContext = function (kind) { return kind === "2d" ? getContext.call(this, kind) : null; };`)
	p.click("#samples button")
	p.await(`text("headline") === "Glioma" && text("whereabouts").startsWith("Strongest")`)
	x, y := peak(t)
	p.awaitTint(x, y, true) // a still picture, as there is no WebGL
	p.expect(`!live() && text("notes").includes("drawn by computer")`)
	for i, label := range []string{"Meningioma", "Pituitary", "No tumour", "Glioma"} {
		p.run(`$("more-samples").children[args[0]].firstChild.click()`, i+1)
		p.await(`text("studies-title").startsWith(args[0]) && text("headline") === args[1]`, i+2, label)
	}
	p.drop(glioma)
	p.await(`text("study-name") === "synthetic-glioma.png" && $("model").value === "other" && /^[AB]$/.test(text("headline"))`)
	p.quiet()
}

func TestBadFilesLeaveThePageWorking(t *testing.T) {
	p := visit(t, serve(t, withoutViewer(build(t)).Handler()).URL, noInstall)
	dir, picture := t.TempDir(), lo.Must(os.ReadFile(glioma))
	const markup = `<img src=x onerror=alert(1)>.png`
	write(t, filepath.Join(dir, "cases", markup), picture)
	write(t, filepath.Join(dir, "cases", "cut.png"), picture[:len(picture)/2])
	write(t, filepath.Join(dir, "cases", "deep", "blank.png"), scantest.PNG(image.NewGray(image.Rect(0, 0, 64, 64))))
	write(t, filepath.Join(dir, "cases", "notes.txt"), []byte("no scan"))
	p.drop(filepath.Join(dir, "cases"))
	p.await(`viewer().results.length === 3`)
	p.expect(`viewer().results.map((r) => r.status).join() === "ok,error,unsupported"`)
	p.expect(`text("study-name") === args[0] && !$("studies").querySelector("img") && text("message").includes("notes.txt")`, markup)
	p.click("#studies li:nth-child(2) button")
	p.await(`text("headline") === "Could not be read" && text("reason").includes("amaged")`)
	p.click("#studies li:nth-child(3) button")
	p.await(`text("headline") === "Not supported" && text("reason").includes("blank") && $("detail").hidden`)
	p.accessible()

	p.run(`const clipboardData = new DataTransfer();
		clipboardData.items.add(file(args[0], "pasted.png"));
		document.dispatchEvent(new ClipboardEvent("paste", { clipboardData }))`, lo.Must(os.ReadFile(healthy)))
	p.await(`text("headline") === "No tumour"`)
	p.click("#close-all")
	p.await(`$("room").classList.contains("empty") && viewer().results.length === 0`)
}

func TestLongWorkCanBeCancelledAndResumed(t *testing.T) {
	p := visit(t, serve(t, withoutViewer(build(t)).Handler()).URL, noInstall)
	p.run(`viewer().addEventListener("sulcus-result", () => $("cancel").click(), { once: true });
		await viewer().open([1, 2, 3].map((n) => file(args[0], n + ".nii.gz")))`, lo.Must(os.ReadFile(volume)))
	p.await(`text("work-words") === "Stopped at 24 of 72 slices"`)
	p.click("#resume")
	p.await(`viewer().results.length === 75 && $("work").hidden`)
}

// keepSaved keeps what the page saves, and what it prints, in place of doing so.
const keepSaved = `{
	window.saved = {};
	const blobs = {}, { createObjectURL } = URL;
	URL.createObjectURL = (blob) => { const url = createObjectURL(blob); blobs[url] = blob; return url; };
	HTMLAnchorElement.prototype.click = async function () { saved[this.download] = (await blobs[this.href].bytes()).toBase64(); };
	window.print = () => {
		const css = [...document.adoptedStyleSheets[0].cssRules].map((rule) => rule.cssText).join("");
		top.printed = "<!doctype html><meta charset=utf-8><style>" + css + "</style>" + document.body.outerHTML;
	};
}`

func TestSavingAndPrinting(t *testing.T) {
	p := visit(t, serve(t, withoutViewer(build(t)).Handler()).URL, noInstall, keepSaved)
	p.drop(write(t, filepath.Join(t.TempDir(), "=1+1.nii.gz"), lo.Must(os.ReadFile(volume))))
	p.await(`text("headline") === "Glioma"`)
	for _, button := range []string{"#save-csv", "#save-json", "#save-png", "#print"} {
		p.click(button)
	}
	p.await(`Object.keys(saved).length === 3 && window.printed`)
	saved, want := get[map[string][]byte](p, `return saved`), native(t, volume)

	var records []classify.Record
	check(t, json.Unmarshal(saved["sulcus-results.json"], &records))
	agree(t, records, want)
	rows := lo.Must(csv.NewReader(bytes.NewReader(saved["sulcus-results.csv"])).ReadAll())
	if len(rows) != len(want)+1 || strings.HasPrefix(rows[1][0], "=") || !slices.Contains(rows[0], "glioma") {
		t.Errorf("the CSV file starts %q, and has %d rows", rows[:2], len(rows))
	}
	top := want[want[len(want)-1].TopSlices[0]]
	overlay := lo.Must(png.Decode(bytes.NewReader(saved[fmt.Sprintf("=1+1.nii.gz-axial-%d-overlay.png", *top.Slice)])))
	if !tinted(overlay, top.Peak[0], top.Peak[1]) || tinted(overlay, 0, 0) {
		t.Error("the PNG file has no overlay at the peak")
	}

	report := visit(t, serve(t, bundle.Files{"index.html": []byte(get[string](p, `return printed`))}.Handler()).URL)
	report.expect(`document.images.length === 2 && /Glioma.*Axial slice.*R on the left.*medical device/s.test(document.body.innerText)`)
	pdf := lo.Must(chromedp.Run(report.Context, chromedp.PrintToPDF()))
	if pages := len(regexp.MustCompile(`/Type\s*/Page\b`).FindAll(pdf, -1)); pages != 1 {
		t.Errorf("the report has %d pages", pages)
	}
}

func TestZippedSeriesInThreePlanes(t *testing.T) {
	p := visit(t, serve(t, withoutViewer(build(t)).Handler()).URL, noInstall, keepSaved)
	series := scantest.DICOM{}.Files(scantest.Stack(2, slices.Repeat([]*image.Gray{scantest.Head(32, 40)}, 20)...))
	archive := write(t, filepath.Join(t.TempDir(), "cd.zip"), scantest.Zip(append(series, scantest.Clutter()...)...))
	_, _ = p.centre("#room")
	check(t, p.Do(chromedp.SetUploadFiles(chromedp.JSPath(`$("files")`), []string{archive})))
	for _, c := range []struct {
		plane, left string
		count       int
	}{{"axial", "R", 20}, {"coronal", "R", 40}, {"sagittal", "A", 32}} {
		p.await(`!$("planes").hidden && !$("strip").hidden`)
		p.click(`#planes [value="` + c.plane + `"]`)
		p.await(`viewer().results.length === args[0] + 1 && text("edge-left") === args[1]`, c.count, c.left)
	}
	p.expect(`text("message").startsWith("Passed over")`)
	for _, button := range []string{"#save-csv", "#save-json", "#print"} {
		p.click(button)
	}
	p.await(`Object.keys(saved).length === 2 && window.printed`)
	for _, secret := range []string{"SECRET", scantest.BirthDate} {
		p.expect(`![printed, ...Object.values(saved).map(atob)].join().includes(args[0])`, secret)
	}
}

func TestStudiesInTurnDoNotGrowMemory(t *testing.T) {
	files := withoutViewer(build(t))
	worker := inFolder(files, "worker.js")
	files[worker] = append(slices.Clone(files[worker]), `const line = new BroadcastChannel("test");
		line.onmessage = () => line.postMessage(sulcusMemory.buffer.byteLength);`...)
	// Each has 8 MB of voxels in two slices.
	const voxelBytes = 8 << 20
	big := scantest.Stack(5, scantest.Head(1024, 1024), scantest.Head(1024, 1024))
	files["big.nii"] = scantest.NIfTI{Type: "float32"}.Bytes(big)
	p := visit(t, serve(t, files.Handler()).URL, noInstall)
	sizes := get[[]int](p, `const sizes = [], line = new BroadcastChannel("test"), blob = await (await fetch("big.nii")).blob();
		for (let opened = 1; opened <= 24; opened++) {
			await viewer().open(blob);
			await until(() => viewer().results.length === 3 * opened);
			sizes.push(await new Promise((resolve) => { line.onmessage = ({ data }) => resolve(data); line.postMessage(0); }));
		}
		return sizes`)
	// Keeping them all would add sixteen volumes. The collector's timing may add a few.
	if growth := sizes[23] - sizes[7]; growth > 6*voxelBytes {
		t.Errorf("the engine grew by %d bytes: %v", growth, sizes)
	}
}
