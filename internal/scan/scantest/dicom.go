package scantest

import (
	"bytes"
	"cmp"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/suyashkumar/dicom/pkg/tag"

	"sulcus/internal/codec"
	"sulcus/internal/codec/encodetest"
)

// The transfer syntaxes that [DICOM] can encode. For any other, give it PixelData as [Fragments].
const (
	Implicit     = "1.2.840.10008.1.2"
	Explicit     = "1.2.840.10008.1.2.1"
	Deflated     = "1.2.840.10008.1.2.1.99"
	BigEndian    = "1.2.840.10008.1.2.2"
	RLE          = "1.2.840.10008.1.2.5"
	JPEGLossless = "1.2.840.10008.1.2.4.70"
)

// Every DICOM file names this patient, so that a test can look for leaks.
const (
	PatientName = "SECRETNAME^PHANTOM"
	PatientID   = "SECRETID42"
	BirthDate   = "19610203"
)

// Elements are DICOM attributes. A value is a string, an int or []uint16 (US), []byte, []Elements (a sequence),
// [Fragments], [Raw], or nil to leave the attribute out.
type Elements map[tag.Tag]any

// Fragments are encapsulated pixel data. The first is the table of offsets.
type Fragments [][]byte

// Raw is written as it is after the tag: value representation, length and all.
type Raw string

// DICOM says how to write a volume. The zero value is an MR series of LPS slices in explicit little-endian, with
// 16 unsigned bits.
type DICOM struct {
	Syntax      string
	Orientation string
	// Series tells series apart, and is also their number.
	Series int
	// Values are stored as (value - Intercept) / Slope, unless Slope is 0.
	Slope, Intercept float64
	Signed           bool
	// Bare leaves out the preamble and the meta group.
	Bare bool
	// Set adds, replaces or removes attributes.
	Set Elements
}

func decimals(values ...float64) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", `\`)
}

// macros returns the attributes of a frame, by the sequence in which an enhanced file keeps them.
func (d DICOM) macros(l layout, index int) map[tag.Tag]Elements {
	position := l.origin
	for i := range position {
		position[i] += float64(index) * l.spacing[2] * l.directions[2][i]
	}
	return map[tag.Tag]Elements{
		tag.PlanePositionSequence:            {tag.ImagePositionPatient: decimals(position[:]...)},
		tag.PlaneOrientationSequence:         {tag.ImageOrientationPatient: decimals(slices.Concat(l.directions[0][:], l.directions[1][:])...)},
		tag.PixelMeasuresSequence:            {tag.PixelSpacing: decimals(l.spacing[1], l.spacing[0]), tag.SliceThickness: decimals(l.spacing[2])},
		tag.PixelValueTransformationSequence: {tag.RescaleSlope: decimals(cmp.Or(d.Slope, 1)), tag.RescaleIntercept: decimals(d.Intercept)},
	}
}

// Files returns a file for each slice, named IM1, IM2 and so on.
func (d DICOM) Files(v Volume) (files []File) {
	l := v.stored(cmp.Or(d.Orientation, "LPS"))
	area := l.size[0] * l.size[1]
	for index := range l.size[2] {
		own := Elements{tag.InstanceNumber: fmt.Sprint(index + 1), tag.SOPInstanceUID: fmt.Sprintf("2.25.%d.%d", d.Series, index+1)}
		for _, macro := range d.macros(l, index) {
			maps.Copy(own, macro)
		}
		files = append(files, File{fmt.Sprintf("IM%d", index+1), d.file(l, own, l.values[index*area:][:area])})
	}
	return files
}

// Bytes returns the file of a volume's first slice.
func (d DICOM) Bytes(v Volume) []byte { return d.Files(v)[0].Data }

// Enhanced returns one multi-frame file.
func (d DICOM) Enhanced(v Volume) []byte {
	l := v.stored(cmp.Or(d.Orientation, "LPS"))
	shared, perFrame := Elements{}, make([]Elements, l.size[2])
	for index := range perFrame {
		perFrame[index] = Elements{}
		for sequence, macro := range d.macros(l, index) {
			if sequence == tag.PlanePositionSequence || sequence == tag.PixelValueTransformationSequence {
				perFrame[index][sequence] = []Elements{macro}
			} else {
				shared[sequence] = []Elements{macro}
			}
		}
	}
	return d.file(l, Elements{
		tag.SOPClassUID: "1.2.840.10008.5.1.4.1.1.4.1", tag.NumberOfFrames: fmt.Sprint(l.size[2]),
		tag.SharedFunctionalGroupsSequence: []Elements{shared}, tag.PerFrameFunctionalGroupsSequence: perFrame,
	}, l.values)
}

func (d DICOM) file(l layout, own Elements, values []float64) []byte {
	all := Elements{
		tag.ImageType: `ORIGINAL\PRIMARY`, tag.SOPClassUID: "1.2.840.10008.5.1.4.1.1.4", tag.Modality: "MR",
		tag.PatientName: PatientName, tag.PatientID: PatientID, tag.PatientBirthDate: BirthDate,
		tag.SeriesInstanceUID: fmt.Sprintf("2.25.%d", d.Series), tag.SeriesNumber: fmt.Sprint(d.Series),
		tag.SamplesPerPixel: 1, tag.PhotometricInterpretation: "MONOCHROME2", tag.Rows: l.size[1], tag.Columns: l.size[0],
		tag.BitsAllocated: 16, tag.BitsStored: 16, tag.HighBit: 15, tag.PixelRepresentation: 0,
		tag.PixelData: d.pixels(l, values),
	}
	if d.Signed {
		all[tag.PixelRepresentation] = 1
	}
	maps.Copy(all, own)
	maps.Copy(all, d.Set)
	return d.Encode(all)
}

func (d DICOM) pixels(l layout, values []float64) any {
	samples := make([]int32, len(values))
	var native []byte
	for i, value := range values {
		samples[i] = int32(uint16(int(math.Round((value - d.Intercept) / cmp.Or(d.Slope, 1)))))
		native = d.order().AppendUint16(native, uint16(samples[i]))
	}
	encode := map[string]func(*codec.Image) []byte{RLE: encodetest.RLE, JPEGLossless: encodetest.LosslessJPEG}[d.Syntax]
	if encode == nil {
		return native
	}
	fragments := Fragments{nil}
	for frame := range slices.Chunk(samples, l.size[0]*l.size[1]) {
		fragments = append(fragments, encode(&codec.Image{Width: l.size[0], Height: l.size[1], Components: 1, Precision: 16, Samples: frame}))
	}
	return fragments
}

// Encode returns a file of just the given attributes.
func (d DICOM) Encode(elements Elements) []byte {
	body := d.appendAll(nil, elements)
	if d.Bare {
		return body
	}
	if d.Syntax == Deflated {
		var packed bytes.Buffer
		packer := lo.Must(flate.NewWriter(&packed, flate.BestSpeed))
		lo.Must(packer.Write(body))
		lo.Must0(packer.Close())
		body = packed.Bytes()
	}
	meta := DICOM{}.appendAll(nil, Elements{tag.MediaStorageSOPClassUID: elements[tag.SOPClassUID], tag.TransferSyntaxUID: cmp.Or(d.Syntax, Explicit)})
	groupLength := binary.LittleEndian.AppendUint32([]byte("DICM\x02\x00\x00\x00UL\x04\x00"), uint32(len(meta)))
	return slices.Concat(make([]byte, 128), groupLength, meta, body)
}

func (d DICOM) order() binary.AppendByteOrder {
	return byteOrder(d.Syntax == BigEndian).(binary.AppendByteOrder)
}

func (d DICOM) appendAll(out []byte, elements Elements) []byte {
	for _, t := range slices.SortedFunc(maps.Keys(elements), tag.Tag.Compare) {
		out = d.appendElement(out, t, elements[t])
	}
	return out
}

const undefinedLength = 0xffffffff

func (d DICOM) appendElement(out []byte, t tag.Tag, value any) []byte {
	switch v := value.(type) {
	case Raw:
		return append(d.appendTag(out, t), v...)
	case int:
		return d.appendElement(out, t, []uint16{uint16(v)})
	case []uint16:
		return d.appendValue(out, t, "US", lo.Must(binary.Append(nil, byteOrder(d.Syntax == BigEndian), v)), 0)
	case []byte:
		return d.appendValue(out, t, "OW", v, 0)
	case string:
		vr := tag.MustFind(t).VRs[0]
		if vr == "UI" {
			return d.appendValue(out, t, vr, []byte(v), 0)
		}
		return d.appendValue(out, t, vr, []byte(v), ' ')
	case Fragments:
		out = d.appendHead(out, t, "OB", undefinedLength)
		for _, fragment := range v {
			out = d.appendValue(out, tag.Item, "", fragment, 0)
		}
		return d.appendHead(out, tag.SequenceDelimitationItem, "", 0)
	case []Elements: // both ways of ending: a length for each item, a delimiter for the sequence
		out = d.appendHead(out, t, "SQ", undefinedLength)
		for _, item := range v {
			out = d.appendValue(out, tag.Item, "", d.appendAll(nil, item), 0)
		}
		return d.appendHead(out, tag.SequenceDelimitationItem, "", 0)
	}
	return out
}

func (d DICOM) appendValue(out []byte, t tag.Tag, vr string, value []byte, padding byte) []byte {
	odd := len(value) % 2
	return append(append(d.appendHead(out, t, vr, uint32(len(value)+odd)), value...), []byte{padding}[:odd]...)
}

func (d DICOM) appendTag(out []byte, t tag.Tag) []byte {
	return d.order().AppendUint16(d.order().AppendUint16(out, t.Group), t.Element)
}

func (d DICOM) appendHead(out []byte, t tag.Tag, vr string, length uint32) []byte {
	switch out = d.appendTag(out, t); {
	case vr == "" || d.Syntax == Implicit:
		return d.order().AppendUint32(out, length)
	case vr == "OB" || vr == "OW" || vr == "SQ":
		return d.order().AppendUint32(append(out, vr+"\x00\x00"...), length)
	}
	return d.order().AppendUint16(append(out, vr...), uint16(length))
}
