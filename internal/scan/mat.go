package scan

import (
	"bufio"
	"slices"
	"strings"

	"sulcus/internal/matfile"
)

// figshareLabels are the set's classes, which it numbers from 1.
var figshareLabels = []string{"meningioma", "glioma", "pituitary"}

// openRecord returns the struct that holds a slice: Figshare's cjdata, or the file itself if that was unpacked into it.
func openRecord(file File) (*matfile.Array, error) {
	data, err := file.ReadAll()
	if err != nil {
		return nil, err
	}
	variables, err := matfile.Open(data, MaxBytes)
	switch {
	case err != nil:
		return nil, err
	case variables.Field("cjdata") != nil:
		return variables.Field("cjdata"), nil
	case variables.Field("image") != nil:
		return variables, nil
	case len(variables.Fields) == 0:
		return nil, errCutOff
	}
	return nil, notScan("a MAT file with no variable named cjdata or image")
}

func matrixSize(record *matfile.Array, field string) (width, height int, err error) {
	matrix := record.Field(field)
	if matrix == nil {
		return 0, 0, damaged("its %s is missing", field)
	}
	if matrix.Class != matfile.Numeric || len(matrix.Dims) != 2 {
		return 0, 0, unreadable("its "+field+" is not a matrix of real numbers", "save one slice in each file, or use NIfTI")
	}
	return matrix.Dims[1], matrix.Dims[0], checkPixels(int64(matrix.Dims[1]), int64(matrix.Dims[0]))
}

func readMatrix(file File, field string) (*Slice, error) {
	record, err := openRecord(file)
	if err != nil {
		return nil, err
	}
	slice := &Slice{}
	if slice.Width, slice.Height, err = matrixSize(record, field); err != nil {
		return nil, err
	}
	if slice.Pix, err = matfile.ValuesIn(record.Field(field), pixelPool.Get); err != nil {
		return nil, err
	}
	if !record.Field(field).Whole() {
		fillGaps(slice.Pix)
	}
	return slice, nil
}

func readMAT(file File, _ *bufio.Reader) (*Study, error) {
	record, err := openRecord(file)
	if err != nil {
		return nil, err
	}
	width, height, err := matrixSize(record, "image")
	if err != nil {
		return nil, err
	}
	study := &Study{
		Name:   file.Name,
		Facts:  Facts{Format: "MAT", Size: [3]int{width, height, 1}},
		source: pages{1, func(int) (*Slice, error) { return readMatrix(file, "image") }},
	}
	if record.Field("label") != nil {
		study.Figshare, err = annotationOf(file, record)
	}
	return study, err
}

// annotationOf returns nil for a label that is not one of Figshare's.
func annotationOf(file File, record *matfile.Array) (*Annotation, error) {
	label := record.Field("label")
	if label.Class != matfile.Numeric || !slices.Equal(label.Dims, []int{1, 1}) {
		return nil, nil
	}
	numbers, err := matfile.Values[float64](label)
	if err != nil || !slices.Contains([]float64{1, 2, 3}, numbers[0]) {
		return nil, err
	}
	annotation := &Annotation{Label: figshareLabels[int(numbers[0])-1]}
	if id := record.Field("PID"); id != nil && id.Class == matfile.Char {
		text, err := id.Text()
		if err != nil {
			return nil, err
		}
		annotation.PID = strings.TrimSpace(text)
	}
	if mask := record.Field("tumorMask"); mask != nil {
		if !slices.Equal(mask.Dims, record.Field("image").Dims) {
			return nil, damaged("its tumorMask and its image differ in size")
		}
		annotation.Mask = func() (*Slice, error) {
			return guard(file.Name, func() (*Slice, error) { return readMatrix(file, "tumorMask") })
		}
	}
	return annotation, nil
}
