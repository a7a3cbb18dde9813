package dataset

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"sulcus/internal/scan"
)

// An origin is the files of one study. A scan.Study holds on to its voxels, so a set keeps origins and opens them anew.
type origin struct {
	files []scan.File
	nth   int // among the studies in those files
}

func (o *origin) open() (*scan.Study, error) {
	skip := o.nth
	for found := range scan.Walk(slices.Values(o.files)) {
		if found.Err != nil {
			return nil, found.Err
		}
		if found.Study != nil {
			if skip--; skip < 0 {
				return found.Study, nil
			}
		}
	}
	return nil, fmt.Errorf("%s: the scan has gone since the data was listed; run the command again", o.files[0].Name)
}

// An entry is one study, and what its source says of it.
type entry struct {
	name, class, fold string
	note              string // what its reader left out or assumed
	patient           string // scoped, so that equal IDs of unrelated sources differ
	image, mask       *origin
	planes            []scan.Plane // to cut a volume in; its own if empty
	volume            bool
	ownMask, figshare bool
}

// ErrUnsuited marks a scan that can be read but that no model takes, such as CT.
var ErrUnsuited = errors.New("must be taken out of the data")

// repeatScan matches Figshare's IDs with a final letter, which mark further scans of one person.
var repeatScan = regexp.MustCompile(`^(MR\d+)[A-Z]$`)

// entriesIn reads the headers of some files. It also returns the files that are no scans.
func entriesIn(files []scan.File) (entries []entry, passed []scan.Found, err error) {
	byName := make(map[string]scan.File, len(files))
	for _, file := range files {
		byName[file.Name] = file
	}
	opened := map[string]int{}
	for found := range scan.Walk(slices.Values(files)) {
		study := found.Study
		switch {
		case found.Err != nil:
			return nil, nil, found.Err
		case study == nil:
			passed = append(passed, found)
			continue
		case study.Unsupported != "":
			return nil, nil, fmt.Errorf("%s %w: %s", study.Name, ErrUnsuited, study.Unsupported)
		}
		e := entry{image: &origin{}, volume: study.Volume}
		for _, name := range fileNames(study) {
			if file, ok := byName[name]; ok {
				e.image.files = append(e.image.files, file)
			}
		}
		if len(e.image.files) == 0 {
			return nil, nil, fmt.Errorf("%s: cannot tell which files hold this scan; put it in a folder of its own", study.Name)
		}
		e.name, e.note = e.image.files[0].Name, study.Note
		e.image.nth = opened[e.name]
		if opened[e.name]++; e.image.nth > 0 {
			e.name += fmt.Sprintf(" (%d)", e.image.nth+1)
		}
		if study.Patient != "" {
			e.patient = "dicom\x00" + study.Patient
		}
		if own := study.Figshare; own != nil {
			e.figshare, e.class, e.ownMask = true, own.Label, own.Mask != nil
			if own.PID != "" {
				e.patient = "figshare\x00" + repeatScan.ReplaceAllString(own.PID, "$1")
			}
		}
		entries = append(entries, e)
	}
	return entries, passed, nil
}

// fileNames lists, in order, the names that a study's slices are read from in any plane.
func fileNames(study *scan.Study) []string {
	var names []string
	for _, plane := range append([]scan.Plane{study.Plane()}, study.Planes()...) {
		if cut, err := study.Reslice(plane); err == nil {
			for i := range cut.Len() {
				names = append(names, cut.File(i))
			}
		}
	}
	slices.SortFunc(names, scan.CompareNames)
	return slices.Compact(names)
}
