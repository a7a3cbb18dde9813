package bundle

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/image/draw"

	"sulcus/assets/samples"
	"sulcus/internal/classify"
	"sulcus/internal/dataset"
	"sulcus/internal/scan"
)

// A Sample is a scan that a visitor can open with one click.
type Sample struct {
	Title, Caption string
	Model          string // the name of the model that it is meant for, if not the first
	Files          Files
	Thumbnail      []byte // a PNG file
}

// MaxSamples is as many as the first screen has room for.
const MaxSamples = 12

// PhantomModel is the name of the shipped model that goes with PhantomSamples.
const PhantomModel = "phantom"

// PhantomSamples are the shipped samples.
func PhantomSamples() ([]Sample, error) {
	var list []Sample
	for _, shipped := range samples.List {
		data, err := samples.Files.ReadFile(shipped.File)
		if err != nil {
			return nil, err
		}
		study, err := scan.Decode(shipped.File, data)
		if err != nil {
			return nil, err
		}
		sample := Sample{
			Title: shipped.Title, Model: PhantomModel, Files: Files{shipped.File: data},
			Caption: "The samples are drawn by computer, and read by a small model that knows only such drawings.",
		}
		if sample.Thumbnail, err = thumbnail(study); err != nil {
			return nil, err
		}
		list = append(list, sample)
	}
	return list, nil
}

// ReadSamples makes a sample of each scan in a folder, and says how many there are. Of more than MaxSamples it takes
// an even spread. In a folder with a labels.csv, it takes only the scans that are listed, and titles them by their labels.
func ReadSamples(dir string) (list []Sample, total int, err error) {
	labels, err := readLabels(dir)
	if err != nil {
		return nil, 0, err
	}
	files, studies := map[string]scan.File{}, []*scan.Study{}
	for found := range scan.Walk(func(yield func(scan.File) bool) {
		for file := range scan.Unzip(scan.List(dir)) {
			files[file.Name] = file
			if !yield(file) {
				return
			}
		}
	}) {
		if found.Err != nil {
			return nil, 0, found.Err
		}
		if found.Study != nil && (len(labels) == 0 || labels[found.Name] != "") {
			studies = append(studies, found.Study)
		}
	}
	if len(studies) == 0 {
		return nil, 0, fmt.Errorf("%s holds no scans to offer as samples", dir)
	}
	slices.SortStableFunc(studies, func(a, b *scan.Study) int { return strings.Compare(labels[a.Name], labels[b.Name]) })
	count := min(len(studies), MaxSamples)
	for i := range count {
		study := studies[i*len(studies)/count]
		sample, err := newSample(dir, study, files)
		if err != nil {
			return nil, 0, err
		}
		if label := labels[study.Name]; label != "" {
			sample.Title, sample.Caption = strings.ReplaceAll(label, "_", " "), "Each sample bears the label that its data set gives it."
		}
		list = append(list, sample)
	}
	return list, len(studies), nil
}

// readLabels gives the label of each file that a folder's labels.csv lists, by its path.
func readLabels(dir string) (map[string]string, error) {
	if _, err := os.Stat(filepath.Join(dir, "labels.csv")); err != nil {
		return nil, nil
	}
	set, err := dataset.Open(dir)
	if err != nil {
		return nil, err
	}
	labels := map[string]string{}
	for _, item := range set.Items {
		labels[filepath.Join(dir, item.Name)] = set.Classes[item.Label]
	}
	return labels, nil
}

func newSample(dir string, study *scan.Study, files map[string]scan.File) (sample Sample, err error) {
	// Names are relative, as the folders above would tell visitors of the publisher's machine.
	relative := func(name string) string {
		if inside, err := filepath.Rel(dir, name); err == nil && inside != "." {
			return filepath.ToSlash(inside)
		}
		return filepath.Base(name)
	}
	title := strings.TrimSuffix(relative(study.Name), ".gz")
	sample = Sample{Title: strings.TrimSuffix(title, filepath.Ext(title)), Files: Files{}}
	for _, name := range fileNames(study) {
		if file, found := files[name]; found {
			if sample.Files[relative(name)], err = file.ReadAll(); err != nil {
				return sample, err
			}
		}
	}
	sample.Thumbnail, err = thumbnail(study)
	return sample, err
}

// fileNames includes all of a study's files. A series names them only in the plane in which it was taken.
func fileNames(study *scan.Study) (names []string) {
	for _, plane := range append(study.Planes(), study.Plane()) {
		if cut, err := study.Reslice(plane); err == nil {
			for i := range cut.Len() {
				names = append(names, cut.File(i))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

const thumbnailSide = 160

func thumbnail(study *scan.Study) ([]byte, error) {
	defer study.Release()
	slice, err := study.Slice(study.Len() / 2)
	if err != nil {
		return nil, err
	}
	whole, side := classify.Overlay(slice, nil, 0), max(slice.Width, slice.Height)
	small := image.NewGray(image.Rect(0, 0, max(1, slice.Width*thumbnailSide/side), max(1, slice.Height*thumbnailSide/side)))
	draw.BiLinear.Scale(small, small.Rect, whole, whole.Rect, draw.Src, nil)
	var file bytes.Buffer
	err = png.Encode(&file, small)
	return file.Bytes(), err
}
