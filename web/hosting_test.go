package web_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/samber/lo"

	"sulcus/internal/bundle"
)

// noInstall keeps the service worker from fetching the whole bundle.
const noInstall = `delete Navigator.prototype.serviceWorker`

func TestFirstResultNeedsLittleCode(t *testing.T) {
	const limit = 3_500_000
	files := build(t)
	size := files.GzippedSize(files.FirstCode())
	if t.Logf("%d bytes gzipped", size); size > limit {
		t.Errorf("that is over the limit of %d", limit)
	}
	// The viewer really is not needed.
	p := visit(t, serve(t, withoutViewer(files).Handler()).URL, noInstall)
	p.drop(glioma)
	p.await(`text("headline") === "Glioma" && coloured($("still")) > 0`)
}

func TestNeitherPageNorWorkerCanReachAnotherOrigin(t *testing.T) {
	other := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Access-Control-Allow-Origin", "*") }))
	attempt := `fetch("` + other.URL + `").then(() => "reached", () => "refused")`
	files := withoutViewer(build(t))
	worker := inFolder(files, "worker.js")
	files[worker] = append(slices.Clone(files[worker]), attempt+`.then((outcome) => new BroadcastChannel("test").postMessage(outcome));`...)
	files["free.html"] = []byte(`<script type="module" src="sulcus.js"></script><sulcus-viewer></sulcus-viewer>`)
	site := serve(t, files.Handler())
	// free.html has no policy, and shows that the attempts would otherwise succeed.
	for _, c := range []struct{ page, want string }{{"index.html", "refused"}, {"embed.html", "refused"}, {"free.html", "reached"}} {
		if len(other.asked()) > 0 {
			t.Fatal("a request reached the other origin")
		}
		p := visit(t, site.URL+"/"+c.page, noInstall, `new BroadcastChannel("test").onmessage = ({ data }) => { window.outcome = data; }`)
		if got := get[[2]string](p, `return [await `+attempt+`, await until(() => window.outcome)]`); got != [2]string{c.want, c.want} {
			t.Errorf("%s and its worker: %v, want %s", c.page, got, c.want)
		}
	}
}

// mislabelling is a careless static host.
type mislabelling struct{ http.ResponseWriter }

func (w mislabelling) WriteHeader(status int) {
	w.Header().Set("Cache-Control", "no-store")
	if w.Header().Get("Content-Type") == "application/wasm" {
		w.Header().Set("Content-Type", "text/plain")
	}
	w.ResponseWriter.WriteHeader(status)
}

func TestOfflineAndUpdatedFromASubPath(t *testing.T) {
	version := func(title string) http.Handler {
		files := build(t, func(o *bundle.Options) {
			o.Models = []bundle.Model{{Name: bundle.PhantomModel, Title: title, Data: o.Models[0].Data}}
		})
		return http.StripPrefix("/a/b", files.Handler())
	}
	var current atomic.Pointer[http.Handler]
	current.Store(new(version("first")))
	site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler := current.Load()
		if handler == nil {
			panic(http.ErrAbortHandler)
		}
		(*handler).ServeHTTP(mislabelling{w}, r)
	}))
	p := visit(t, site.URL+"/a/b/")
	works := func(title string) {
		t.Helper()
		check(t, p.Go(site.URL+"/a/b/"))
		p.click("#samples button")
		p.await(`text("headline") === "Glioma" && $("model").value === args[0]`, title)
	}
	p.await(`navigator.serviceWorker.controller`)
	for _, problem := range lo.Must(chromedp.Call(p.Context, page.GetInstallabilityErrors, cdp.Empty{})).InstallabilityErrors {
		if problem.ErrorID != "in-incognito" {
			t.Errorf("not installable: %s", problem.ErrorID)
		}
	}

	current.Store(nil)
	works("first")
	p.await(`live()`)
	p.drop(writeDICOM(t, 1))
	p.await(`viewer().results[1]?.label === "glioma"`)

	current.Store(new(version("second")))
	works("second")
	p.await(`navigator.serviceWorker.getRegistration().then(async (r) => (await r.update(), r.waiting))`)
	check(t, p.Go("about:blank"))
	current.Store(nil)
	// The new version takes over once no page uses the old one. Until then the old one stays whole.
	for title, deadline := "", time.Now().Add(2*time.Minute); title != "second"; {
		if time.Now().After(deadline) {
			t.Fatal("offline, the page stays at its first version")
		}
		check(t, p.Go(site.URL+"/a/b/"))
		p.click("#samples button")
		title = get[string](p, `await until(() => text("headline") === "Glioma"); return $("model").value`)
		check(t, p.Go("about:blank"))
	}
}

func TestSingleFileFromADisk(t *testing.T) {
	dir := t.TempDir()
	files := build(t, func(o *bundle.Options) { o.SingleFile = true })
	check(t, files.Write(dir))
	if len(files) != 1 {
		t.Fatalf("%d files", len(files))
	}
	p := visit(t, "file://"+filepath.Join(dir, "index.html"))
	p.click("#samples button")
	p.await(`text("headline") === "Glioma" && live()`)
	x, y := peak(t)
	p.awaitTint(x, y, true)
	p.drop(writeDICOM(t, 1))
	p.await(`viewer().results[1]?.label === "glioma"`)
	p.quiet()
}

func TestEmbedFromAnotherSite(t *testing.T) {
	handler := withoutViewer(build(t)).Handler()
	library := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		handler.ServeHTTP(w, r)
	}))
	course := serve(t, bundle.Files{"case.png": lo.Must(os.ReadFile(healthy)), "index.html": []byte(`<!doctype html><link rel=icon href="data:,">
		<style>body { font: 30px serif; letter-spacing: 9px } button { color: rgb(255, 0, 0) }</style><button id="own">Own</button>
		<script type="module" src="` + library.URL + `/sulcus.js"></script>
		<sulcus-viewer sample="Synthetic volume"></sulcus-viewer><sulcus-viewer src="case.png"></sulcus-viewer>`)}.Handler())
	p := visit(t, course.URL, `window.labels = []; window.keys = []; window.workers = 0;
		addEventListener("sulcus-result", ({ detail }) => labels.push(detail.results.at(-1).label));
		addEventListener("keydown", ({ key, defaultPrevented }) => defaultPrevented || keys.push(key));
		Worker = class extends Worker { constructor(...args) { super(...args); workers++; } };`)
	p.await(`labels.sort().join() === "glioma,no_tumor"`)
	p.expect(`workers === 1 && document.styleSheets.length === 1 && document.adoptedStyleSheets.length === 0 && document.activeElement === document.body`)
	p.expect(`getComputedStyle(own).color === "rgb(255, 0, 0)" && getComputedStyle($("about")).color !== "rgb(255, 0, 0)"`)
	p.expect(`getComputedStyle($("headline").parentNode).letterSpacing === "normal"`)

	slice := get[int](p, `return $("slice").valueAsNumber`)
	p.press("o")
	p.wheel(120)
	p.await(`scrollY === 120`)
	p.expect(`$("slice").valueAsNumber === args[0] && keys.join() === "o" && $("overlay").checked`, slice)
	p.click("#stage")
	scrolled := get[float64](p, `return scrollY`)
	p.wheel(120)
	p.await(`$("slice").valueAsNumber === args[0] - 1 && scrollY === args[1]`, slice, scrolled)

	p.run(`viewer().addEventListener("sulcus-error", ({ detail }) => { window.problem = detail.message; }); viewer().setAttribute("src", "gone.png")`)
	p.await(`window.problem?.includes("gone.png") && text("message").includes("404")`)
	p.run(`const moved = viewer(); document.body.append(moved); which = 1; $("slice").value = 3; $("slice").dispatchEvent(new Event("input"))`)
	p.await(`$("detail-title").textContent.startsWith("Slice 3:")`)
}

func TestLatestSourceAndClickedSampleAreShown(t *testing.T) {
	files := withoutViewer(build(t, func(o *bundle.Options) {
		o.Samples = slices.Clone(o.Samples[:2])
		o.Samples[1].Title = o.Samples[0].Title // as a data set's labels repeat
	}))
	files["slow.png"], files["quick.png"] = lo.Must(os.ReadFile(glioma)), lo.Must(os.ReadFile(healthy))
	p := visit(t, serve(t, files.Handler()).URL, noInstall, `{
		const { fetch } = window;
		window.fetch = async (url) => {
			if (url === "slow.png") await new Promise((resolve) => setTimeout(resolve, 500));
			return fetch(url);
		};
	}`)
	p.click("#samples button")
	p.await(`text("headline") === "Glioma"`)
	p.click("#more-samples li:nth-child(2) button")
	p.await(`text("headline") === "Meningioma"`)

	p.run(`for (const src of ["slow.png", "quick.png"]) viewer().setAttribute("src", src)`)
	p.await(`performance.getEntriesByName(location + "slow.png").some(({ responseEnd }) => performance.now() > responseEnd + 500)`)
	p.await(`text("headline") === "No tumour"`)
	p.await(`viewer().results.map((result) => result.label).join() === "glioma,meningioma,no_tumor"`)
}

func TestIframeFormAndLesson(t *testing.T) {
	site := serve(t, withoutViewer(build(t)).Handler())
	p := visit(t, site.URL+"/embed.html?sample=2&view=layers")
	p.await(`text("headline") === "Meningioma" && text("channel-caption").includes("strongest")`)
	check(t, p.Go(site.URL+"/lesson.html"))
	for which := range 3 {
		p.run(`which = args[0]`, which)
		p.await(`text("headline") === "Glioma"`)
	}
	p.accessible()
}
