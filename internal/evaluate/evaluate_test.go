package evaluate

import (
	"encoding/json"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"sulcus/assets"
	"sulcus/internal/classify"
	"sulcus/internal/dataset"
	"sulcus/internal/metrics"
	"sulcus/internal/phantom"
	"sulcus/internal/scan/scantest"
	"sulcus/kernels"
	"sulcus/kernels/cpu"
)

func phantomPool(t *testing.T) *classify.Pool {
	pool := lo.Must(classify.NewPool(lo.Must(assets.Load("phantom", 0)), func() kernels.Backend { return cpu.New(1) }))
	t.Cleanup(pool.Close)
	return pool
}

// manifest draws a slice for each row of "class drawn, label, patient", with its mask unless it is mislabelled as healthy.
func manifest(t *testing.T, rows ...string) *dataset.Set {
	text := "image,label,patient,mask\n"
	var files []scantest.File
	for n, row := range rows {
		cells := strings.Fields(row)
		picture, mask := phantom.NewPatient(cells[0], uint64(9000+n)).Slice(0, 128)
		if dataset.CanonicalClass(cells[1]) == "no_tumor" {
			clear(mask.Pix)
		}
		files = append(files, scantest.File{Name: fmt.Sprint("&", n), Data: scantest.PNG(picture)}, scantest.File{Name: fmt.Sprint("m", n), Data: scantest.PNG(mask)})
		text += fmt.Sprintf("&%d,%s,%s,m%d\n", n, cells[1], cells[2], n)
	}
	return lo.Must(dataset.Open(scantest.Write(t, append(files, scantest.File{Name: "labels.csv", Data: []byte(text)})...)))
}

func counts(t *testing.T, name string, r *metrics.Rate, count, total int) {
	t.Helper()
	if r == nil || r.Count != count || r.Total != total {
		t.Errorf("%s is %+v, not %d of %d", name, r, count, total)
	}
}

func TestClassesAreMatchedByName(t *testing.T) {
	pool := phantomPool(t)
	set := manifest(t, "pituitary Pituitary_Tumor a", "meningioma MENINGIOMA b", "healthy notumor c", "healthy pituitary d")
	m := lo.Must(Measure(dataset.Protocol{}, lo.Must(Score(t.Context(), pool, set, nil, nil))))
	counts(t, "accuracy", m.BySlice, 3, 4)
	counts(t, "missed", m.Missed, 1, 3)
	counts(t, "suspected", m.Suspected, 0, 1)
	counts(t, "pointed", m.Pointed, 2, 2)

	for _, labels := range [][2]string{{"lymphoma", "no"}, {"lymphoma", "yes"}} {
		_, err := Score(t.Context(), pool, manifest(t, "glioma "+labels[0]+" a", "glioma "+labels[1]+" b"), nil, nil)
		if text := fmt.Sprint(err); !strings.Contains(text, "named lymphoma:") || !strings.Contains(text, "glioma, meningioma, pituitary, no_tumor") {
			t.Errorf("an unknown class gave: %s", text)
		}
	}
}

func TestTumourOrNoneIsScoredAgainstTypesOnEitherSide(t *testing.T) {
	set := manifest(t, "glioma yes a", "pituitary yes b", "healthy no c", "meningioma no d")
	m := lo.Must(Measure(dataset.Protocol{}, lo.Must(Score(t.Context(), phantomPool(t), set, nil, nil))))
	if want := "[[2 0] [1 1]]"; fmt.Sprint(m.Confusion) != want {
		t.Errorf("confusion %v, not %s", m.Confusion, want)
	}
	v := lo.Must(newView([]string{"glioma", "no_tumor"}, []string{"No", "Yes"}))
	if c := v.caseOf(classify.Verdict{Class: 1, Probabilities: []float64{0.25, 0.75}}, "glioma", 0); c.Truth != c.Predicted || c.Probabilities[c.Truth] != 0.75 {
		t.Errorf("a detector's yes on a glioma is %+v", c)
	}
}

func TestTrainingImagesAndTheirPatientsAreSetAside(t *testing.T) {
	set := manifest(t, "glioma glioma a", "glioma glioma a", "glioma glioma b", "glioma pituitary c")
	scored := lo.Must(Score(t.Context(), phantomPool(t), set, nil, nil))
	for _, c := range []struct {
		trained                []int
		right, slices, related int
		inflated               bool
	}{{[]int{0}, 1, 2, 1, false}, {[]int{0, 2, 3}, 1, 1, 1, true}, {set.All(), 3, 4, 0, true}} {
		scored.TrainedOn(set.Seen(c.trained))
		m := lo.Must(Measure(dataset.Protocol{}, scored))
		counts(t, fmt.Sprint("accuracy without ", c.trained), m.BySlice, c.right, c.slices)
		if m.Inflated != c.inflated || m.Trained.Images != len(c.trained) || m.Trained.Related != c.related {
			t.Errorf("trained on %v: inflated %v, %+v", c.trained, m.Inflated, m.Trained)
		}
		if c.slices < 4 {
			counts(t, "accuracy with them", m.Trained.With.BySlice, 3, 4)
		}
	}
}

func TestOtherSlicesOfTrainingPatientsAreKnownByTheirIDs(t *testing.T) {
	set := manifest(t, "glioma glioma a", "glioma glioma a", "glioma glioma b", "glioma pituitary c")
	lo.Must0(set.Fingerprint(t.Context(), nil))
	for _, c := range []struct {
		scored          []int
		slices, related int
		inflated        bool
	}{{[]int{2, 3}, 2, 0, false}, {[]int{1, 2, 3}, 2, 1, false}, {[]int{1}, 1, 1, true}} {
		scored := lo.Must(Score(t.Context(), phantomPool(t), set, c.scored, nil))
		scored.TrainedOn(set.Seen([]int{0}))
		if m := lo.Must(Measure(dataset.Protocol{}, scored)); m.Slices != c.slices || m.Inflated != c.inflated || m.Trained.Images != 0 || m.Trained.Related != c.related {
			t.Errorf("scoring %v: %d slices, inflated %v, %+v", c.scored, m.Slices, m.Inflated, m.Trained)
		}
	}
}

func TestVolumesAreScoredAsStudies(t *testing.T) {
	volume := func(name, class string, seed uint64) scantest.File {
		var stack []*image.Gray
		for n := range 4 {
			picture, _ := phantom.NewPatient(class, seed).Slice(float64(n)/4-0.4, 128)
			stack = append(stack, picture)
		}
		return scantest.File{Name: name, Data: scantest.NIfTI{}.Bytes(scantest.Stack(5, stack...))}
	}
	set := lo.Must(dataset.Open(scantest.Write(t,
		volume("no/1.nii", "healthy", 1), volume("no/2.nii", "glioma", 2), volume("glioma/3.nii", "glioma", 3), volume("glioma/4.nii", "healthy", 4))))
	m := lo.Must(Measure(dataset.Protocol{}, lo.Must(Score(t.Context(), phantomPool(t), set, nil, nil))))
	counts(t, "slices", m.BySlice, 8, 16)
	counts(t, "right", m.Studies.Right, 2, 4)
	counts(t, "flagged", m.Studies.Flagged, 1, 2)
	counts(t, "cleared", m.Studies.Cleared, 1, 2)
}

func TestPooledFoldsAreWrittenAndMarked(t *testing.T) {
	pool, dir := phantomPool(t), t.TempDir()
	set := manifest(t, "glioma glioma a", "glioma pituitary b", "healthy glioma c", "healthy no d")
	if err := set.Fingerprint(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	folds := []*Scored{lo.Must(Score(t.Context(), pool, set, []int{0, 1}, nil)), lo.Must(Score(t.Context(), pool, set, []int{2, 3}, nil))}
	run := Run{
		Protocol: dataset.Protocol{By: dataset.BySlice, Inflated: true}, Extra: map[string]any{"train_slices_per_second": 7},
		Curves: []Curve{{Loss: []float64{2, 1}, ValidationAccuracy: []float64{0.5, 0.6}}},
	}
	m := lo.Must(Write(t.Context(), dir, run, folds...))
	var file struct {
		Accuracy float64
		Inflated bool
		Speed    int `json:"train_slices_per_second"`
		Folds    []Part
	}
	err := json.Unmarshal(lo.Must(os.ReadFile(filepath.Join(dir, MetricsFile))), &file)
	if err != nil || file.Accuracy != 0.5 || !file.Inflated || file.Speed != 7 || len(file.Folds) != 2 {
		t.Errorf("metrics.json holds %+v (%v)", file, err)
	}
	if len(m.mistakes) != 2 || m.mistakes[0].item != 2 {
		t.Errorf("the cleared tumour is not the first of two mistakes: %+v", m.mistakes)
	}
	page := string(lo.Must(os.ReadFile(filepath.Join(dir, ReportFile))))
	if strings.Contains(page, "<img") || strings.Contains(page, dir) || !strings.Contains(page, `href="mistakes/02.png"`) || !strings.Contains(page, "/&amp;2<") {
		t.Error("the report should link to its pictures by name, and hold neither scans nor this machine's paths")
	}
	titles := regexp.MustCompile(`<h3>[^<]*|<caption>[^<]*|class="value">.*?</div>`).FindAllString(page, -1)
	for _, figure := range m.Figures() {
		titles = append(titles, figure.Value)
	}
	if i := slices.IndexFunc(titles, func(title string) bool { return !strings.Contains(title, inflatedMark) }); i >= 0 || len(titles) < 20 {
		t.Errorf("figure %d is not marked as inflated: %q", i, titles)
	}

	lo.Must(Write(t.Context(), dir, Run{}, folds[0]))
	if pictures := lo.Must(os.ReadDir(filepath.Join(dir, mistakesFolder))); len(pictures) != 1 {
		t.Errorf("%d pictures are left for one mistake", len(pictures))
	}
}
