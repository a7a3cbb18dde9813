// Package phantom draws seeded, plainly synthetic head slices with patients and tumour masks, so that tests and
// demonstrations need no download. It knows nothing of models, and claims nothing about real anatomy.
package phantom

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"sulcus/internal/atomicfile"
)

// Kind chooses a set of classes.
type Kind string

// The kinds.
const (
	FourClasses Kind = "four"
	FiveClasses Kind = "five"
	Grades      Kind = "grades"
)

// Classes lists the kind's labels, or nothing for an unknown kind.
func (k Kind) Classes() []string {
	switch k {
	case FourClasses:
		return []string{"glioma", "meningioma", "pituitary", "no_tumor"}
	case FiveClasses:
		return []string{"glioma", "meningioma", "metastasis", "pituitary", "no_tumor"}
	case Grades:
		return []string{"grade_ii", "grade_iii", "grade_iv"}
	}
	return nil
}

// Options describes a data set.
type Options struct {
	Kind     Kind
	Patients int // of each class
	Slices   int // of each patient
	Size     int // of a slice's side, in pixels
	Seed     uint64
}

// Default is 480 slices of 128 pixels: 30 patients in each of four classes.
func Default() Options {
	return Options{Kind: FourClasses, Patients: 30, Slices: 4, Size: 128, Seed: 1}
}

// Check reports options that are out of range.
func (o Options) Check() error {
	switch {
	case o.Kind.Classes() == nil:
		return fmt.Errorf("unknown kind %q: use %s, %s or %s", o.Kind, FourClasses, FiveClasses, Grades)
	case o.Patients < 1 || o.Patients > 10000:
		return fmt.Errorf("%d patients of each class: use 1 to 10000", o.Patients)
	case o.Slices < 1 || o.Slices > 100:
		return fmt.Errorf("%d slices of each patient: use 1 to 100", o.Slices)
	case o.Size < 32 || o.Size > 1024:
		return fmt.Errorf("slices of %d pixels: use 32 to 1024", o.Size)
	}
	return nil
}

// Write fills dir with images, masks and labels.csv. The folder must be new, empty, or hold this very set,
// so the same call may be repeated and nothing else is ever overwritten.
func Write(dir string, o Options) error {
	if err := o.Check(); err != nil {
		return err
	}
	if err := claim(dir, o); err != nil {
		return err
	}
	var manifest strings.Builder
	manifest.WriteString("image,label,patient,mask\n")
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0))
	classes := o.Kind.Classes()
	for n := range o.Patients * len(classes) {
		class, id := classes[n%len(classes)], fmt.Sprintf("phantom%03d", n+1)
		patient := NewPatient(class, o.Seed<<20^uint64(n))
		for slice := range o.Slices {
			imageName, maskName := fmt.Sprintf("images/%s_%d.png", id, slice+1), ""
			if len(patient.lesions) > 0 {
				maskName = fmt.Sprintf("masks/%s_%d.png", id, slice+1)
			}
			fmt.Fprintf(&manifest, "%s,%s,%s,%s\n", imageName, class, id, maskName)
			work.Go(func() error {
				picture, mask := patient.Slice(float64(2*slice+1)/float64(o.Slices)-1, o.Size)
				if err := writePNG(filepath.Join(dir, imageName), picture); err != nil || maskName == "" {
					return err
				}
				return writePNG(filepath.Join(dir, maskName), mask)
			})
		}
	}
	if err := work.Wait(); err != nil {
		return err
	}
	// The manifest comes last, so a set that has one is whole.
	return atomicfile.Write(filepath.Join(dir, "labels.csv"), []byte(manifest.String()))
}

// claim marks dir as holding the set that o describes.
func claim(dir string, o Options) error {
	notice := fmt.Sprintf("Synthetic phantoms, not scans of people, written by:\ntrainer phantom --kind %s --patients %d --slices %d --size %d --seed %d\n",
		o.Kind, o.Patients, o.Slices, o.Size, o.Seed)
	path := filepath.Join(dir, "README.txt")
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if existing, _ := os.ReadFile(path); len(entries) > 0 && string(existing) != notice {
		return fmt.Errorf("%s holds other files, or phantoms made with other settings; choose a new or empty folder", dir)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return errors.Join(atomicfile.Write(path, []byte(notice)),
		os.MkdirAll(filepath.Join(dir, "images"), 0o755), os.MkdirAll(filepath.Join(dir, "masks"), 0o755))
}

// An encoderPool keeps PNG encoders, since making one takes longer than drawing a small slice.
type encoderPool struct{ spare sync.Pool }

var encoders encoderPool

func (p *encoderPool) Get() *png.EncoderBuffer {
	buffer, _ := p.spare.Get().(*png.EncoderBuffer)
	return buffer
}

func (p *encoderPool) Put(buffer *png.EncoderBuffer) { p.spare.Put(buffer) }

func writePNG(path string, picture image.Image) error {
	var data bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestSpeed, BufferPool: &encoders}
	if err := encoder.Encode(&data, picture); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return os.WriteFile(path, data.Bytes(), 0o644)
}
