package main

import (
	"image"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"sulcus/assets"
	"sulcus/internal/classify"
	"sulcus/internal/phantom"
	"sulcus/internal/scan"
	"sulcus/internal/scan/scantest"
)

func head(class string) *image.Gray {
	picture, _ := phantom.NewPatient(class, 4242).Slice(0, 160)
	return picture
}

// sameVerdictHoweverSaved saves one slice in each of the ways that have misled other tools.
func sameVerdictHoweverSaved(t *testing.T, modelName, label string, slice *image.Gray) {
	variants := scantest.Variants(slice)
	args := []string{"classify", "--json", "--model", modelName}
	for _, v := range variants {
		args = append(args, filepath.Join(scantest.Write(t, v.File), v.Name))
	}
	stdout, _ := trainer(t, 0, args...)
	got := slices.DeleteFunc(records(t, stdout), func(r classify.Record) bool { return r.Summary })
	if len(got) < len(variants) {
		t.Fatalf("%d records for %d files", len(got), len(variants))
	}
	for _, r := range got {
		if r.Label != label || math.Hypot(float64(r.Peak[0]-got[0].Peak[0]), float64(r.Peak[1]-got[0].Peak[1])) > 2 ||
			math.Abs(r.Probabilities[label]-got[0].Probabilities[label]) > 0.01 {
			t.Errorf("%s: %s %q %v at %v, where the plain file has its peak at %v", filepath.Base(r.File), r.Status, r.Label, r.Probabilities, r.Peak, got[0].Peak)
		}
	}
}

func TestAPhantomGetsOneVerdictHoweverItIsSaved(t *testing.T) {
	sameVerdictHoweverSaved(t, "phantom", "glioma", head("glioma"))
}

func TestARealSliceGetsOneVerdictHoweverItIsSaved(t *testing.T) {
	data := os.Getenv("SULCUS_DATA")
	if data == "" {
		t.Skip("SULCUS_DATA is not set")
	}
	slice := lo.Must(lo.Must(scan.Open(scan.Path(filepath.Join(data, "figshare/images/1.jpg")))).Slice(0))
	picture := image.NewGray(image.Rect(0, 0, slice.Width, slice.Height))
	for i, v := range slice.Pix {
		picture.Pix[i] = uint8(v)
	}
	sameVerdictHoweverSaved(t, assets.DefaultModel, "meningioma", picture)
}

func TestADamagedFileDoesNotStopTheRest(t *testing.T) {
	good := scantest.PNG(head("meningioma"))
	dir := scantest.Write(t, append(scantest.Clutter(),
		scantest.File{Name: "1.png", Data: good}, scantest.File{Name: "2.png", Data: good[:len(good)/2]}, scantest.File{Name: "10.png", Data: good})...)
	stdout, stderr := trainer(t, 1, "classify", "--json", "--model", "phantom", dir, filepath.Join(dir, "missing.png"))
	var got []string
	for _, r := range records(t, stdout) {
		got = append(got, filepath.Base(r.File)+" "+string(r.Status))
	}
	if want := []string{"1.png ok", "2.png error", "10.png ok", "missing.png error"}; !slices.Equal(got, want) {
		t.Errorf("got %q, not %q", got, want)
	}
	contains(t, stderr, "2 of 4 could not be read", "2.png", "passed over")
}

func TestAStudyGetsASummaryThatOneSliceCannotDecide(t *testing.T) {
	for tumorous, want := range map[int]string{1: "no_tumor", 4: "glioma"} {
		stack := slices.Repeat([]*image.Gray{head("no_tumor")}, 12)
		copy(stack[5:], slices.Repeat([]*image.Gray{head("glioma")}, tumorous))
		zip := scantest.Zip(scantest.DICOM{}.Files(scantest.Stack(5, stack...))...)
		stdout, stderr := trainer(t, 0, "classify", "--json", "--model", "phantom", scantest.Write(t, scantest.File{Name: "cd.zip", Data: zip}))
		got := records(t, stdout)
		if summary := got[len(got)-1]; len(got) != 13 || !summary.Summary || summary.Label != want || summary.TopSlices[0] < 5 || summary.TopSlices[0] > 8 {
			t.Errorf("%d slices with a tumour: %d records, and %+v", tumorous, len(got), summary)
		}
		for _, secret := range []string{scantest.PatientName, scantest.PatientID, scantest.BirthDate} {
			if strings.Contains(stdout+stderr, secret) {
				t.Errorf("%s is in the output", secret)
			}
		}
	}
}

func TestASeriesThatLacksSlicesIsNotCleared(t *testing.T) {
	for name, damage := range map[string]func(data []byte) []byte{
		"cut off": func(data []byte) []byte { return data[:len(data)/2] },
		"empty":   func([]byte) []byte { return nil },
		"zeroed":  func(data []byte) []byte { return make([]byte, len(data)) },
	} {
		files := scantest.DICOM{}.Files(scantest.Stack(5, slices.Repeat([]*image.Gray{head("no_tumor")}, 6)...))
		files[5].Data = damage(files[5].Data)
		stdout, _ := trainer(t, 1, "classify", "--json", "--model", "phantom", scantest.Write(t, files...))
		if got := records(t, stdout); got[len(got)-1].Status != classify.Unsure {
			t.Errorf("with a file %s: %+v", name, got[len(got)-1])
		}
		stdout, _ = trainer(t, 0, "classify", "--model", "phantom", scantest.Write(t, slices.Delete(files[:5], 2, 3)...))
		contains(t, stdout, "whole study: unsure: no tumour was seen, but slices may be missing")
	}
}

func TestAWildcardMayPickUpCompanions(t *testing.T) {
	dir := scantest.Write(t, append(scantest.Clutter(), scantest.File{Name: "1.png", Data: scantest.PNG(head("glioma"))})...)
	t.Chdir(dir)
	for range 2 {
		if stdout, _ := trainer(t, 0, "classify", "--json", "--model", "phantom", "--overlay", ".", ".", "cvind.mat", "DICOMDIR", "._1.mat"); len(records(t, stdout)) != 1 {
			t.Error(stdout)
		}
	}
}

func TestOverlaysAndCSV(t *testing.T) {
	dir := scantest.Write(t, scantest.File{Name: "a/=1.png", Data: scantest.PNG(head("glioma"))}, scantest.File{Name: "b/=1.png", Data: scantest.PNG(head("pituitary"))})
	overlays := filepath.Join(t.TempDir(), "overlays")
	t.Chdir(filepath.Join(dir, "a"))
	for range 2 {
		stdout, _ := trainer(t, 0, "classify", "--csv", "--model", "phantom", "--overlay", overlays, "=1.png", "../b")
		contains(t, stdout, "file,slice,status,label,glioma,", "\n'=1.png,0,ok,glioma,", ",ok,pituitary,")
	}
	written := lo.Must(os.ReadDir(overlays))
	if len(written) != 2 {
		t.Fatalf("two slices of one name gave %v", written)
	}
	if slice := lo.Must(lo.Must(scan.Open(scan.Path(filepath.Join(overlays, written[0].Name())))).Slice(0)); slice.Width != 160 || slice.Colour == 0 {
		t.Errorf("the overlay is %d pixels wide, with a colour of %g", slice.Width, slice.Colour)
	}
}

func TestABadModelIsNamed(t *testing.T) {
	whole, _ := assets.Model("phantom")
	dir := scantest.Write(t, scantest.File{Name: "cut.onnx", Data: whole[:len(whole)/2]})
	for name, want := range map[string]string{filepath.Join(dir, "cut.onnx"): "cut.onnx", "nonesuch": "the shipped models are"} {
		_, stderr := trainer(t, 1, "classify", "--model", name, dir)
		contains(t, stderr, want)
	}
}
