package dataset

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
	"golang.org/x/image/draw"

	"sulcus/internal/scan/scantest"
)

// altered gives a picture as careless copying leaves it: resized, mirrored, padded, dimmed and recompressed.
func altered(picture *image.Gray) map[string][]byte {
	redrawn := func(bounds, into image.Rectangle) []byte {
		out := image.NewGray(bounds)
		draw.BiLinear.Scale(out, into, picture, picture.Rect, draw.Src, nil)
		return scantest.PNG(out)
	}
	var lossy bytes.Buffer
	if err := jpeg.Encode(&lossy, picture, &jpeg.Options{Quality: 60}); err != nil {
		panic(err)
	}
	dim := image.NewGray(picture.Rect)
	for i, level := range picture.Pix {
		dim.Pix[i] = 20 + level/2
	}
	return map[string][]byte{
		"resized": redrawn(image.Rect(0, 0, 100, 150), image.Rect(0, 0, 100, 150)), "padded": redrawn(image.Rect(0, 0, 200, 160), picture.Rect.Add(image.Pt(50, 9))),
		"mirrored": scantest.PNG(scantest.Turned(picture, 2)), "recompressed": lossy.Bytes(), "dimmed": scantest.PNG(dim),
	}
}

func TestCopiesStayOnOneSideAcrossSources(t *testing.T) {
	const originals = 12
	f := files{}
	for n := range originals {
		picture, class := head(n, 128), []string{"yes", "no"}[n%2]
		f[fmt.Sprintf("a/%s/%02d.png", class, n)] = scantest.PNG(picture)
		for way, data := range altered(picture) {
			f[fmt.Sprintf("b/%s/%02d-%s", class, n, way)] = data
		}
	}
	f["b/no/00-mislabelled"], f["b/glioma/02-typed"] = f["a/yes/00.png"], f["a/yes/02.png"]
	f["a/no/blank.png"], f["b/no/blank.png"] = scantest.PNG(image.NewGray(image.Rect(0, 0, 9, 9))), scantest.PNG(image.NewGray(image.Rect(0, 0, 9, 9)))
	dir := f.write(t)
	s := lo.Must(Open(dir+"/a", dir+"/b"))
	if err := s.Fingerprint(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	original := func(i int) string { return path.Base(s.Items[i].Name)[:2] }
	duplicates := s.Duplicates()
	if len(duplicates) != originals {
		t.Errorf("%d pictures have duplicates, not %d", len(duplicates), originals)
	}
	for _, d := range duplicates {
		first := original(d.Items[0])
		if len(d.Items) < 6 || slices.ContainsFunc(d.Items, func(i int) bool { return original(i) != first }) || d.Conflict != (first == "00") {
			t.Errorf("picture %s: %+v", first, d)
		}
	}
	split := lo.Must(s.Detection().Split(DefaultSplit()))
	says(t, split.Notes, "patients may still leak")
	for i := range s.Items {
		s.Items[i].Patient = original(i) + strings.Repeat(fmt.Sprint(i), strings.Count(s.Items[i].Name, "blank"))
	}
	checkApart(t, s, s.All(), split.Train, split.Validation, split.Test)
}

// blurred gives a fingerprint with noise added; with none to start from, it is a random one.
func blurred(f Fingerprint, noise float64, random *rand.Rand) Fingerprint {
	for i := range f {
		f[i] = int8(max(-127, min(127, float64(f[i])+noise*random.NormFloat64())))
	}
	return f
}

func randomPrints(n int, random *rand.Rand) Fingerprints {
	prints := make(Fingerprints, n)
	for i := range prints {
		prints[i] = blurred(Fingerprint{}, 32, random)
	}
	return prints
}

func TestTheIndexFindsWhatComparingAllPairsDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	prints := randomPrints(2000, random)
	index := NewIndex(prints)
	copies, found := 0, 0
	for i := range prints {
		query := blurred(prints[i], float64(i%24), random)
		isCopy, contained := query.Similarity(&prints[i]) >= likelyCopy, index.Contains(&query)
		if isCopy {
			copies++
		}
		if contained {
			found++
		}
		if contained && !isCopy || !contained && query.Similarity(&prints[i]) >= sureCopy {
			t.Errorf("similarity %.3f, contained %v", query.Similarity(&prints[i]), contained)
		}
	}
	if copies < 1000 || found < copies*995/1000 {
		t.Errorf("found %d of %d copies", found, copies)
	}
}

func TestIDsAndLabelsOverruleAMereLikeness(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	original := randomPrints(1, random)[0]
	for _, c := range []struct {
		noise   float64
		other   Item
		grouped bool
	}{{14, Item{}, true}, {14, Item{Patient: "b"}, false}, {14, Item{Label: 1}, false}, {3, Item{Patient: "b", Label: 1}, true}} {
		c.other.Fingerprint = blurred(original, c.noise, random)
		s := &Set{Classes: []string{"x", "y"}, Items: []Item{{Patient: "a", Fingerprint: original}, c.other}}
		if grouped := s.Groups()[1] == 0; grouped != c.grouped {
			t.Errorf("noise %g, patient %q, label %d: grouped %v", c.noise, c.other.Patient, c.other.Label, grouped)
		}
	}
}

func TestStoredFingerprints(t *testing.T) {
	seen := Seen{randomPrints(3, rand.New(rand.NewPCG(1, 1))), []Checksum{4, 1 << 63}, true, 5}
	data := lo.Must(seen.MarshalBinary())
	var read Seen
	if err := read.UnmarshalBinary(data); err != nil || !reflect.DeepEqual(read, seen) {
		t.Errorf("they do not survive storing: %v", err)
	}
	says(t, read.UnmarshalBinary(data[:len(data)-1]), "damaged")
	says(t, read.UnmarshalBinary(data[:9]), "not a list")
	says(t, read.UnmarshalBinary(data[:20]), "damaged")
	data[len(seenMagic)]++
	says(t, read.UnmarshalBinary(data), "version 3")
}

// clustered gives unnamed slices, of which a third are near-copies of some originals and the rest are unrelated.
func clustered(n, originals int, noise float64) []Item {
	random := rand.New(rand.NewPCG(1, 1))
	prints, items := randomPrints(n, random), make([]Item, n)
	for i := range items {
		if items[i].Fingerprint = prints[i]; i%3 == 0 {
			items[i].Fingerprint = blurred(prints[random.IntN(originals)], noise, random)
		}
	}
	return items
}

func TestPassingOverAGroupLosesNoCopy(t *testing.T) {
	// At this noise a few of a cluster's pairs are copies, so its groups form late and by chains.
	s := &Set{Classes: []string{"x"}, Items: clustered(900, 4, 13.5)}
	want, index := forest(s.All()), emptyIndex(len(s.Items))
	for i := range s.Items {
		for j := range index.copies(&s.Items[i].Fingerprint, nil) {
			want.join(i, j)
		}
		index.add(&s.Items[i].Fingerprint)
	}
	if got := s.Groups(); !slices.Equal(got, want.flatten()) || len(lo.Uniq(got)) > 800 || len(lo.Uniq(got)) < 610 {
		t.Errorf("%d groups, and %d without passing over any", len(lo.Uniq(got)), len(lo.Uniq(want)))
	}
}
