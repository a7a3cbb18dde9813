// Package scan turns bytes into upright grey slices: pictures, DICOM, NIfTI and MAT files, loose, in folders or
// in zips. It is the only reader of scans, so training, the command and the page see the same numbers.
//
// It must not know of models, classes or verdicts: windowing and resizing belong to the model's preprocessor.
package scan

import (
	"fmt"
	"strings"
)

// A Slice is one grey picture with square pixels, radiologically upright where the file gives its orientation.
type Slice struct {
	Width, Height int
	// Pix is row-major from the top left and belongs to the caller. Values are finite, in the file's own units
	// after any rescaling, and bright is high.
	Pix []float32
	// Colour says how colourful the source was, as its chroma against its luma: 0 for grey, 1 for pure hues.
	Colour float32
	// Plane is UnknownPlane, and Edges empty, when the file does not say.
	Plane Plane
	Edges Edges
	// Spacing is the side of a pixel in millimetres, or 0 when the file does not say.
	Spacing float64
}

// Recycle gives up the slice's pixels for a later slice to use. It is never required.
func (s *Slice) Recycle() {
	pixelPool.Put(s.Pix)
	s.Pix = nil
}

// Edges names the side of the patient at each edge of a slice: R, L, A, P, S or I.
type Edges struct {
	Left   string `json:"left"`
	Right  string `json:"right"`
	Top    string `json:"top"`
	Bottom string `json:"bottom"`
}

// A Plane is the anatomical plane in which a slice is cut.
type Plane uint8

// Axial slices are numbered from foot to head, coronal from back to front and sagittal from right to left.
const (
	UnknownPlane Plane = iota
	Axial
	Coronal
	Sagittal
)

// String returns the plane's name in lower case, or "" for UnknownPlane.
func (p Plane) String() string {
	return [...]string{"", "axial", "coronal", "sagittal"}[p]
}

// MarshalText writes the plane as its name.
func (p Plane) MarshalText() ([]byte, error) {
	return []byte(p.String()), nil
}

// ParsePlane is the inverse of [Plane.String].
func ParsePlane(name string) (Plane, error) {
	for plane := UnknownPlane; plane <= Sagittal; plane++ {
		if strings.EqualFold(name, plane.String()) {
			return plane, nil
		}
	}
	return UnknownPlane, fmt.Errorf("unknown plane %q: choose axial, coronal or sagittal", name)
}
