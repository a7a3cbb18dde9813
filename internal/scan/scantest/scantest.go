// Package scantest writes scans for tests, in every way that package scan reads them. It shares no code with the
// readers, and must not import them.
package scantest

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"image"
	"image/color"
	"os"
	"path/filepath"
	"testing"

	"github.com/samber/lo"
)

// A File is a name, which may hold slashes, and its bytes.
type File struct {
	Name string
	Data []byte
}

// Write puts files in a new temporary folder, and returns the folder.
func Write(t testing.TB, files ...File) string {
	t.Helper()
	folder := t.TempDir()
	for _, file := range files {
		path := filepath.Join(folder, filepath.FromSlash(file.Name))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, file.Data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

// Zip returns a zip of the files, deflated.
func Zip(files ...File) []byte { return ZipWith(zip.Deflate, files...) }

// ZipWith is [Zip] with a chosen method.
func ZipWith(method uint16, files ...File) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, file := range files {
		lo.Must(lo.Must(archive.CreateHeader(&zip.FileHeader{Name: file.Name, Method: method})).Write(file.Data))
	}
	lo.Must0(archive.Close())
	return out.Bytes()
}

// Gzip compresses data.
func Gzip(data []byte) []byte {
	var out bytes.Buffer
	packer := gzip.NewWriter(&out)
	lo.Must(packer.Write(data))
	lo.Must0(packer.Close())
	return out.Bytes()
}

// Head draws an oval with a bright spot off both its axes, so that no turn or mirror leaves it the same.
// Its values run from 0 to 255.
func Head(width, height int) *image.Gray {
	picture := image.NewGray(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			u, v := 200*x/width-100, 200*y/height-100
			if spot := (u+35)*(u+35) + (v+25)*(v+25); spot < 300 {
				picture.SetGray(x, y, color.Gray{255})
			} else if u*u+v*v < 8000 {
				picture.SetGray(x, y, color.Gray{uint8(100 + u/3 + v/5)})
			}
		}
	}
	return picture
}

// A Volume is a stack of upright axial slices: its axes run to the patient's left, back and head.
type Volume struct {
	Size    [3]int
	Spacing [3]float64 // in millimetres
	At      func(x, y, z int) float64
}

// Stack makes a volume of slices of one size, from foot to head, with pixels of 1 mm.
func Stack(gap float64, slices ...*image.Gray) Volume {
	size := slices[0].Bounds().Size()
	return Volume{[3]int{size.X, size.Y, len(slices)}, [3]float64{1, 1, gap}, func(x, y, z int) float64 {
		return float64(slices[z].GrayAt(x, y).Y)
	}}
}

// Mapped returns the volume with each value multiplied by slope, plus intercept.
func (v Volume) Mapped(slope, intercept float64) Volume {
	at := v.At
	v.At = func(x, y, z int) float64 { return slope*at(x, y, z) + intercept }
	return v
}

// A layout is a volume as it lies in a file.
type layout struct {
	size    [3]int
	spacing [3]float64
	// directions are those of the stored axes, and origin is the first voxel's place, in the volume's own space.
	directions [3][3]float64
	origin     [3]float64
	values     []float64
}

// stored lays a volume out along axes that run to the three named sides, such as RAS.
func (v Volume) stored(orientation string) (l layout) {
	var axes, first, step [3]int
	for i, letter := range orientation {
		at := bytes.IndexRune([]byte("LRPASI"), letter)
		axes[i], step[i] = at/2, 1-2*(at%2)
		l.size[i], l.spacing[i], l.directions[i][axes[i]] = v.Size[axes[i]], v.Spacing[axes[i]], float64(step[i])
		if step[i] < 0 {
			first[i] = l.size[i] - 1
			l.origin[axes[i]] = float64(first[i]) * l.spacing[i]
		}
	}
	for n := range l.size[0] * l.size[1] * l.size[2] {
		var at [3]int
		for i, index := range [3]int{n % l.size[0], n / l.size[0] % l.size[1], n / l.size[0] / l.size[1]} {
			at[axes[i]] = first[i] + step[i]*index
		}
		l.values = append(l.values, v.At(at[0], at[1], at[2]))
	}
	return l
}

// Orientations lists the 48 ways in which a volume's axes can lie.
func Orientations() (all []string) {
	const sides = "LRPASI"
	for n := range 6 * 6 * 6 {
		if a, b, c := n%6, n/6%6, n/36; a/2 != b/2 && b/2 != c/2 && a/2 != c/2 {
			all = append(all, string([]byte{sides[a], sides[b], sides[c]}))
		}
	}
	return all
}
