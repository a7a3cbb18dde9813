package classify_test

import (
	"bytes"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"sulcus/internal/classify"
	"sulcus/internal/scan"
	"sulcus/model"
)

func TestSummaries(t *testing.T) {
	m := &model.Model{Metadata: model.Metadata{
		Classes: []string{"glioma", "meningioma", model.NoTumor}, Abstention: &model.Abstention{Confidence: 0.8, Clearance: 0.8},
	}}
	kinds := map[rune]classify.Verdict{
		'.': {Status: classify.OK, Label: model.NoTumor, Class: 2, Probabilities: []float64{0.01, 0.01, 0.98}},
		'G': {Status: classify.OK, Label: "glioma", Probabilities: []float64{0.98, 0.01, 0.01}},
		'M': {Status: classify.OK, Label: "meningioma", Class: 1, Probabilities: []float64{0.01, 0.98, 0.01}},
		'g': {Status: classify.Unsure, Probabilities: []float64{0.6, 0.01, 0.39}},
		'n': {Status: classify.Unsure, Class: 2, Probabilities: []float64{0.3, 0.01, 0.69}},
		'?': {Status: classify.Unsupported, Probabilities: []float64{0.98, 0.01, 0.01}},
		' ': {Status: classify.Unsupported, Blank: true, Probabilities: []float64{0.98, 0.01, 0.01}},
		'!': {Status: classify.Error, Reason: "cut off"},
	}
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	study := lo.Must(scan.Decode("study", picture.Bytes())) // it states no gap between slices
	summarise := func(volume string) classify.Record {
		var verdicts []classify.Verdict
		for _, kind := range volume {
			verdicts = append(verdicts, kinds[kind])
		}
		return classify.Summarise(m, study, verdicts)
	}
	for volume, want := range map[string]string{
		"..........":           "ok no_tumor",
		"      ....G.....    ": "ok no_tumor",
		".G..M..G....":         "ok no_tumor",
		"...GGGG......M..":     "ok glioma",
		"...GGGG!.....":        "ok glioma",
		"...GMGM......":        "unsure 4 slices suggest",
		"...ggg.......":        "unsure 3 slices, the first of them number 3",
		".....????.....":       "unsure 4 slices",
		".....!.....":          "unsure no tumour was seen, but 1 of 11",
		"..nnnnnn..":           "unsure no tumour was seen, but the model is unsure",
		"???..????":            "unsupported 7 of 9",
		"    ":                 "unsupported",
		"!!":                   "error cut off",
	} {
		if r := summarise(volume); !r.Summary || !strings.HasPrefix(string(r.Status)+" "+r.Label+r.Reason, want) {
			t.Errorf("%q gives %+v, not %q", volume, r, want)
		}
	}
	if top := summarise("???GG????").TopSlices; len(top) > 0 {
		t.Errorf("a refused study has the suspicious slices %v", top)
	}
	if top := summarise(".G....GGG...").TopSlices; top[0] != 7 || !slices.Contains(top, 1) {
		t.Errorf("the most suspicious slices are %v", top)
	}
}
