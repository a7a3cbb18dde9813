package web_test

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/samber/lo"

	"sulcus/assets"
	"sulcus/internal/browser"
	"sulcus/internal/bundle"
	"sulcus/internal/classify"
	"sulcus/internal/scan"
	"sulcus/internal/scan/scantest"
	"sulcus/kernels/cpu"
)

// The samples double as the tests' scans.
const (
	glioma  = "../assets/samples/synthetic-glioma.png"
	healthy = "../assets/samples/synthetic-no_tumor.png"
	volume  = "../assets/samples/synthetic-volume.nii.gz"
)

var (
	running  *browser.Chromium
	chromium = sync.OnceValues(func() (_ *browser.Chromium, err error) {
		running, err = browser.Start()
		return running, err
	})
	options = sync.OnceValues(func() (bundle.Options, error) { return bundle.Gather([]string{bundle.PhantomModel}, "", nil) })
)

func TestMain(m *testing.M) {
	status := m.Run()
	if running != nil {
		running.Close()
	}
	os.Exit(status)
}

// lacking ends a test that cannot run on this machine. In CI it must run.
func lacking(t *testing.T, why any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// build makes a bundle whose first model is the phantoms', after any changes to its options.
func build(t *testing.T, changes ...func(*bundle.Options)) bundle.Files {
	t.Helper()
	o, err := options()
	check(t, err)
	for _, change := range changes {
		change(&o)
	}
	files, err := bundle.Build(o)
	if errors.Is(err, bundle.ErrNotBuilt) {
		lacking(t, "the page's WebAssembly is not built: run 'make web' or 'make test'")
	}
	check(t, err)
	return files
}

// inFolder gives the path of a file in a bundle's versioned folder.
func inFolder(files bundle.Files, name string) string {
	for path := range maps.Keys(files) {
		if strings.HasSuffix(path, "/"+name) {
			return path
		}
	}
	panic("no " + name)
}

// withoutViewer leaves out the costliest part, for tests that do not look at it.
func withoutViewer(files bundle.Files) bundle.Files {
	files[inFolder(files, "viewer.wasm")] = nil
	return files
}

// A server remembers what it was asked.
type server struct {
	*httptest.Server
	mutex    sync.Mutex
	requests []*http.Request
}

func serve(t *testing.T, handler http.Handler) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		s.requests = append(s.requests, r)
		s.mutex.Unlock()
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) asked() []*http.Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.requests
}

func (s *server) count(suffix string) (n int) {
	for _, r := range s.asked() {
		if strings.HasSuffix(r.URL.Path, suffix) {
			n++
		}
	}
	return n
}

// A tab fails its test on any error.
type tab struct {
	*browser.Tab
	t *testing.T
}

// visit opens a page, in which testdata/helpers.js and any other scripts run first.
func visit(t *testing.T, url string, scripts ...string) tab {
	t.Helper()
	b, err := chromium()
	if errors.Is(err, browser.ErrMissing) {
		lacking(t, err)
	}
	check(t, err)
	opened, err := b.NewTab()
	check(t, err)
	t.Cleanup(opened.Close)
	for _, source := range append(scripts, string(lo.Must(os.ReadFile("testdata/helpers.js")))) {
		_, err := chromedp.Call(opened.Context, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: source})
		check(t, err)
	}
	check(t, opened.Go(url))
	return tab{opened, t}
}

func get[T any](p tab, body string, args ...any) (result T) {
	p.t.Helper()
	check(p.t, p.Eval(&result, body, args...))
	return result
}

func (p tab) run(body string, args ...any) {
	p.t.Helper()
	check(p.t, p.Eval(nil, body, args...))
}

// await waits for a JavaScript condition.
func (p tab) await(condition string, args ...any) {
	p.t.Helper()
	p.run("await until(() => "+condition+")", args...)
}

// expect checks a JavaScript condition at once.
func (p tab) expect(condition string, args ...any) {
	p.t.Helper()
	if !get[bool](p, "return Boolean("+condition+")", args...) {
		p.t.Errorf("not so: %s\nThe page says: %s", condition, get[string](p, `return $("room")?.innerText`))
	}
}

func (p tab) quiet() {
	p.t.Helper()
	for _, message := range p.Errors() {
		p.t.Error("on the console:", message)
	}
}

// centre scrolls to an element of the viewer and says where it is.
func (p tab) centre(selector string) (x, y float64) {
	p.t.Helper()
	at := get[[2]float64](p, `return centre(await until(() => root()?.querySelector(args[0])))`, selector)
	return at[0], at[1]
}

func (p tab) click(selector string) {
	p.t.Helper()
	check(p.t, p.Do(chromedp.MouseClickXY(p.centre(selector))))
}

func (p tab) press(keys string) {
	p.t.Helper()
	check(p.t, p.Do(chromedp.KeyEvent(keys)))
}

func (p tab) drag(x, y, dx, dy float64) {
	p.t.Helper()
	check(p.t, p.Do(
		chromedp.MouseEvent(chromedp.MousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(chromedp.MouseMoved, x+dx, y+dy, chromedp.ButtonLeft),
		chromedp.MouseEvent(chromedp.MouseReleased, x+dx, y+dy, chromedp.ButtonLeft, chromedp.ClickCount(1)),
	))
}

func (p tab) wheel(pixels float64) {
	p.t.Helper()
	x, y := p.centre("#stage")
	// Chromium wants both deltas, and a zero would be left out.
	turn := input.DispatchMouseEventParams{Type: "mouseWheel", X: x, Y: y, DeltaX: 1e-9, DeltaY: pixels}
	_, err := chromedp.Call(p.Context, input.DispatchMouseEvent, turn)
	check(p.t, err)
}

// drop drags files or folders from the disk onto the viewer.
func (p tab) drop(paths ...string) {
	p.t.Helper()
	x, y := p.centre("#room")
	data := &input.DragData{Items: []*input.DragDataItem{}, DragOperationsMask: 1}
	for _, path := range paths {
		data.Files = append(data.Files, lo.Must(filepath.Abs(path)))
	}
	for _, phase := range []input.DispatchDragEventType{"dragEnter", "dragOver", "drop"} {
		_, err := chromedp.Call(p.Context, input.DispatchDragEvent, input.DispatchDragEventParams{Type: phase, X: x, Y: y, Data: data})
		check(p.t, err)
	}
}

// awaitTint waits until the screen is coloured, or grey, at a point of a square slice that fills the stage.
func (p tab) awaitTint(x, y float64, want bool) {
	p.t.Helper()
	at := get[[2]float64](p, `return onSlice(...args)`, x, y)
	for range 100 {
		if tinted(lo.Must(png.Decode(bytes.NewReader(lo.Must(p.Screenshot())))), int(at[0]), int(at[1])) == want {
			return
		}
	}
	p.t.Fatalf("an overlay at %.2f, %.2f: want %v", x, y, want)
}

func tinted(picture image.Image, x, y int) bool {
	r, g, b, _ := picture.At(x, y).RGBA()
	return max(r, g, b)-min(r, g, b) > 0x1000
}

// accessible checks the page as it now stands for serious and critical findings.
func (p tab) accessible() {
	p.t.Helper()
	axe, err := os.ReadFile("../node_modules/axe-core/axe.min.js")
	if err != nil {
		p.t.Run("axe", func(t *testing.T) { lacking(t, "axe-core is not installed: run 'make node_modules'") })
		return
	}
	for _, finding := range get[[]string](p, "if (!window.axe) {"+string(axe)+"\n}; return seriousFindings()") {
		p.t.Error(finding)
	}
}

func write(t *testing.T, path string, data []byte) string {
	t.Helper()
	check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)))
	return path
}

func gliomaPicture() *image.Gray {
	return lo.Must(png.Decode(bytes.NewReader(lo.Must(os.ReadFile(glioma))))).(*image.Gray)
}

// writeDICOM writes a series of copies of the glioma sample, and returns its folder.
func writeDICOM(t *testing.T, count int) string {
	return scantest.Write(t, scantest.DICOM{}.Files(scantest.Stack(2, slices.Repeat([]*image.Gray{gliomaPicture()}, count)...))...)
}

// native gives the records that the command gives for a file, with the phantoms' model.
func native(t *testing.T, path string) (records []classify.Record) {
	t.Helper()
	backend := cpu.New(1)
	defer backend.Close()
	c := lo.Must(classify.New(lo.Must(assets.Load(bundle.PhantomModel, 0)), backend))
	study := lo.Must(scan.Open(scan.Path(path)))
	var verdicts []classify.Verdict
	for i := range study.Len() {
		result := c.Examine(study, i)
		records, verdicts = append(records, result.Record), append(verdicts, result.Verdict)
	}
	if study.Volume {
		records = append(records, classify.Summarise(c.Model, study, verdicts))
	}
	return records
}

func agree(t *testing.T, got, want []classify.Record) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("the page gives %d records and the command %d", len(got), len(want))
	}
	for i, w := range want {
		g := got[i]
		same := g.Status == w.Status && g.Label == w.Label && g.Summary == w.Summary && len(g.Probabilities) == len(w.Probabilities)
		for class, p := range w.Probabilities {
			same = same && math.Abs(g.Probabilities[class]-p) <= 1e-4
		}
		if w.Peak != nil {
			same = same && g.Peak != nil && math.Hypot(float64(g.Peak[0]-w.Peak[0]), float64(g.Peak[1]-w.Peak[1])) < 2
		}
		if !same {
			t.Errorf("record %d is %+v in the page and %+v in the command", i, g, w)
		}
	}
}

// peak is where the overlay of the glioma sample is brightest, as shares of its size.
func peak(t *testing.T) (x, y float64) {
	at := native(t, glioma)[0].Peak
	return float64(at[0]) / 256, float64(at[1]) / 256
}
