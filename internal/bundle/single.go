package bundle

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// singlePolicy allows no network at all. Its one inline script is the import map.
const singlePolicy = "default-src 'none'; script-src 'sha256-%s' data: blob: 'wasm-unsafe-eval'; worker-src blob:; " +
	"connect-src data:; style-src data:; img-src data: blob:; base-uri 'none'; form-action 'none'"

// maxPacked is the most bytes whose base64 fits in one of Chromium's strings, which end near 2²⁹ characters.
const maxPacked = 400_000_000

// singleFile packs everything into index.html. A page opened from a disk cannot fetch its neighbours, so modules
// become data URLs in an import map, and the other files become elements that web/app/assets.js unpacks.
func singleFile(top, app Files) []byte {
	relativeModule := regexp.MustCompile(`"\./(?:app/)?(\w+\.js)"`)
	module := func(source []byte) string {
		return dataURL(".js", relativeModule.ReplaceAll(source, []byte(`"sulcus/$1"`)))
	}
	imports, packed := map[string]string{}, Files{}
	for name, data := range app {
		if path.Ext(name) == ".js" && name != "worker.js" && name != "wasm_exec.js" {
			imports["sulcus/"+name] = module(data)
		} else {
			packed[name] = data
		}
	}
	importMap := asJSON(map[string]any{"imports": imports})
	digest := sha256.Sum256(importMap)

	page := regexp.MustCompile(`(?s)<!-- hosted -->.*<!-- /hosted -->`).ReplaceAllString(string(top["index.html"]), "")
	page = regexp.MustCompile(`default-src [^"]*`).ReplaceAllLiteralString(page, fmt.Sprintf(singlePolicy, base64.StdEncoding.EncodeToString(digest[:])))
	page = regexp.MustCompile(`\./app/[^"]*`).ReplaceAllStringFunc(page, func(link string) string {
		return dataURL(path.Ext(link), app[strings.TrimPrefix(link, "./app/")])
	})
	page = strings.Replace(page, `<script type="module" src="./sulcus.js">`,
		fmt.Sprintf(`<script type="importmap">%s</script><script type="module" src="%s">`, importMap, module(top["sulcus.js"])), 1)
	end := strings.LastIndex(page, "</body>")
	return slices.Concat(slices.Concat([][]byte{[]byte(page[:end])}, packed.elements(), [][]byte{[]byte(page[end:])})...)
}

// elements packs each file into an element of HTML, on all cores.
func (f Files) elements() [][]byte {
	elements := make([][]byte, len(f))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range f.paths() {
		group.Go(func() error {
			start := fmt.Appendf(nil, `<script type="application/gzip" id="%s">`, name)
			elements[i] = append(base64.StdEncoding.AppendEncode(start, compress(f[name])), "</script>\n"...)
			return nil
		})
	}
	_ = group.Wait()
	return elements
}

func dataURL(extension string, data []byte) string {
	return "data:" + strings.ReplaceAll(contentType(extension), " ", "") + ";base64," + base64.StdEncoding.EncodeToString(data)
}

func compress(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data) // to memory
	_ = w.Close()
	return packed.Bytes()
}
