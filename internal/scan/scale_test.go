package scan

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/samber/lo"
	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"

	"sulcus/internal/matfile/mattest"
	"sulcus/internal/scan/scantest"
)

// noisyHead compresses about as badly as a scan.
func noisyHead(side int) *image.Gray {
	head, random := scantest.Head(side, side), rand.New(rand.NewPCG(1, 1))
	for i, level := range head.Pix {
		if level > 0 && level < 255 {
			head.Pix[i] += uint8(random.Uint32N(16))
		}
	}
	return head
}

// timeReading reads every slice of some files from disk, in a plane or else in their own.
func timeReading(b *testing.B, plane Plane, files ...scantest.File) {
	folder, pixels := scantest.Write(b, files...), 0
	b.ReportAllocs()
	for b.Loop() {
		for found := range Walk(List(folder)) {
			study := lo.Must(found.Study, found.Err)
			if plane != UnknownPlane {
				study = lo.Must(study.Reslice(plane))
			}
			for i := range study.Len() {
				slice := lo.Must(study.Slice(i))
				pixels += len(slice.Pix)
				slice.Recycle()
			}
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(pixels), "ns/pixel")
}

func BenchmarkScalePicture(b *testing.B) {
	written := func(encode func(*bytes.Buffer, *image.Gray) error) func(*image.Gray) []byte {
		return func(picture *image.Gray) []byte {
			var out bytes.Buffer
			lo.Must0(encode(&out, picture))
			return out.Bytes()
		}
	}
	inDICOM := func(syntax string) func(*image.Gray) []byte {
		return func(p *image.Gray) []byte { return scantest.DICOM{Syntax: syntax}.Bytes(scantest.Stack(1, p)) }
	}
	for _, format := range []struct {
		name   string
		encode func(*image.Gray) []byte
	}{
		{"JPEG", written(func(out *bytes.Buffer, p *image.Gray) error { return jpeg.Encode(out, p, nil) })},
		{"PNG", func(p *image.Gray) []byte { return scantest.PNG(p) }},
		{"TIFF", written(func(out *bytes.Buffer, p *image.Gray) error { return tiff.Encode(out, p, nil) })},
		{"BMP", written(func(out *bytes.Buffer, p *image.Gray) error { return bmp.Encode(out, p) })},
		{"MAT", func(p *image.Gray) []byte { return scantest.Figshare(mattest.V73, p, 1, "1") }},
		{"DICOM", inDICOM(scantest.Explicit)},
		{"DICOM-JPEG", inDICOM(scantest.JPEGLossless)},
	} {
		for _, side := range []int{512, 5000} {
			b.Run(fmt.Sprint(format.name, "/", side), func(b *testing.B) {
				timeReading(b, UnknownPlane, scantest.File{Name: "picture", Data: format.encode(noisyHead(side))})
			})
		}
	}
}

func BenchmarkScaleVolume(b *testing.B) {
	one := func(data []byte) []scantest.File { return []scantest.File{{Name: "volume", Data: data}} }
	for _, format := range []struct {
		name   string
		plane  Plane
		encode func(scantest.Volume) []scantest.File
	}{
		{"DICOM", UnknownPlane, scantest.DICOM{}.Files},
		{"DICOM-across", Sagittal, scantest.DICOM{}.Files},
		{"DICOM-zip", UnknownPlane, func(v scantest.Volume) []scantest.File { return one(scantest.Zip(scantest.DICOM{}.Files(v)...)) }},
		{"DICOM-enhanced", UnknownPlane, func(v scantest.Volume) []scantest.File { return one(scantest.DICOM{}.Enhanced(v)) }},
		{"NIfTI-gzip", UnknownPlane, func(v scantest.Volume) []scantest.File { return one(scantest.Gzip(scantest.NIfTI{}.Bytes(v))) }},
	} {
		for _, count := range []int{150, 1500} {
			b.Run(fmt.Sprint(format.name, "/", count), func(b *testing.B) {
				timeReading(b, format.plane, format.encode(scantest.Stack(1, slices.Repeat([]*image.Gray{noisyHead(128)}, count)...))...)
			})
		}
	}
}
