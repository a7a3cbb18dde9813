// Package runfolder gives a long run a folder of its own. The same run may come back to it;
// another run, or a second process, may not.
package runfolder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"sulcus/internal/atomicfile"
)

// LockFile is held while a process works in a folder.
const LockFile = ".lock"

// Hold keeps other processes out of a folder until release is called.
func Hold(dir string) (release func() error, err error) {
	lock := flock.New(filepath.Join(dir, LockFile))
	if held, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	} else if !held {
		return nil, fmt.Errorf("another process is working in %s; wait for it, or choose another folder", dir)
	}
	return lock.Unlock, nil
}

// Lock makes dir if need be, and holds it until release is called. A folder that holds
// anything but hidden files must hold the marker, a file that shows it to be this kind of run's.
func Lock(dir, marker string) (release func() error, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	visible := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return !strings.HasPrefix(e.Name(), ".") })
	if visible >= 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == marker }) {
		return nil, fmt.Errorf("%s already holds other files, such as %s; choose a new or empty folder", dir, entries[visible].Name())
	}
	if release, err = Hold(dir); err != nil {
		return nil, err
	}
	// No one else can be writing, so these are what a killed process left.
	for _, e := range entries {
		if litter, _ := filepath.Match(".*.*.tmp", e.Name()); litter {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
	return release, nil
}

// Changes describes how settings differ from what they were, or is empty. A setting that
// did not exist then is no change, so a later release can add some.
func Changes(was, now map[string]string) string {
	var changes []string
	for _, key := range slices.Sorted(maps.Keys(was)) {
		switch {
		case now[key] == was[key]:
		case key == DataKey:
			changes = append(changes, "the data has changed")
		default:
			changes = append(changes, fmt.Sprintf("%s was %q and is now %q", key, was[key], now[key]))
		}
	}
	return strings.Join(changes, ", ")
}

// DataKey is the setting that holds a digest of the data.
const DataKey = "data"

const format = 1

type record struct {
	Format   int               `json:"format"`
	Settings map[string]string `json:"settings"`
}

// Claim locks dir for a run with the given settings, which it keeps in the marker file.
func Claim(dir, marker string, settings map[string]string) (release func() error, err error) {
	if release, err = Lock(dir, marker); err != nil {
		return nil, err
	}
	if err := mark(filepath.Join(dir, marker), settings); err != nil {
		return nil, errors.Join(err, release())
	}
	return release, nil
}

func mark(path string, settings map[string]string) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if data, err = json.MarshalIndent(record{format, settings}, "", "  "); err != nil {
			return err
		}
		return atomicfile.Write(path, append(data, '\n'))
	}
	var was record
	if err == nil {
		err = json.Unmarshal(data, &was)
	}
	switch {
	case err != nil:
		return fmt.Errorf("reading %s: %w", path, err)
	case was.Format > format:
		return fmt.Errorf("%s has format %d, and this release reads up to %d; upgrade Sulcus", path, was.Format, format)
	case len(was.Settings) == 0:
		return fmt.Errorf("%s is not the record of a run; choose a new or empty folder", path)
	}
	if changes := Changes(was.Settings, settings); changes != "" {
		return fmt.Errorf("%s holds another run: %s; choose a new folder, or give the same data and settings to carry on", filepath.Dir(path), changes)
	}
	return nil
}
