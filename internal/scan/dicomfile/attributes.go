package dicomfile

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/suyashkumar/dicom/pkg/tag"
)

// wanted lists the only attributes that are ever parsed. Names and dates are stepped over unread.
var wanted = map[tag.Tag]bool{
	tag.SOPClassUID: true, tag.ImageType: true, tag.Modality: true, tag.SeriesDescription: true, tag.PatientID: true,
	tag.SliceThickness: true, tag.SpacingBetweenSlices: true, tag.EchoNumbers: true, tag.EffectiveEchoTime: true,
	tag.StudyInstanceUID: true, tag.SeriesInstanceUID: true, tag.SeriesNumber: true, tag.InstanceNumber: true,
	tag.PatientOrientation: true, tag.ImagePositionPatient: true, tag.ImageOrientationPatient: true,
	tag.SamplesPerPixel: true, tag.PhotometricInterpretation: true, tag.PlanarConfiguration: true,
	tag.NumberOfFrames: true, tag.Rows: true, tag.Columns: true, tag.PixelSpacing: true, tag.PixelAspectRatio: true,
	tag.BitsAllocated: true, tag.BitsStored: true, tag.PixelRepresentation: true,
	tag.PixelPaddingValue: true, tag.PixelPaddingRangeLimit: true,
	tag.RescaleIntercept: true, tag.RescaleSlope: true, tag.RedPaletteColorLookupTableDescriptor: true,
	tag.RedPaletteColorLookupTableData: true, tag.GreenPaletteColorLookupTableData: true, tag.BluePaletteColorLookupTableData: true,
}

// macros are the sequences in which an enhanced file keeps wanted attributes (PS3.3, C.7.6.16.2). Other sequences
// hold the same tags with other meanings, such as the rows of an icon.
var macros = map[tag.Tag]bool{
	tag.SharedFunctionalGroupsSequence: true, tag.PlanePositionSequence: true, tag.PlaneOrientationSequence: true,
	tag.PixelMeasuresSequence: true, tag.PixelValueTransformationSequence: true, tag.MREchoSequence: true,
}

// Attributes are parsed elements. Where a tag occurs twice the later, more particular one counts.
type Attributes []attribute

type attribute struct {
	tag   tag.Tag
	value any // []string, []float64 or []byte
}

// parseValue goes by the tag's representation in PS3.6, since a file may leave that out or give it as unknown.
func parseValue(t tag.Tag, data []byte, order binary.ByteOrder) any {
	var numbers []float64
	switch t {
	case tag.SamplesPerPixel, tag.PlanarConfiguration, tag.Rows, tag.Columns, tag.BitsAllocated, tag.BitsStored,
		tag.PixelRepresentation, tag.RedPaletteColorLookupTableDescriptor, tag.PixelPaddingValue, tag.PixelPaddingRangeLimit: // US
		for ; len(data) >= 2; data = data[2:] {
			numbers = append(numbers, float64(order.Uint16(data)))
		}
		return numbers
	case tag.EffectiveEchoTime: // FD
		for ; len(data) >= 8; data = data[8:] {
			numbers = append(numbers, math.Float64frombits(order.Uint64(data)))
		}
		return numbers
	case tag.RedPaletteColorLookupTableData, tag.GreenPaletteColorLookupTableData, tag.BluePaletteColorLookupTableData: // OW
		if order == binary.BigEndian {
			for word := range slices.Chunk(data, 2) {
				slices.Reverse(word)
			}
		}
		return data
	}
	return strings.Split(strings.Trim(string(data), " \x00"), `\`)
}

func (a Attributes) value(t tag.Tag) any {
	for _, attribute := range slices.Backward(a) {
		if attribute.tag == t {
			return attribute.value
		}
	}
	return nil
}

// Texts returns the values of a text attribute.
func (a Attributes) Texts(t tag.Tag) []string {
	texts, _ := a.value(t).([]string)
	return texts
}

// Text returns the first value of a text attribute, or "".
func (a Attributes) Text(t tag.Tag) string {
	if texts := a.Texts(t); len(texts) > 0 {
		return strings.TrimSpace(texts[0])
	}
	return ""
}

// Bytes returns a binary attribute, with its words little-endian.
func (a Attributes) Bytes(t tag.Tag) []byte {
	data, _ := a.value(t).([]byte)
	return data
}

// Numbers returns the values of a numeric attribute, or nil unless all are finite numbers.
func (a Attributes) Numbers(t tag.Tag) []float64 {
	var numbers []float64
	switch values := a.value(t).(type) {
	case []float64:
		numbers = values
	case []string:
		for _, value := range values {
			number, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
			if err != nil {
				return nil
			}
			numbers = append(numbers, number)
		}
	}
	for _, number := range numbers {
		if !(math.Abs(number) <= math.MaxFloat32) {
			return nil
		}
	}
	return numbers
}

// Number returns the first value of a numeric attribute, or otherwise.
func (a Attributes) Number(t tag.Tag, otherwise float64) float64 {
	if numbers := a.Numbers(t); len(numbers) > 0 {
		return numbers[0]
	}
	return otherwise
}

// Int is [Attributes.Number] for a whole number of 32 bits.
func (a Attributes) Int(t tag.Tag, otherwise int) int {
	return int(max(min(a.Number(t, float64(otherwise)), math.MaxInt32), math.MinInt32))
}
