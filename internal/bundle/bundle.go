// Package bundle makes a static site, or one HTML file, of the page with some models and samples, and serves or
// writes it. It knows nothing of what the page does.
package bundle

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"sulcus/assets/icons"
	"sulcus/web"
)

// Files is a site: the content of each file, by its path.
type Files map[string][]byte

// Options say what goes in a bundle.
type Options struct {
	// Models are offered in this order, and the first reads the user's scans.
	Models     []Model
	Samples    []Sample
	SingleFile bool
}

// A Model is an ONNX file.
type Model struct {
	Name  string // by which load() and the model attribute know it
	Title string // shown to users, if it is not the Name
	Data  []byte
}

// ErrNotBuilt means that the program was compiled before the page's WebAssembly was.
var ErrNotBuilt = errors.New("this program was built without the page's WebAssembly; build it with 'make', not 'go build'")

// built are the files that web/web.mk makes.
var built = []string{"engine.wasm", "viewer.wasm", "wasm_exec.js"}

// Build gathers a bundle.
func Build(o Options) (Files, error) {
	if len(o.Models) == 0 {
		return nil, errors.New("a bundle needs a model")
	}
	top, app, err := pageFiles()
	if err != nil {
		return nil, err
	}
	addContents(app, o)
	if o.SingleFile {
		for _, m := range o.Models {
			if len(m.Data) > maxPacked {
				return nil, fmt.Errorf("the model %s has %d MB, and a browser unpacks at most %d MB from a single file; bundle it as a folder",
					m.Name, len(m.Data)/1e6, int(maxPacked/1e6))
			}
		}
		return Files{"index.html": singleFile(top, app)}, nil
	}
	return site(top, app), nil
}

// pageFiles returns the files at the top of a site, and those in its versioned folder.
func pageFiles() (top, app Files, err error) {
	top, app = Files{}, Files{}
	for _, name := range built {
		if app[name], err = web.Files.ReadFile("built/" + name); err != nil {
			return nil, nil, ErrNotBuilt
		}
	}
	return top, app, errors.Join(top.add("", web.Files, "."), app.add("", web.Files, "app"), app.add("icons", icons.Files, "."))
}

// add copies the files of one folder, but not its subfolders.
func (f Files) add(to string, from fs.FS, folder string) error {
	entries, err := fs.ReadDir(from, folder)
	for _, entry := range entries {
		if err == nil && !entry.IsDir() {
			f[path.Join(to, entry.Name())], err = fs.ReadFile(from, path.Join(folder, entry.Name()))
		}
	}
	return err
}

func (f Files) paths() []string { return slices.Sorted(maps.Keys(f)) }

// addContents adds the models and samples, and the module that lists them (web/app/contents.d.ts).
// Their paths are numbered, so that no user's file name has to be valid in a URL.
func addContents(app Files, o Options) {
	type object = map[string]any
	models, samples := []object{}, []object{}
	store := func(data []byte, format string, args ...any) string {
		name := fmt.Sprintf(format, args...)
		app[name] = data
		return name
	}
	for i, m := range o.Models {
		models = append(models, object{"name": m.Name, "title": cmp.Or(m.Title, m.Name), "path": store(m.Data, "models/%d.onnx", i+1)})
	}
	for i, s := range o.Samples {
		var files []object
		for j, name := range s.Files.paths() {
			files = append(files, object{"name": name, "path": store(s.Files[name], "samples/%d-%d.bin", i+1, j+1)})
		}
		samples = append(samples, object{
			"title": s.Title, "caption": s.Caption, "model": s.Model, "files": files, "thumbnail": store(s.Thumbnail, "samples/%d.png", i+1),
		})
	}
	app["contents.js"] = fmt.Appendf(nil, "export const models = %s;\nexport const samples = %s;\n", asJSON(models), asJSON(samples))
}

// asJSON is for values made of strings, which cannot fail to encode. The result is safe inside HTML.
func asJSON(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

// folderPrefix starts the name of a site's versioned folder.
const folderPrefix = "sulcus-"

// site puts the app in a folder named after the whole content. Whatever any cache holds, a page then
// loads either its own version's files or none.
func site(top, app Files) Files {
	digest := sha256.New()
	for _, files := range []Files{top, app} {
		for _, name := range files.paths() {
			fmt.Fprintln(digest, name, len(files[name]))
			digest.Write(files[name])
		}
	}
	folder := fmt.Sprintf("%s%x/", folderPrefix, digest.Sum(nil)[:6])
	files := Files{}
	for name, data := range top {
		files[name] = bytes.ReplaceAll(data, []byte(`"./app/`), []byte(`"./`+folder))
	}
	for name, data := range app {
		files[folder+name] = data
	}
	kept := slices.DeleteFunc(files.paths(), func(name string) bool { return name == "sw.js" || strings.HasSuffix(name, ".d.ts") })
	list := asJSON(map[string]any{"folder": folder, "files": kept})
	files["sw.js"] = bytes.Replace(files["sw.js"], []byte(`JSON.parse("{}")`), list, 1)
	return files
}
