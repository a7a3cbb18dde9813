package scantest

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"slices"

	"github.com/samber/lo"
	"github.com/suyashkumar/dicom/pkg/tag"
	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"

	"sulcus/internal/matfile/mattest"
)

// A Variant is one way of saving a slice.
type Variant struct {
	File
	// Lossy is true if its values may be a few levels in 255 off a rising straight line through the original's.
	Lossy bool
}

// Variants saves an upright axial slice in each of the ways that have misled other readers. The first is a plain PNG.
func Variants(slice *image.Gray) []Variant {
	v := Stack(5, slice)
	// The alpha channel hides white where the slice is black.
	transparent := recoloured(image.NewNRGBA(slice.Rect), slice, func(y uint8) color.Color {
		if y == 0 {
			return color.NRGBA{255, 255, 255, 0}
		}
		return color.NRGBA{y, y, y, 255}
	})
	dim := recoloured(image.NewGray16(slice.Rect), slice, func(y uint8) color.Color { return color.Gray16{uint16(y) * 12} })
	rgb := recoloured(image.NewRGBA(slice.Rect), slice, func(y uint8) color.Color { return color.Gray{y} })
	var reversed color.Palette
	for y := range 256 {
		reversed = append(reversed, color.Gray{uint8(255 - y)})
	}
	indexed := recoloured(image.NewPaletted(slice.Rect, reversed), slice, func(y uint8) color.Color { return color.Gray{y} })
	var asTIFF, asBMP bytes.Buffer
	lo.Must0(tiff.Encode(&asTIFF, dim, &tiff.Options{Compression: tiff.Deflate}))
	lo.Must0(bmp.Encode(&asBMP, rgb))
	exact := []File{
		{"plain.png", PNG(slice)},
		{"sixteen-bit.png", PNG(dim)},
		{"alpha.png", PNG(transparent)},
		{"gamma.png", WithChunk(PNG(rgb), "gAMA", []byte{0, 0, 0x4e, 0x20})},
		{"palette.png", PNG(indexed)},
		{"png-named.jpg", PNG(slice)},
		{"sixteen-bit.tif", asTIFF.Bytes()},
		{"colour.bmp", asBMP.Bytes()},
		{"no-extension", DICOM{Series: 1}.Bytes(v)},
		{"no-preamble", DICOM{Series: 2, Syntax: Implicit, Bare: true}.Bytes(v)},
		{"monochrome1.dcm", DICOM{Series: 3, Set: Elements{tag.PhotometricInterpretation: "MONOCHROME1", tag.BitsStored: 12, tag.HighBit: 11}}.Bytes(v.Mapped(-16, 4095))},
		{"negative-slope.dcm", DICOM{Series: 4, Slope: -0.25, Intercept: 100, Signed: true}.Bytes(v)},
		{"lossless-jpeg.dcm", DICOM{Series: 5, Syntax: JPEGLossless}.Bytes(v.Mapped(11, 0))},
		{"rle.dcm", DICOM{Series: 6, Syntax: RLE, Signed: true}.Bytes(v.Mapped(8, -1000))},
		{"big-endian.dcm", DICOM{Series: 7, Syntax: BigEndian}.Bytes(v.Mapped(3, 0))},
		{"deflated.dcm", DICOM{Series: 8, Syntax: Deflated}.Bytes(v)},
		{"turned.dcm", DICOM{Series: 9, Orientation: "ARS"}.Bytes(v)},
		{"las.nii", NIfTI{Orientation: "LAS"}.Bytes(v)},
		{"ras.nii.gz", Gzip(NIfTI{Version: 2, Type: "float32", BigEndian: true}.Bytes(v))},
		{"psr.nii", NIfTI{Orientation: "PSR", QForm: true}.Bytes(v)},
		{"scaled-bytes.nii.gz", Gzip(NIfTI{Type: "uint8", Slope: 12.5}.Bytes(v.Mapped(12.5, 0)))},
		{"v73.mat", Figshare(mattest.V73, slice, 2, "100360")},
		{"v5.mat", Figshare(mattest.V5, slice, 2, "100360")},
	}
	var all []Variant
	for _, file := range exact {
		all = append(all, Variant{File: file})
	}
	return append(all, Variant{File{"plain.jpg", JPEG(rgb, 0)}, true}, Variant{File{"phone.jpg", JPEG(Turned(slice, 6), 6)}, true})
}

func recoloured(to draw.Image, from *image.Gray, colour func(uint8) color.Color) image.Image {
	for y := range from.Rect.Dy() {
		for x := range from.Rect.Dx() {
			to.Set(x, y, colour(from.GrayAt(x, y).Y))
		}
	}
	return to
}

// PNG encodes a picture.
func PNG(picture image.Image) []byte {
	var out bytes.Buffer
	lo.Must0(png.Encode(&out, picture))
	return out.Bytes()
}

// WithChunk adds a chunk to a PNG file, after its header.
func WithChunk(file []byte, kind string, content []byte) []byte {
	const headerEnd = 33
	chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), kind+string(content)...)
	return slices.Concat(file[:headerEnd], binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:])), file[headerEnd:])
}

// Exif returns EXIF data that holds only an orientation.
func Exif(orientation int) []byte {
	return append([]byte("MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00"), byte(orientation), 0, 0, 0, 0, 0, 0)
}

// JPEG encodes a picture at the best quality, with an EXIF orientation unless that is 0.
func JPEG(picture image.Image, orientation int) []byte {
	var out bytes.Buffer
	lo.Must0(jpeg.Encode(&out, picture, &jpeg.Options{Quality: 100}))
	if orientation == 0 {
		return out.Bytes()
	}
	exif := append([]byte("Exif\x00\x00"), Exif(orientation)...)
	return slices.Concat(out.Bytes()[:2], []byte{0xff, 0xe1, 0, byte(2 + len(exif))}, exif, out.Bytes()[2:])
}

// Turned returns what a camera stores of an upright picture under an EXIF orientation.
func Turned(upright *image.Gray, orientation int) *image.Gray {
	// The sides to which the stored rows and columns run, with the picture taken as an axial slice.
	l := Stack(1, upright).stored([]string{"LPS", "RPS", "RAS", "LAS", "PLS", "PRS", "ARS", "ALS"}[orientation-1])
	return &image.Gray{Pix: converted[uint8](l.values).([]uint8), Stride: l.size[0], Rect: image.Rect(0, 0, l.size[0], l.size[1])}
}

// Figshare returns a MAT file as the Figshare set has them. The mask is where the slice is 255.
func Figshare(version mattest.Version, slice *image.Gray, label float64, patient string) []byte {
	v := Stack(1, slice)
	rows, columns := v.Size[1], v.Size[0]
	return mattest.File{Version: version, Compress: true}.Bytes(mattest.Struct("cjdata",
		mattest.Matrix("label", 1, 1, []float64{label}),
		mattest.Text("PID", patient),
		mattest.Matrix("image", rows, columns, converted[int16](v.Mapped(12, 0).stored("LPS").values).([]int16)),
		mattest.Matrix("tumorMask", rows, columns, converted[uint8](v.Mapped(1.0/509, 0).stored("LPS").values).([]uint8)),
	))
}

// Clutter returns the files that lie among scans on CDs and in downloads, none of which is one.
func Clutter() []File {
	return []File{
		{".DS_Store", []byte("\x00\x00\x00\x01Bud1")},
		{"._1.mat", []byte("\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        ")},
		{"DICOMDIR", DICOM{}.Encode(Elements{tag.SOPClassUID: "1.2.840.10008.1.3.10"})},
		{"README.TXT", []byte("Insert the disc.")},
		{"REPORT", DICOM{}.Encode(Elements{tag.SOPClassUID: "1.2.840.10008.5.1.4.1.1.88.11", tag.Modality: "SR", tag.PatientName: PatientName})},
		{"VIEWER.EXE", []byte("MZ\x90\x00")},
		{"VIEWER.DAT", []byte("\x02\x00\x00\x00\x04\x00\x00\x00\x01\x00\x00\x00\x09\x00\x00\x00")},
		{"cvind.mat", mattest.File{Version: mattest.V73}.Bytes(mattest.Matrix("cvind", 1, 4, []float64{1, 2, 3, 4}))},
	}
}
