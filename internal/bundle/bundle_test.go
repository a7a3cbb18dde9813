package bundle

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"sulcus/assets"
	"sulcus/internal/phantom"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// small is a site that needs no WebAssembly.
func small(engine string) Files {
	top := Files{"index.html": []byte(mark), "sulcus.js": []byte(`import "./app/engine.js"`), "sw.js": []byte(`JSON.parse("{}")`), lesson: nil}
	return site(top, Files{"engine.js": []byte(engine)})
}

func TestAnyChangeMovesTheFolder(t *testing.T) {
	one, two := small("1"), small("2")
	for _, name := range []string{"sulcus.js", "sw.js"} {
		if bytes.Equal(one[name], two[name]) {
			t.Errorf("%s is the same in both: %s", name, one[name])
		}
	}
	if !maps.EqualFunc(one, small("1"), bytes.Equal) {
		t.Error("the same content gave another site")
	}
}

func TestWriteReplacesOnlyAnEarlierBundle(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	check(t, os.WriteFile(in("index.html"), []byte("mine"), 0o644))
	if err := small("1").Write(dir); err == nil || !strings.Contains(err.Error(), "index.html") || len(lo.Must(os.ReadDir(dir))) != 1 {
		t.Fatalf("writing over a stranger's page gave %v", err)
	}
	check(t, os.Rename(in("index.html"), in(lesson)))
	check(t, os.Mkdir(in(folderPrefix+"notes"), 0o755))
	for _, engine := range []string{"1", "2", "2"} {
		check(t, small(engine).Write(dir))
	}
	engines := lo.Must(filepath.Glob(in("*/engine.js")))
	if len(engines) != 1 || string(lo.Must(os.ReadFile(engines[0]))) != "2" {
		t.Errorf("after an update the engines are %v", engines)
	}
	if _, err := os.Stat(in(folderPrefix + "notes")); err != nil || string(lo.Must(os.ReadFile(in(lesson)))) != "mine" {
		t.Error("the owner's files were touched")
	}
}

func TestWriteChangesBetweenFolderAndSingleFile(t *testing.T) {
	dir, single := t.TempDir(), Files{"index.html": []byte(mark + "single")}
	check(t, small("1").Write(dir))
	check(t, single.Write(dir))
	if left := lo.Must(fs.Glob(os.DirFS(dir), "*")); !slices.Equal(left, []string{"index.html", lesson}) {
		t.Errorf("a single file in place of a site left %q", left)
	}
	check(t, os.WriteFile(filepath.Join(dir, "sw.js"), []byte("mine"), 0o644))
	if err := small("1").Write(dir); err == nil || !strings.Contains(err.Error(), "sw.js") {
		t.Errorf("writing over the owner's file beside a single file gave %v", err)
	}
}

func TestHandler(t *testing.T) {
	handler := Files{"index.html": []byte("page"), "a.wasm": []byte("code")}.Handler()
	ask := func(method, path, client string) *httptest.ResponseRecorder {
		r, w := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
		r.RemoteAddr = client
		r.Header.Set("Accept-Encoding", "gzip")
		handler.ServeHTTP(w, r)
		return w
	}
	const near, far = "127.0.0.1:1", "192.0.2.1:1"
	if w := ask("GET", "/", near); w.Body.String() != "page" {
		t.Errorf("the page is %q", w.Body)
	}
	if w := ask("GET", "/a.wasm", far); w.Header().Get("Content-Type") != "application/wasm" || string(lo.Must(io.ReadAll(lo.Must(gzip.NewReader(w.Body))))) != "code" {
		t.Errorf("another machine got %v", w.Header())
	}
	if ask("POST", "/", near).Code != http.StatusMethodNotAllowed || ask("GET", "/b", near).Code != http.StatusNotFound {
		t.Error("want 405 for a POST and 404 for a missing file")
	}
}

func TestSamplesFromADataSet(t *testing.T) {
	dir := t.TempDir()
	check(t, phantom.Write(dir, phantom.Options{Kind: phantom.FourClasses, Patients: 3, Slices: 2, Size: 32}))
	list, total, err := ReadSamples(dir)
	check(t, err)
	var titles []string
	for _, sample := range list {
		if name := sample.Files.paths()[0]; len(sample.Files) != 1 || !strings.HasPrefix(name, "images/") {
			t.Errorf("a sample holds %v", sample.Files.paths())
		}
		titles = append(titles, sample.Title)
	}
	if total != 24 || len(list) != MaxSamples || !slices.Equal(slices.Compact(titles), []string{"glioma", "meningioma", "no tumor", "pituitary"}) {
		t.Errorf("%d of %d, titled %q", len(list), total, titles)
	}
	if _, _, err := ReadSamples(t.TempDir()); err == nil {
		t.Error("an empty folder gave no error")
	}
}

func TestGatherNamesModelsAndRefusesDamagedOnes(t *testing.T) {
	data, _ := assets.Model(PhantomModel)
	var paths []string
	for _, name := range []string{"first/model.onnx", "other/first.onnx", "own/phantom.onnx"} {
		path := filepath.Join(t.TempDir(), name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, data, 0o644))
		paths = append(paths, path)
	}
	var names, titles []string
	for _, m := range lo.Must(Gather(paths, "", nil)).Models {
		names, titles = append(names, m.Name), append(titles, m.Title)
	}
	if len(lo.Uniq(titles)) != len(titles) {
		t.Errorf("the titles repeat: %q", titles)
	}
	if want := []string{"first", "first-2", "phantom.onnx", PhantomModel}; !slices.Equal(names, want) {
		t.Errorf("the models are %q, want %q", names, want)
	}
	check(t, os.WriteFile(paths[0], data[:len(data)/2], 0o644))
	if _, err := Gather(paths, "", nil); err == nil || !strings.Contains(err.Error(), paths[0]) {
		t.Errorf("half a model gave %v", err)
	}
}
