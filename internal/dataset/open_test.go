package dataset

import (
	"fmt"
	"image"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"github.com/suyashkumar/dicom/pkg/tag"

	"sulcus/internal/codec/codectest"
	"sulcus/internal/matfile/mattest"
	"sulcus/internal/phantom"
	"sulcus/internal/scan/scantest"
	"sulcus/model"
)

func TestMain(m *testing.M) { codectest.Main(m) }

func same[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func says(t *testing.T, message any, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if text := fmt.Sprint(message); !strings.Contains(text, want) {
			t.Errorf("no %q in: %s", want, text)
		}
	}
}

// head draws a picture that is its seed's own.
func head(seed, size int) *image.Gray {
	picture, _ := phantom.NewPatient("glioma", uint64(seed)).Slice(0, size)
	return picture
}

type files map[string][]byte

// pictures names a different picture at each path.
func pictures(names ...string) files {
	f := files{}
	for i, name := range names {
		f[name] = scantest.PNG(head(i, 32))
	}
	return f
}

func (f files) with(name string, data []byte) files {
	f = maps.Clone(f)
	f[name] = data
	return f
}

func (f files) list() (list []scantest.File) {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		list = append(list, scantest.File{Name: name, Data: f[name]})
	}
	return list
}

func (f files) write(t *testing.T) string { return scantest.Write(t, f.list()...) }

// table gives each item as "name class patient fold", with patients lettered in order.
func table(s *Set) (lines []string) {
	patients := []string{""}
	for _, item := range s.Items {
		if !slices.Contains(patients, item.Patient) {
			patients = append(patients, item.Patient)
		}
		lines = append(lines, fmt.Sprintf("%s %s %c %d", item.Name, s.Classes[item.Label], "-ABCDEFGHIJ"[slices.Index(patients, item.Patient)], item.Fold))
	}
	return lines
}

func TestClassesHaveOneSpelling(t *testing.T) {
	for want, names := range map[string][]string{
		"glioma":    {"Glioma", "glioma_tumor", "glioma.", "ｇｌｉｏｍａ\x00", " GLIOMA TUMOUR ", "gliomas"},
		"no_tumor":  {"notumor", "No Tumour", "no", "healthy", "Normal", "non-tumor"},
		"tumor":     {"yes", "Tumour"},
		"grade_iii": {"Grade III", "grade_3", "III"},
		"low_grade": {"Low-Grade", "low  grade"},
		"idh-":      {"IDH-"},
		"2":         {"2"},
		"méningé":   {"Me\u0301ninge\u0301"},
	} {
		for _, name := range names {
			if got := CanonicalClass(name); got != want || CanonicalClass(got) != got {
				t.Errorf("%q is %q, not %q", name, got, want)
			}
		}
	}
}

func TestFolderLayouts(t *testing.T) {
	for name, want := range map[string][]string{
		"classes":        {"Glioma/1.png glioma - 0", "notumor/1.png no_tumor - 0"},
		"own classes":    {"left/1.png left - 0", "right/1.png right - 0"},
		"one class":      {"no/1.png no_tumor - 0"},
		"wrapped":        {"Brain Tumor/no/1.png no_tumor - 0", "Brain Tumor/yes/1.png tumor - 0"},
		"published":      {"a/Testing/x/1.png x - 0", "a/Training/x/1.png x - 0", "a/Training/y/1.png y - 0"},
		"split in class": {"glioma/test/1.png glioma - 0", "glioma/train/1.png glioma - 0", "no/train/1.png no_tumor - 0"},
		"planes":         {"glioma/axial/1.png glioma - 0", "glioma/coronal/1.png glioma - 0"},
		"patients below": {
			"glioma/p1/1.png glioma A 0", "glioma/p1/2.png glioma A 0", "glioma/p2/1.png glioma B 0",
			"no/P1/1.png no_tumor A 0", "no/p3/1.png no_tumor C 0", "no/p4/1.png no_tumor D 0", "no/p5/1.png no_tumor E 0",
		},
		"patients above": {
			"p1/no/1.png no_tumor A 0", "p1/yes/1.png tumor A 0", "p2/no/1.png no_tumor B 0",
			"p3/no/1.png no_tumor C 0", "p4/no/1.png no_tumor D 0", "p5/no/1.png no_tumor E 0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var paths []string
			for _, line := range want {
				paths = append(paths, line[:strings.Index(line, ".png")+4])
			}
			f := pictures(paths...)
			same(t, table(lo.Must(Open(f.with(".DS_Store", []byte("x")).with("notes.md", []byte("x")).write(t)))), want...)
			zipped := lo.Must(Open(filepath.Join(files{"all.zip": scantest.Zip(f.list()...)}.write(t), "all.zip")))
			same(t, strings.Split(strings.ReplaceAll(strings.Join(table(zipped), "\n"), "all.zip/", ""), "\n"), want...)
		})
	}
}

func TestLooseScansTakeTheLabelOfTheirFolderOrArgument(t *testing.T) {
	dir := pictures("yes/1.png", "others/1.png").write(t)
	s := lo.Must(Open(filepath.Join(dir, "yes"), "Healthy="+filepath.Join(dir, "others")))
	same(t, table(s), "1.png tumor - 0", "1.png no_tumor - 0")
	same(t, []bool{s.Items[0].HasMask, s.Items[1].HasMask}, false, true)
}

func TestBadDataIsRefusedByNameAndCause(t *testing.T) {
	two, cut := pictures("a/1.png", "b/1.png"), scantest.PNG(head(1, 32))
	manifest := func(text string) files { return two.with("labels.csv", []byte(text)) }
	ct := scantest.DICOM{Set: scantest.Elements{tag.Modality: "CT"}}.Bytes(scantest.Stack(1, head(1, 32)))
	for name, c := range map[string]struct {
		files files
		want  []string
	}{
		"empty class":     {two.with("c/.keep", nil), []string{"class c has no scans"}},
		"empty file":      {two.with("a/2.jpg", nil), []string{"2.jpg", "empty"}},
		"cut off":         {two.with("a/2.png", cut[:len(cut)/2]), []string{"2.png", "damaged"}},
		"no class":        {two.with("3.png", cut), []string{"3.png", "no class folder"}},
		"mask as scan":    {two.with("a/1_mask.png", cut), []string{"1_mask.png", "labels.csv"}},
		"CT":              {two.with("a/ct.dcm", ct), []string{"ct.dcm", "CT"}},
		"nothing":         {files{"notes.md": []byte("x")}, []string{"holds no scans"}},
		"no header":       {manifest("a/1.png,x\n"), []string{"labels.csv", `"image" and "label"`}},
		"missing image":   {manifest("image,label\n\na/9.png,x\n"), []string{"line 3", "a/9.png"}},
		"no label":        {manifest("image,label\na/1.png,\n"), []string{"line 2", "label"}},
		"blank label":     {manifest("image,label\na/1.png,#N/A\n"), []string{"line 2", "#N/A"}},
		"formula":         {manifest("image,label,patient\na/1.png,x,#REF!\n"), []string{"line 2", "patient is #REF!"}},
		"fold":            {manifest("image,label,fold\na/1.png,x,about 2\n"), []string{"line 2", `"about 2"`}},
		"stray comma":     {manifest("image,label\na/1.png,x,y\n"), []string{"line 2", "quotes"}},
		"column twice":    {manifest("image,label,Label\na/1.png,x,y\n"), []string{"two columns"}},
		"not UTF-8":       {manifest("image,label\na/1.png,m\xe9n\n"), []string{"line 2", "UTF-8"}},
		"mask's size":     {manifest("image,label,mask\na/1.png,x,m.png\n").with("m.png", scantest.PNG(head(1, 40))), []string{"m.png", "40×40", "32×32"}},
		"mask on healthy": {manifest("image,label,mask\na/1.png,no,b/1.png\n"), []string{"outlines a tumour"}},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := Open(c.files.write(t))
			if err == nil {
				err = s.Fingerprint(t.Context(), nil)
			}
			says(t, err, c.want...)
		})
	}
}

func TestAManifestAsSpreadsheetsSaveIt(t *testing.T) {
	const clean = "image,label,patient,fold\nim/1.png,glioma,7,1\nim/2.png,glioma,7,1\nim/3.png,no_tumor,p2,2\n"
	var utf16 strings.Builder
	for _, r := range "\ufeff" + strings.ReplaceAll(clean, ",", "\t") {
		utf16.Write([]byte{byte(r), byte(r >> 8)})
	}
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "UTF-16": utf16.String(), "upper case": strings.ToUpper(clean),
		"semicolons": "sep=;\n" + strings.ReplaceAll(clean, ",", ";"), "old Mac": strings.ReplaceAll(clean, "\n", "\r"),
		"title": "Scans, March,,\n\n" + clean, "empty rows": strings.ReplaceAll(clean, "\n", ",\r\n,,,\r\n\r\n"),
		"backslashes": strings.ReplaceAll(clean, "im/", `.\im\`), "spaces": strings.ReplaceAll(clean, ",", " , "),
		"numbers": "Patient ID,Class,File name,Fold\n007,Glioma,im/1.png,0.0\n7.0,glioma_tumor,im/2.png,0\nP2,Healthy,im/3.png,Fold １\n",
	} {
		t.Run(name, func(t *testing.T) {
			s := lo.Must(Open(pictures("im/1.png", "im/2.png", "im/3.png").with("Labels.CSV", []byte(text)).write(t)))
			same(t, table(s), "im/1.png glioma A 1", "im/2.png glioma A 1", "im/3.png no_tumor B 2")
		})
	}
}

func TestPatientIDsAreSharedOnlyWithinAFolder(t *testing.T) {
	row := func(image string) []byte { return []byte("image,label,patient\n" + image + ",glioma,1\n") }
	dir := pictures("a/1.png", "a/2.png", "b/1.png").with("a/train.csv", row("1.png")).with("a/test.csv", row("2.png")).with("b/labels.csv", row("1.png")).write(t)
	s := lo.Must(Open(dir+"/a/train.csv", dir+"/a/test.csv", dir+"/b"))
	same(t, table(s), "1.png glioma A 0", "2.png glioma A 0", "1.png glioma B 0")
}

func TestVolumesStandForTheirSlicesAndOnePatient(t *testing.T) {
	blank := image.NewGray(image.Rect(0, 0, 32, 32))
	slab := scantest.Stack(5, head(1, 32), head(2, 32), blank)
	cube := scantest.Volume{Size: [3]int{16, 17, 18}, Spacing: [3]float64{1, 1, 1}, At: func(x, y, z int) float64 { return float64(x + y*z) }}
	f := files{
		"slab.nii": scantest.NIfTI{Orientation: "PSR"}.Bytes(slab), "mask.nii": scantest.NIfTI{}.Bytes(scantest.Stack(5, blank, head(2, 32), blank)),
		"cube.nii.gz": scantest.Gzip(scantest.NIfTI{}.Bytes(cube)),
		"labels.csv":  []byte("image,label,mask,plane\nslab.nii,glioma,mask.nii,\nseries,glioma,,\ncube.nii.gz,no,,all\n"),
	}
	for _, file := range (scantest.DICOM{}).Files(slab) {
		f["series/"+file.Name] = file.Data
	}
	s := lo.Must(Open(f.write(t)))
	lines := table(s)
	same(t, lines[:5], "slab.nii#axial-0 no_tumor A 0", "slab.nii#axial-1 glioma A 0",
		"series#axial-0 glioma B 0", "series#axial-1 glioma B 0", "cube.nii.gz#axial-0 no_tumor C 0")
	if len(lines) != 4+16+17+18 || lines[len(lines)-1] != "cube.nii.gz#sagittal-15 no_tumor C 0" {
		t.Errorf("%d slices, the last %s", len(lines), lines[len(lines)-1])
	}
	says(t, s.Notes, "2 blank slices", "labelled 1 slice")
	err := s.Each(t.Context(), []int{1, 3}, func(i int, sample Sample) error {
		if want := head(2, 32).Pix; !slices.EqualFunc(sample.Slice.Pix, want, func(a float32, b uint8) bool { return a == float32(b) }) {
			t.Errorf("item %d has another slice's pixels", i)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestLooseDICOMFilesKeepTheirPatients(t *testing.T) {
	file := func(patient string, series int) []byte {
		return scantest.DICOM{Series: series, Set: scantest.Elements{tag.PatientID: patient}}.Bytes(scantest.Stack(1, head(series, 32)))
	}
	s := lo.Must(Open(files{"no/1": file("x", 1), "yes/1": file("x", 1), "yes/2": file("y", 2)}.write(t)))
	same(t, table(s), "no/1 no_tumor A 0", "yes/1 tumor A 0", "yes/2 tumor B 0")
}

func TestFigshareTrainsLooseOrZipped(t *testing.T) {
	slice := scantest.Head(32, 32)
	mats := files{
		"1.mat": scantest.Figshare(mattest.V73, slice, 1, "MR0402"), "2.mat": scantest.Figshare(mattest.V5, slice, 1, "MR0402B"),
		"4.mat": scantest.Figshare(mattest.V73, slice, 3, "9"),
	}
	clutter := files{}
	for _, file := range scantest.Clutter() {
		clutter[file.Name] = file.Data
	}
	zipped := clutter.with("z.zip", scantest.Zip(mats.list()...))
	maps.Copy(clutter, mats)
	loose := clutter.write(t)
	for prefix, paths := range map[string][]string{
		"": {loose}, "z.zip/": {zipped.write(t)}, "./": lo.Must(filepath.Glob(loose + "/[0-9c]*.mat")),
	} {
		s, prefix := lo.Must(Open(paths...)), strings.TrimPrefix(prefix, "./")
		same(t, table(s), prefix+"1.mat meningioma A 1", prefix+"2.mat meningioma A 2", prefix+"4.mat pituitary B 3")
		images := lo.Must(s.Prepare(t.Context(), model.Preprocess{Width: 32, Height: 32}, nil))
		if !slices.EqualFunc(images.Masks[:32*32], slice.Pix, func(mask, level uint8) bool { return (mask == 255) == (level == 255) }) {
			t.Error("the mask is not on the tumour")
		}
	}
}

func TestPrepareHoldsEachItemAsTheModelWouldSeeIt(t *testing.T) {
	picture, mask := phantom.NewPatient("glioma", 1).Slice(0, 64)
	f := files{"1.png": scantest.PNG(picture), "m.png": scantest.PNG(mask), "m.jpg": scantest.JPEG(mask, 0)}
	s := lo.Must(Open(f.with("labels.csv", []byte("image,label,mask\n1.png,a,m.png\n1.png,a,m.jpg\n1.png,a,\n1.png,no,\n")).write(t)))
	images := lo.Must(s.Prepare(t.Context(), model.Preprocess{Width: 64, Height: 64}, nil))
	same(t, images.Masked, true, true, false, true)
	same(t, images.Masks, slices.Concat(mask.Pix, mask.Pix, make([]uint8, 2*64*64))...)
	low, high := float32(slices.Min(picture.Pix)), float32(slices.Max(picture.Pix))
	for i, level := range picture.Pix {
		if gap := float32(images.Pixels[3*64*64+i])/65535 - (float32(level)-low)/(high-low); gap*gap > 1e-8 {
			t.Fatalf("pixel %d is off by %g", i, gap)
		}
	}
}

func TestTheDigestFollowsTheDataAndNotItsPlace(t *testing.T) {
	const manifest = "image,label,patient,fold\n1.png,a,p,1\n2.png,b,q,2\n"
	f := pictures("1.png", "2.png").with("labels.csv", []byte(manifest))
	digest := func(f files) string { return lo.Must(lo.Must(Open(f.write(t))).Digest()) }
	original := digest(f)
	if digest(f) != original {
		t.Error("moving the set changed its digest")
	}
	for _, change := range [][2]string{{",b,", ",c,"}, {",q,", ",p,"}, {"q,2", "q,1"}} {
		if digest(f.with("labels.csv", []byte(strings.Replace(manifest, change[0], change[1], 1)))) == original {
			t.Errorf("the change %q went unnoticed", change)
		}
	}
	if digest(f.with("2.png", f["1.png"])) == original {
		t.Error("a changed picture went unnoticed")
	}
}

func TestOverlappingClassesCannotBeTrained(t *testing.T) {
	s := lo.Must(Open(pictures("glioma/1.png", "yes/1.png", "no/1.png").write(t)))
	says(t, s.CheckTrainable(), "overlaps glioma")
	says(t, lo.Must(s.Keep([]string{"Healthy"})).CheckTrainable(), "one class")
	if detection := s.Detection(); detection.CheckTrainable() != nil || !slices.Equal(detection.Labels(), []int{0, 1, 0}) {
		t.Errorf("as detection: %v", table(detection))
	}
	_, err := s.Keep([]string{"pituitary"})
	says(t, err, "pituitary", "glioma, tumor, no_tumor")
}

func realData(t testing.TB, name string) string {
	path := filepath.Join(os.Getenv("SULCUS_DATA"), name)
	if _, err := os.Stat(path); err != nil || os.Getenv("SULCUS_DATA") == "" {
		t.Skipf("SULCUS_DATA does not hold %s", name)
	}
	return path
}

func TestFigsharesOriginalsAgreeWithTheirConvertedCopies(t *testing.T) {
	originals, copies := lo.Must(Open(realData(t, "figshare-mat"))), lo.Must(Open(realData(t, "figshare")))
	if err := originals.Fingerprint(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	for _, original := range originals.Items {
		name := "images/" + strings.TrimSuffix(original.Name, ".mat") + ".jpg"
		i := slices.IndexFunc(copies.Items, func(item Item) bool { return item.Name == name })
		err := copies.Each(t.Context(), []int{i}, func(_ int, sample Sample) error {
			f := FingerprintOf(sample.Slice.Pix, sample.Slice.Width, sample.Slice.Height)
			if similarity := f.Similarity(&original.Fingerprint); similarity < sureCopy || copies.Items[i].class != original.class {
				t.Errorf("%s: similarity %.3f, classes %s and %s", name, similarity, original.class, copies.Items[i].class)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestMasksAreMadeBinaryWhereverTheyAreMarked(t *testing.T) {
	for _, at := range []int{0, 126, 127, 298} {
		for _, c := range [][4]float32{{1, 4, 1, 1}, {0.25, 1, 0, 1}, {-3, 2, 0, 1}} {
			mask, want := make([]float32, 300), make([]float32, 300)
			mask[at], mask[at+1], want[at], want[at+1] = c[0], c[1], c[2], c[3]
			if !binarise(mask, false) || !slices.Equal(mask, want) {
				t.Errorf("%v at %d became %v", c[:2], at, mask[at:at+2])
			}
		}
	}
	if binarise(make([]float32, 300), true) {
		t.Error("a blank mask has an outline")
	}
}

func BenchmarkPrepareFigshare(b *testing.B) {
	path := realData(b, "figshare")
	for b.Loop() {
		lo.Must(lo.Must(Open(path)).Prepare(b.Context(), model.Preprocess{Width: 256, Height: 256, Crop: true}, nil))
	}
}
