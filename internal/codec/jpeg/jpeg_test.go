package jpeg

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	stdjpeg "image/jpeg"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"sulcus/internal/codec"
	"sulcus/internal/codec/codectest"
	"sulcus/internal/codec/encodetest"
)

func TestMain(m *testing.M) { codectest.Main(m) }

func decodeLuma(data []byte, maxPixels int) (*codec.Image, error) {
	luma, err := DecodeLuma(data, maxPixels)
	if err != nil {
		return nil, err
	}
	return codectest.Grey(luma.Width, luma.Height, luma.Pix), nil
}

func TestOtherEncoders(t *testing.T) {
	codectest.CheckAll(t, Decode, codectest.Load(t, "testdata/jpeg.json.gz"), 2)
	codectest.CheckAll(t, decodeLuma, codectest.Load(t, "testdata/luma.json.gz"), 2)
}

func TestLosslessRoundTrip(t *testing.T) {
	halfTurn := &codec.Image{Width: 3, Height: 1, Components: 1, Precision: 16, Samples: []int32{0, 32768, 0}}
	rapid.Check(t, func(t *rapid.T) {
		picture := codectest.Picture(t, rapid.IntRange(1, 4).Draw(t, "components"), rapid.IntRange(2, 16).Draw(t, "bits"))
		for _, want := range []*codec.Image{picture, halfTurn} {
			got, err := Decode(encodetest.LosslessJPEG(want), codectest.Limit)
			if err != nil || codectest.Difference(t, got, want) != 0 {
				t.Fatal("the samples changed: ", err)
			}
		}
	})
}

func encodeBaseline(t rapid.TB, img image.Image, quality int) []byte {
	var out bytes.Buffer
	if err := stdjpeg.Encode(&out, img, &stdjpeg.Options{Quality: quality}); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestBaselineAgreesWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		picture := codectest.Picture(t, 1, 8)
		grey := image.NewGray(image.Rect(0, 0, picture.Width, picture.Height))
		for i, v := range picture.Samples {
			grey.Pix[i] = uint8(v)
		}
		stream := encodeBaseline(t, grey, rapid.IntRange(1, 100).Draw(t, "quality"))
		theirs, err := stdjpeg.Decode(bytes.NewReader(stream))
		if err != nil {
			t.Fatal(err)
		}
		for i := range picture.Samples {
			picture.Samples[i] = int32(theirs.(*image.Gray).GrayAt(i%picture.Width, i/picture.Width).Y)
		}
		for _, decode := range []codec.Decoder{Decode, decodeLuma} {
			if ours, err := decode(stream, codectest.Limit); err != nil || codectest.Difference(t, ours, picture) > 1 {
				t.Fatal("the samples differ: ", err)
			}
		}
	})
}

// Even sums that overflow must agree, or a damaged file would give each machine its own picture.
func TestVectorTransformGivesTheSameBits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var b block
		for range rapid.IntRange(1, 100).Draw(t, "coefficients") {
			b[rapid.IntRange(0, 63).Draw(t, "place")] = rapid.Int32().Draw(t, "value") >> rapid.IntRange(0, 31).Draw(t, "shift")
		}
		var got, want [8 * 11]uint8
		inverse(want[:], 11, []block{b}, []int{2}, 8)
		if inverse8(got[:], 11, []block{b}, []int{2}); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestChromaIsTheDistanceFromGrey(t *testing.T) {
	for _, tint := range []struct{ cb, cr int }{{0, 0}, {3, 4}, {-30, 40}} {
		img := image.NewYCbCr(image.Rect(0, 0, 32, 32), image.YCbCrSubsampleRatio444)
		for i := range img.Y {
			sign := 1 - i&4/2 // stripes, whose mean is grey
			img.Y[i], img.Cb[i], img.Cr[i] = uint8(i), uint8(128+sign*tint.cb), uint8(128+tint.cr)
		}
		luma, err := DecodeLuma(encodeBaseline(t, img, 100), codectest.Limit)
		if want := math.Hypot(float64(tint.cb), float64(tint.cr)); err != nil || !(math.Abs(luma.Chroma-want) <= want/20) {
			t.Errorf("tint %v: got %+v, %v", tint, luma.Chroma, err)
		}
	}
}

func TestWhatIsLeftToOtherDecoders(t *testing.T) {
	cases := codectest.Load(t, "testdata/jpeg.json.gz")
	baseline := encodeBaseline(t, image.NewPaletted(image.Rect(0, 0, 8, 8), color.Palette{color.White}), 90)
	for name, stream := range map[string][]byte{
		"progressive": bytes.Replace(baseline, []byte{0xff, sofBaseline}, []byte{0xff, sofProgressive}, 1),
		"arithmetic":  bytes.Replace(baseline, []byte{0xff, sofBaseline}, []byte{0xff, 0xc9}, 1),
		"RGB":         codectest.Find(t, cases, "3x8 -rgb").Stream,
		"12 bits":     codectest.Find(t, cases, "1x12 -quality").Stream,
		"lossless":    codectest.Find(t, cases, "-lossless").Stream,
	} {
		if _, err := DecodeLuma(stream, codectest.Limit); !errors.Is(err, codec.ErrUnsupported) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestALostRestartIntervalIsNoticed(t *testing.T) {
	stream := codectest.Find(t, codectest.Load(t, "testdata/jpeg.json.gz"), "1x8 -restart").Stream
	stream = slices.Delete(stream, bytes.Index(stream, []byte{0xff, 0xd0}), bytes.Index(stream, []byte{0xff, 0xd1}))
	if _, err := Decode(stream, codectest.Limit); !errors.Is(err, codec.ErrMalformed) {
		t.Error(err)
	}
}

func TestAWipedEndIsNoticed(t *testing.T) {
	// The first code of these tables ends a block, so zeros decode to flat blocks long before they run out.
	table := func(class byte) []byte { return append([]byte{0xff, dht, 0, 20, class << 4, 1}, make([]byte, 16)...) }
	head, _, _ := bytes.Cut(encodeBaseline(t, image.NewGray(image.Rect(0, 0, 16, 16)), 90), []byte{0xff, 0xda})
	whole := slices.Concat(head, table(0), table(1), []byte{0xff, 0xda, 0, 8, 1, 1, 0, 0, 63, 0}, []byte{0})
	for end, want := range map[string]error{"": nil, "\xff\xd9": nil, string(make([]byte, 20)): codec.ErrMalformed} {
		if _, err := DecodeLuma(append(whole, end...), codectest.Limit); !errors.Is(err, want) {
			t.Errorf("ending in %q: got %v, want %v", end, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	codectest.Fuzz(f, Decode, codectest.Streams(codectest.Load(f, "testdata/jpeg.json.gz"))...)
}

func FuzzDecodeLuma(f *testing.F) {
	codectest.Fuzz(f, decodeLuma, codectest.Streams(codectest.Load(f, "testdata/luma.json.gz"))...)
}
