package scan

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"image"
	"image/draw"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/suyashkumar/dicom/pkg/tag"

	"sulcus/internal/codec"
	"sulcus/internal/codec/codectest"
	"sulcus/internal/codec/encodetest"
	"sulcus/internal/scan/scantest"
)

type elements = scantest.Elements

func with(sets ...elements) elements {
	all := elements{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	return all
}

var (
	eightBits = elements{tag.BitsAllocated: 8, tag.BitsStored: 8}
	rgb       = with(eightBits, elements{tag.SamplesPerPixel: 3, tag.PhotometricInterpretation: "RGB"})
)

func TestDICOMPixels(t *testing.T) {
	twelve := elements{tag.BitsStored: 12}
	private := tag.Tag{Group: 0x0029, Element: 0x1010}
	for name, c := range map[string]struct {
		how    scantest.DICOM
		stored []float64
		want   []float32
	}{
		"signed":                 {scantest.DICOM{Signed: true}, []float64{-32768, 32767}, []float32{-32768, 32767}},
		"an overlay's bits":      {scantest.DICOM{Set: twelve}, []float64{0x8005, 0x1fff}, []float32{5, 4095}},
		"an overlay's bits, RLE": {scantest.DICOM{Syntax: scantest.RLE, Set: twelve}, []float64{0x8005, 0x1fff}, []float32{5, 4095}},
		"sign in bit 11":         {scantest.DICOM{Signed: true, Set: twelve}, []float64{0xfff, 0x7ff}, []float32{-1, 2047}},
		"sign in bit 11, JPEG":   {scantest.DICOM{Syntax: scantest.JPEGLossless, Signed: true, Set: twelve}, []float64{0xfff, 0x7ff}, []float32{-1, 2047}},
		"rescaled":               {scantest.DICOM{Slope: -0.5, Intercept: 10}, []float64{10, -2.5}, []float32{10, -2.5}},
		"padding":                {scantest.DICOM{Signed: true, Set: elements{tag.PixelPaddingValue: 0x10000 - 2000}}, []float64{-2000, 7, 90}, []float32{7, 7, 90}},
		"a range of padding, under a negative slope": {scantest.DICOM{Slope: -1, Set: elements{tag.PixelPaddingValue: 4000, tag.PixelPaddingRangeLimit: 3000}},
			[]float64{-3500, -7, -90}, []float32{-90, -7, -90}},
		"a slope of zero": {scantest.DICOM{Set: elements{tag.RescaleSlope: "0"}}, []float64{1, 2}, []float32{1, 2}},
		"inverted once": {scantest.DICOM{Set: with(twelve, elements{tag.PhotometricInterpretation: "MONOCHROME1", tag.PresentationLUTShape: "INVERSE"})},
			[]float64{0, 4000}, []float32{4095, 95}},
		"inverted after a negative slope": {scantest.DICOM{Slope: -1, Set: with(twelve, elements{tag.PhotometricInterpretation: "MONOCHROME1"})},
			[]float64{0, -4000}, []float32{-4095, -95}},
		"bytes in big-endian words": {scantest.DICOM{Syntax: scantest.BigEndian, Set: with(eightBits, elements{tag.PixelData: []byte{2, 1, 0, 3}})},
			make([]float64, 3), []float32{1, 2, 3}},
		"32 bits": {scantest.DICOM{Set: elements{tag.BitsAllocated: 32, tag.BitsStored: 32, tag.PixelData: []byte{0, 0, 1, 0}}}, []float64{0}, []float32{65536}},
		"RGB":     {scantest.DICOM{Set: with(rgb, elements{tag.PixelData: []byte{9, 9, 9, 0, 0, 250}})}, make([]float64, 2), []float32{9, 28.5}},
		"planar":  {scantest.DICOM{Set: with(rgb, elements{tag.PlanarConfiguration: 1, tag.PixelData: []byte{9, 0, 9, 0, 9, 250}})}, make([]float64, 2), []float32{9, 28.5}},
		"YBR 4:2:2": {scantest.DICOM{Set: with(rgb, elements{tag.PhotometricInterpretation: "YBR_FULL_422", tag.PixelData: []byte{7, 200, 128, 128}})},
			make([]float64, 2), []float32{7, 200}},
		"palette": {scantest.DICOM{Set: elements{
			tag.PhotometricInterpretation: "PALETTE COLOR", tag.RedPaletteColorLookupTableDescriptor: []uint16{2, 10, 16},
			tag.RedPaletteColorLookupTableData: []byte{5, 0, 0, 1}, tag.GreenPaletteColorLookupTableData: []byte{5, 0, 0, 1}, tag.BluePaletteColorLookupTableData: []byte{5, 0, 0, 1},
		}}, []float64{0, 10, 11, 99}, []float32{5, 5, 256, 256}},
		"an icon": {scantest.DICOM{Set: elements{tag.IconImageSequence: []elements{{tag.Rows: 1, tag.Columns: 1, tag.PixelData: []byte{9, 9}}}}},
			[]float64{1, 2}, []float32{1, 2}},
		"a private sequence of unknown VR": {scantest.DICOM{Set: elements{private: scantest.Raw("UN\x00\x00\xff\xff\xff\xff" +
			"\xfe\xff\x00\xe0\xff\xff\xff\xff\x28\x00\x10\x00\x02\x00\x00\x00\x09\x00\xfe\xff\x0d\xe0\x00\x00\x00\x00\xfe\xff\xdd\xe0\x00\x00\x00\x00")}},
			[]float64{1, 2}, []float32{1, 2}},
		"an unknown character set": {scantest.DICOM{Set: elements{tag.SpecificCharacterSet: "KLINGON"}}, []float64{1, 2}, []float32{1, 2}},
		"only patient orientation": {scantest.DICOM{Set: elements{tag.ImageOrientationPatient: nil, tag.PatientOrientation: `RH\P`}}, []float64{1, 2}, []float32{2, 1}},
		"only an aspect ratio":     {scantest.DICOM{Set: elements{tag.PixelSpacing: nil, tag.PixelAspectRatio: `2\1`}}, []float64{1, 2}, []float32{1, 2, 1, 2}},
		"bare and big-endian":      {scantest.DICOM{Syntax: scantest.BigEndian, Bare: true}, []float64{1, 2}, []float32{1, 2}},
	} {
		t.Run(name, func(t *testing.T) { wantPixels(t, sliceOf(t, decode(t, c.how.Bytes(row(c.stored...))), 0), c.want...) })
	}
}

func TestMisstatedSyntax(t *testing.T) {
	data := scantest.DICOM{Syntax: scantest.Implicit}.Bytes(row(1, 2))
	data = bytes.Replace(data, []byte("\x12\x00"+scantest.Implicit), []byte("\x14\x00"+scantest.Explicit), 1)
	wantPixels(t, sliceOf(t, decode(t, data), 0), 1, 2)
}

func TestCompressedSyntaxes(t *testing.T) {
	for _, c := range []struct{ syntax, codec, stream string }{
		{"50", "jpeg", "1x8 -quality 90"}, {"51", "jpeg", "1x12 -quality 90"}, {"57", "jpeg", "1x16 -lossless 6"},
		{"80", "jpegls", "1x16 interleave 0 near 0"}, {"81", "jpegls", "1x8 interleave 0 near 7"},
		{"90", "jpeg2000", "1,12,s -n 3  "}, {"90", "jpeg2000", "1,16,u -n 3  "},
	} {
		known := codectest.Find(t, codectest.Load(t, fmt.Sprintf("../codec/%s/testdata/%[1]s.json.gz", c.codec)), c.stream)
		data := scantest.DICOM{Syntax: "1.2.840.10008.1.2.4." + c.syntax, Set: elements{
			tag.BitsStored: known.Want.Precision, tag.PixelData: scantest.Fragments{nil, known.Stream[:20], known.Stream[20:]},
		}}.Bytes(numbered([3]int{known.Want.Width, known.Want.Height, 1}, [3]float64{1, 1, 1}))
		want := make([]float32, len(known.Want.Samples))
		for i, sample := range known.Want.Samples {
			want[i] = float32(sample)
		}
		wantPixels(t, sliceOf(t, decode(t, data), 0), want...)
	}
}

func TestGreyInColourJPEG(t *testing.T) {
	head := scantest.Head(32, 32)
	colour := image.NewRGBA(head.Rect)
	draw.Draw(colour, head.Rect, head, image.Point{}, draw.Src)
	plain := scantest.JPEG(colour, 0)
	jfif := slices.Concat(plain[:2], []byte("\xff\xe0\x00\x10JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00"), plain[2:])
	for photometric, stream := range map[string][]byte{"YBR_FULL_422": plain, "RGB": jfif} {
		slice := sliceOf(t, decode(t, scantest.DICOM{Syntax: "1.2.840.10008.1.2.4.50", Set: with(rgb, elements{
			tag.PhotometricInterpretation: photometric, tag.PixelData: scantest.Fragments{nil, stream},
		})}.Bytes(scantest.Stack(1, head))), 0)
		if wantPicture(t, slice, head, 2); slice.Colour != 0 {
			t.Errorf("%s: colour is %g", photometric, slice.Colour)
		}
	}
}

func TestFramesInSeveralFragments(t *testing.T) {
	v := scantest.Volume{Size: [3]int{2, 1, 2}, Spacing: [3]float64{1, 1, 5}, At: func(x, _, z int) float64 { return float64(x + 2*z) }}
	var fragments scantest.Fragments
	var table []byte
	for frame, offset := int32(0), 0; frame < 2; frame++ {
		stream := encodetest.LosslessJPEG(&codec.Image{Width: 2, Height: 1, Components: 1, Precision: 16, Samples: []int32{2 * frame, 2*frame + 1}})
		fragments, table = append(fragments, stream[:10], stream[10:]), binary.LittleEndian.AppendUint32(table, uint32(offset))
		offset += 16 + len(stream) + len(stream)%2
	}
	file := func(fragments ...[]byte) []byte {
		return scantest.DICOM{Syntax: scantest.JPEGLossless, Set: elements{tag.PixelData: scantest.Fragments(fragments)}}.Enhanced(v)
	}
	for _, offsets := range [][]byte{table, nil} {
		wantUpright(t, decode(t, file(append([][]byte{offsets}, fragments...)...)), v, Axial)
	}
	wantError(t, readAll("a", file(nil, slices.Concat(fragments[:2]...))), ErrDamaged, "1 of its 2 frames")
}

func TestUnsupportedScansAreStillDecoded(t *testing.T) {
	for reason, set := range map[string]elements{"CT, not MR": {tag.Modality: "CT"}, "mosaic": {tag.ImageType: `ORIGINAL\PRIMARY\M\MOSAIC`}} {
		study := decode(t, scantest.DICOM{Set: set}.Bytes(row(1, 2)))
		if wantPixels(t, sliceOf(t, study, 0), 1, 2); !strings.Contains(study.Unsupported, reason) {
			t.Errorf("got %q, want %q", study.Unsupported, reason)
		}
	}
}

func TestDICOMThatCannotBeRead(t *testing.T) {
	video := scantest.DICOM{Syntax: "1.2.840.10008.1.2.4.102", Set: elements{tag.PixelData: scantest.Fragments{nil, {1, 2}}}}
	wantError(t, readAll("a", video.Bytes(row(1))), ErrUnreadable, "1.2.840.10008.1.2.4.102", "uncompressed")
	wantError(t, readAll("a", scantest.DICOM{Set: elements{tag.BitsAllocated: 12}}.Bytes(row(1))), ErrUnreadable, "12 bits")
	wantError(t, readAll("a", scantest.DICOM{Set: elements{tag.Columns: 9}}.Bytes(row(1))), ErrDamaged, "calls for 18")
	wantError(t, readAll("a", scantest.DICOM{Syntax: scantest.JPEGLossless, Set: elements{tag.Columns: 1}}.Bytes(row(1, 2))), ErrDamaged, "disagree")
}

func TestNoIdentifierLeaves(t *testing.T) {
	whole := scantest.DICOM{}.Bytes(row(1, 2))
	for at := range whole { // however a length or tag is damaged
		for _, flip := range []byte{0, 0x20, 0x50} {
			data := slices.Clone(whole)
			data[at] ^= flip
			study, err := Decode("a", data)
			said, _ := json.Marshal(struct{ Study, Errors any }{study, fmt.Sprint(err, readAll("a", data))})
			if bytes.Contains(said, []byte("SECRET")) || bytes.Contains(said, []byte(scantest.BirthDate)) {
				t.Fatalf("with byte %d changed: %s", at, said)
			}
		}
	}
}

func TestPatientKey(t *testing.T) {
	key := func(set elements) string { return decode(t, scantest.DICOM{Set: set}.Bytes(row(1))).Patient }
	usual := key(nil)
	if usual == "" || usual != key(elements{tag.SeriesInstanceUID: "2.25.7"}) || usual == key(elements{tag.PatientID: "other"}) {
		t.Error("the key does not follow the patient")
	}
	if key(elements{tag.PatientID: ""}) != "" || key(elements{tag.PatientID: "", tag.StudyInstanceUID: "2.25.7"}) == "" {
		t.Error("without an ID, the key does not follow the study")
	}
}
