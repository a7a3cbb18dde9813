package matfile_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"sulcus/internal/codec"
	"sulcus/internal/codec/codectest"
	"sulcus/internal/matfile"
	"sulcus/internal/matfile/mattest"
)

const limit = 1 << 20

func TestMain(m *testing.M) { codectest.Main(m) }

func everyKindOfFile() (files []mattest.File) {
	for _, version := range []mattest.Version{mattest.V5, mattest.V73} {
		for i := range 4 {
			files = append(files, mattest.File{Version: version, Compress: i&1 != 0, BigEndian: i&2 != 0})
		}
	}
	return files
}

func slice() mattest.Var {
	pixels := make([]int16, 20*37)
	for i := range pixels {
		pixels[i] = int16(i*7 - 900)
	}
	return mattest.Struct("cjdata",
		mattest.Matrix("label", 1, 1, []float64{3}), mattest.Text("PID", "MR04é"), mattest.Matrix("image", 20, 37, pixels),
		mattest.Matrix("nothing", 0, 0, []float64{}), mattest.Struct("inner", mattest.Text("note", "")))
}

// readAll opens a file and reads every array in it.
func readAll(data []byte, maxBytes int) error {
	root, err := matfile.Open(data, maxBytes)
	for pending := []*matfile.Array{root}; err == nil && len(pending) > 0; pending = pending[1:] {
		a := pending[0]
		if pending = append(pending, a.Fields...); a.Class == matfile.Numeric || a.Class == matfile.Char {
			_, err = matfile.Values[float32](a)
		}
	}
	return err
}

func TestStructsTextAndEmptyArrays(t *testing.T) {
	for _, file := range everyKindOfFile() {
		t.Run(fmt.Sprintf("%+v", file), func(t *testing.T) {
			data := file.Bytes(slice())
			root, err := matfile.Open(data, limit)
			if err != nil {
				t.Fatal(err)
			}
			if pid, err := root.Field("cjdata", "PID").Text(); err != nil || pid != "MR04é" {
				t.Errorf("PID is %q, %v", pid, err)
			}
			if label, err := matfile.Values[int](root.Field("cjdata", "label")); err != nil || !slices.Equal(label, []int{3}) {
				t.Errorf("label is %v, %v", label, err)
			}
			if values, err := matfile.Values[int](root.Field("cjdata", "nothing")); err != nil || len(values) != 0 {
				t.Errorf("the empty array is %v, %v", values, err)
			}
			if note, err := root.Field("cjdata", "inner", "note").Text(); err != nil || note != "" {
				t.Errorf("the empty text is %q, %v", note, err)
			}
			if _, err := matfile.Values[int](root.Field("cjdata")); !errors.Is(err, codec.ErrUnsupported) {
				t.Errorf("the numbers of a struct: %v", err)
			}
			if _, err := root.Field("cjdata", "image").Text(); !errors.Is(err, codec.ErrUnsupported) {
				t.Errorf("the text of a matrix: %v", err)
			}
			if _, err := root.Field("absent", "image").Text(); !errors.Is(err, codec.ErrMalformed) {
				t.Errorf("a missing field: %v", err)
			}
		})
	}
}

func roundTrip[T mattest.Number](number *rapid.Generator[T]) func(*rapid.T) {
	return func(t *rapid.T) {
		rows, columns := rapid.IntRange(1, 36).Draw(t, "rows"), rapid.IntRange(1, 36).Draw(t, "columns")
		want := rapid.SliceOfN(number, rows*columns, rows*columns).Draw(t, "values")
		file := rapid.SampledFrom(everyKindOfFile()).Draw(t, "file")
		root, err := matfile.Open(file.Bytes(mattest.Matrix("m", rows, columns, want)), limit)
		if err != nil {
			t.Fatal(err)
		}
		got, err := matfile.Values[T](root.Field("m"))
		if dims := root.Field("m").Dims; err != nil || !slices.Equal(got, want) || !slices.Equal(dims, []int{rows, columns}) {
			t.Fatalf("read %v of size %v, %v", got, dims, err)
		}
	}
}

func TestEveryTypeComesBackRowByRow(t *testing.T) {
	for name, property := range map[string]func(*rapid.T){
		"int8": roundTrip(rapid.Int8()), "uint8": roundTrip(rapid.Uint8()),
		"int16": roundTrip(rapid.Int16()), "uint16": roundTrip(rapid.Uint16()),
		"int32": roundTrip(rapid.Int32()), "uint32": roundTrip(rapid.Uint32()),
		"int64": roundTrip(rapid.Int64Range(-1<<53, 1<<53)), "uint64": roundTrip(rapid.Uint64Max(1 << 53)),
		"single": roundTrip(rapid.Float32()), "double": roundTrip(rapid.Float64()),
	} {
		t.Run(name, rapid.MakeCheck(property))
	}
}

func TestCutOffFilesAreMalformed(t *testing.T) {
	for _, file := range everyKindOfFile() {
		data := file.Bytes(slice())
		for size := 129; size < len(data); size += 7 {
			if err := readAll(data[:size], limit); !errors.Is(err, codec.ErrMalformed) {
				t.Fatalf("%+v cut to %d of %d bytes: %v", file, size, len(data), err)
			}
		}
	}
}

func TestTheLimitIsKept(t *testing.T) {
	for _, file := range everyKindOfFile() {
		if _, err := matfile.Open(file.Bytes(slice()), 1000); !errors.Is(err, codec.ErrTooLarge) {
			t.Errorf("%+v: %v", file, err)
		}
	}
}

func TestDamagedCompressedDataIsNoticed(t *testing.T) {
	data := mattest.File{Compress: true}.Bytes(slice())
	data[len(data)-1] ^= 1 // the checksum
	if err := readAll(data, limit); !errors.Is(err, codec.ErrMalformed) {
		t.Error(err)
	}
}

func TestDamageGivesAnErrorOfAKnownKind(t *testing.T) {
	var files [][]byte
	for _, file := range everyKindOfFile() {
		files = append(files, file.Bytes(slice()))
	}
	rapid.Check(t, func(t *rapid.T) {
		for _, data := range files {
			codectest.CheckKind(t, readAll(codectest.Damage(t, data), 1<<16))
		}
	})
}

func TestOtherFilesAreNotTakenForMAT(t *testing.T) {
	appleDouble := append([]byte{0, 5, 0x16, 7}, make([]byte, 200)...)
	for _, data := range [][]byte{nil, []byte("MATLAB 5.0 MAT-file"), appleDouble} {
		if _, err := matfile.Open(data, limit); !errors.Is(err, codec.ErrMalformed) {
			t.Errorf("%q: %v", data, err)
		}
	}
}

func TestFigshareOriginal(t *testing.T) {
	if os.Getenv("SULCUS_DATA") == "" {
		t.Skip("SULCUS_DATA is not set")
	}
	data, err := os.ReadFile(filepath.Join(os.Getenv("SULCUS_DATA"), "figshare-mat", "1.mat"))
	if err != nil {
		t.Skip(err)
	}
	root, err := matfile.Open(data, limit)
	if err != nil {
		t.Fatal(err)
	}
	if pid, err := root.Field("cjdata", "PID").Text(); err != nil || pid != "100360" {
		t.Errorf("PID is %q, %v", pid, err)
	}
	for _, name := range []string{"image", "tumorMask"} {
		if values, err := matfile.Values[int16](root.Field("cjdata", name)); err != nil || len(values) != 512*512 || slices.Max(values) < 1 {
			t.Errorf("%s has %d values, %v", name, len(values), err)
		}
	}
}

func FuzzOpen(f *testing.F) {
	for _, file := range everyKindOfFile() {
		f.Add(file.Bytes(slice()))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		codectest.CheckKind(t, readAll(data, 1<<16))
	})
}
