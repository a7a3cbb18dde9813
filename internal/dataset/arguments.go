package dataset

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An argument is where one source lies.
type argument struct {
	root     string   // the folder that names are relative to
	manifest string   // a CSV file, or empty
	paths    []string // otherwise, the folder or the files to read
	label    string   // of everything in them, if given
}

// parseArguments makes one source of the loose files of a folder, as a shell's wildcard lists them.
func parseArguments(paths []string) ([]argument, error) {
	var arguments []argument
	loose := map[[2]string]int{}
	given := map[string]bool{}
	for _, path := range paths {
		var a argument
		info, err := os.Stat(path)
		if label, rest, ok := strings.Cut(path, "="); err != nil && ok && strings.TrimSpace(label) != "" && filepath.Base(label) == label {
			a.label, path = label, rest
			info, err = os.Stat(path)
		}
		if failed, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fmt.Errorf("%s: %w; DATA is a folder of class folders, a CSV manifest or Figshare's .mat files", path, failed.Err)
		}
		path = filepath.Clean(path)
		if given[absolute(path)] {
			return nil, fmt.Errorf("%s is given twice; name each DATA once", path)
		}
		given[absolute(path)] = true
		a.root = filepath.Dir(path)
		switch extension := strings.ToLower(filepath.Ext(path)); {
		case info.IsDir():
			a.root, a.paths = path, []string{path}
			if a.label == "" {
				a.manifest = manifestIn(path)
			}
		case slices.Contains([]string{".xlsx", ".xls", ".ods", ".numbers"}, extension):
			return nil, fmt.Errorf(`%s is a workbook; save its sheet as "CSV UTF-8" and name that file`, path)
		case IsManifest(path):
			if a.manifest = path; a.label != "" {
				return nil, fmt.Errorf("%s has labels of its own; leave out %q", path, a.label+"=")
			}
		default:
			if i, ok := loose[[2]string{a.root, a.label}]; ok {
				arguments[i].paths = append(arguments[i].paths, path)
				continue
			}
			loose[[2]string{a.root, a.label}], a.paths = len(arguments), []string{path}
		}
		arguments = append(arguments, a)
	}
	return arguments, nil
}

// IsManifest reports whether a path names a manifest, or a folder that holds labels.csv.
func IsManifest(path string) bool {
	return slices.Contains([]string{".csv", ".tsv", ".txt"}, strings.ToLower(filepath.Ext(path))) || manifestIn(path) != ""
}

// manifestIn gives the path of a folder's labels.csv, in any letter case, or "".
func manifestIn(dir string) string {
	if path, err := new(finder).find(dir, manifestName); err == nil {
		return path
	}
	return ""
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// name is what reports call the source: its folder, and the one above where that says more.
func (a argument) name() string {
	root := absolute(a.root)
	name := filepath.Base(root)
	if _, known := knownClass(name); known || isPartName(name) {
		name = filepath.Base(filepath.Dir(root)) + "/" + name
	}
	switch {
	case a.manifest != "" && !strings.EqualFold(filepath.Base(a.manifest), manifestName):
		return name + "/" + filepath.Base(a.manifest)
	case a.manifest == "" && len(a.paths) == 1 && a.paths[0] != a.root:
		return filepath.Base(a.paths[0])
	}
	return name
}
