package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sulcus/internal/scan"
)

// listManifest finds the study, and the mask, that each row of a manifest names.
func listManifest(a argument) (listing, error) {
	rows, unused, err := readManifest(a.manifest)
	if err != nil {
		return listing{}, err
	}
	found := listing{kind: "manifest", entries: make([]entry, len(rows))}
	var files finder
	err = parallel(context.Background(), len(rows), func(i int) (err error) {
		if found.entries[i], err = rows[i].entry(a.root, &files); err != nil {
			return fmt.Errorf("%s, line %d: %w", a.manifest, rows[i].line, err)
		}
		return nil
	})
	if err == nil {
		trimOutsideFolders(found.entries)
	}
	if len(unused) > 0 && !slices.ContainsFunc(rows, func(r row) bool { return r.patient != "" }) {
		found.notes = append(found.notes, fmt.Sprintf(`the manifest names no patients. If one of the columns %q does, call it "patient".`, unused))
	}
	if slices.ContainsFunc(unused, func(name string) bool { return heading(name) == "split" }) {
		found.notes = append(found.notes, `the column "split" is not used, since Sulcus splits by patient itself. To keep that split, give each part a manifest of its own.`)
	}
	return found, err
}

// trimOutsideFolders names the files outside a manifest's folder from the folder that they share,
// so that a split does not depend on where either lies.
func trimOutsideFolders(entries []entry) {
	var outside []*entry
	shared := ""
	for i := range entries {
		if e := &entries[i]; strings.HasPrefix(e.name, "../") {
			if outside = append(outside, e); len(outside) == 1 {
				shared = e.name[:strings.LastIndex(e.name, "/")+1]
			}
			for !strings.HasPrefix(e.name, shared) {
				shared = shared[:strings.LastIndex(shared[:len(shared)-1], "/")+1]
			}
		}
	}
	for _, e := range outside {
		e.name = "../" + e.name[len(shared):]
	}
}

func (r row) entry(root string, files *finder) (entry, error) {
	e, path, err := files.study(root, r.image)
	if err != nil {
		return entry{}, err
	}
	e.name, e.class = relative(root, path), CanonicalClass(r.label)
	if r.fold != "" {
		e.fold = plainNumber(strings.TrimPrefix(strings.TrimPrefix(strings.Join(words(r.fold), ""), "fold"), "_"))
		if _, err := strconv.ParseUint(e.fold, 10, 32); err != nil {
			return entry{}, fmt.Errorf("the fold %q is not a whole number; number the folds, or rename the column", r.fold)
		}
	}
	if r.patient != "" {
		// Manifests in one folder, such as train.csv and test.csv, speak of the same people.
		e.patient = absolute(root) + "\x00" + plainNumber(strings.Join(words(r.patient), " "))
	}
	if r.mask != "" {
		mask, maskPath, err := files.study(root, r.mask)
		if err != nil {
			return entry{}, err
		} else if maskPath == path {
			return entry{}, fmt.Errorf("%s is both the image and its mask", r.mask)
		}
		e.mask = mask.image
	}
	if strings.EqualFold(r.plane, "all") {
		e.planes = []scan.Plane{scan.Axial, scan.Coronal, scan.Sagittal}
	} else if e.volume && r.plane != "" {
		plane, err := scan.ParsePlane(r.plane)
		if err != nil {
			return entry{}, fmt.Errorf("%w, or all", err)
		}
		e.planes = []scan.Plane{plane}
	}
	return e, nil
}

// plainNumber undoes what a spreadsheet's formats do to a whole number: 7.0, 7,00 and 007 are 7.
func plainNumber(cell string) string {
	whole := cell
	if i := strings.IndexAny(cell, ".,"); i > 0 && len(cell)-i <= 3 && strings.Trim(cell[i+1:], "0") == "" {
		whole = cell[:i]
	}
	if n, err := strconv.ParseUint(whole, 10, 64); err == nil {
		return strconv.FormatUint(n, 10)
	}
	return cell
}

// relative names a path inside root with forward slashes.
func relative(root, path string) string {
	if inside, err := filepath.Rel(absolute(root), absolute(path)); err == nil {
		path = inside
	}
	return filepath.ToSlash(path)
}

// A finder finds files by paths written on a system that ignores letter case.
type finder struct {
	mu      sync.Mutex
	folders map[string]map[string][]string // the names in each folder, by their folded form
}

func (f *finder) find(root, name string) (string, error) {
	path := filepath.FromSlash(name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(root, path)
	}
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		return path, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	at := root
	for part := range strings.SplitSeq(name, "/") {
		matches := f.namesIn(at)[fold(part)]
		switch {
		case part == "" || part == "." || part == ".." || slices.Contains(matches, part):
		case len(matches) == 1:
			part = matches[0]
		case len(matches) > 1:
			return "", fmt.Errorf("%s could be any of %q in %s; write it as it is on disk", part, matches, at)
		default:
			return "", fmt.Errorf("there is no file %s; paths are relative to the manifest's folder, %s", name, root)
		}
		at = filepath.Join(at, part)
	}
	return at, nil
}

func (f *finder) namesIn(dir string) map[string][]string {
	if f.folders[dir] == nil {
		if f.folders == nil {
			f.folders = map[string]map[string][]string{}
		}
		f.folders[dir] = map[string][]string{}
		entries, _ := os.ReadDir(dir) // a folder that cannot be listed has no match
		for _, e := range entries {
			f.folders[dir][fold(e.Name())] = append(f.folders[dir][fold(e.Name())], e.Name())
		}
	}
	return f.folders[dir]
}

// study reads the headers of the one study in a file or folder.
func (f *finder) study(root, name string) (entry, string, error) {
	path, err := f.find(root, name)
	if err != nil {
		return entry{}, "", err
	}
	entries, _, err := entriesIn(slices.Collect(scan.Unzip(scan.List(path))))
	if err != nil || len(entries) != 1 {
		return entry{}, "", cmp.Or(err, fmt.Errorf("%s holds %s; a row names one picture, volume or DICOM series", path, plural(len(entries), "scan")))
	}
	return entries[0], path, nil
}
