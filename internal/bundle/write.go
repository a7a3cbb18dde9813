package bundle

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sulcus/internal/atomicfile"
	"sulcus/web"
)

// mark is how index.html shows that a folder holds a bundle.
const mark = `<meta name="generator" content="Sulcus">`

// lesson is an example that its owner may have edited, so an update leaves it alone.
const lesson = "lesson.html"

// Write puts the bundle in a folder, in place of any earlier one. It replaces no other file.
func (f Files) Write(dir string) error {
	// The versioned folder goes first, so that a host never serves a page whose files are missing.
	names := slices.DeleteFunc(f.paths(), func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return name == lesson && err == nil
	})
	slices.SortStableFunc(names, func(a, b string) int { return strings.Count(b, "/") - strings.Count(a, "/") })
	earlier := earlierBundle(dir)
	for _, name := range names {
		if slices.Contains(earlier, name) {
			continue
		}
		if old, err := os.ReadFile(filepath.Join(dir, name)); err == nil && !bytes.Equal(old, f[name]) {
			return fmt.Errorf("%s is not part of a Sulcus bundle, and would be overwritten; choose another folder", filepath.Join(dir, name))
		}
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), atomicfile.Write(path, f[name])); err != nil {
			return err
		}
	}
	for _, old := range earlier {
		if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, old) }) {
			continue
		}
		if err := os.RemoveAll(filepath.Join(dir, old)); err != nil {
			return err
		}
	}
	return nil
}

// earlierBundle lists the files, and any versioned folder, of the bundle that a folder holds.
func earlierBundle(dir string) []string {
	if page, _ := os.ReadFile(filepath.Join(dir, "index.html")); !bytes.Contains(page, []byte(mark)) {
		return nil
	}
	entry, _ := os.ReadFile(filepath.Join(dir, "sulcus.js"))
	folder := regexp.MustCompile(folderPrefix + "[0-9a-f]{12}/").Find(entry)
	if folder == nil {
		return []string{"index.html"} // a single file
	}
	names, _ := fs.Glob(web.Files, "*.*")
	return append(slices.DeleteFunc(names, func(name string) bool { return name == lesson }), string(folder))
}
