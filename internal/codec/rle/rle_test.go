package rle

import (
	"errors"
	"testing"

	"pgregory.net/rapid"

	"sulcus/internal/codec"
	"sulcus/internal/codec/codectest"
	"sulcus/internal/codec/encodetest"
)

func TestMain(m *testing.M) { codectest.Main(m) }

func frameOf(img *codec.Image) Frame {
	return Frame{Width: img.Width, Height: img.Height, Components: img.Components, BitsAllocated: img.Precision}
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := codectest.Picture(t, rapid.IntRange(1, 3).Draw(t, "components"), rapid.SampledFrom([]int{8, 16, 32}).Draw(t, "bits"))
		got, err := frameOf(want).Decode(encodetest.RLE(want), codectest.Limit)
		if err != nil || codectest.Difference(t, got, want) != 0 {
			t.Fatal("the samples changed: ", err)
		}
	})
}

func TestOtherEncoders(t *testing.T) {
	for _, c := range codectest.Load(t, "testdata/rle.json.gz") {
		codectest.CheckAll(t, frameOf(&c.Want).Decode, []codectest.Case{c}, 1)
	}
}

func TestFramesThatDoNotFitTheHeader(t *testing.T) {
	stream := encodetest.RLE(codec.NewImage(4, 4, 1, 16))
	for frame, want := range map[Frame]error{
		{4, 4, 1, 8}: codec.ErrMalformed, {4, 5, 1, 16}: codec.ErrMalformed, {0, 4, 1, 16}: codec.ErrMalformed,
		{4, 4, 1, 12}: codec.ErrUnsupported, {1 << 40, 1 << 40, 1, 16}: codec.ErrTooLarge,
	} {
		if _, err := frame.Decode(stream, codectest.Limit); !errors.Is(err, want) {
			t.Errorf("%+v: got %v, want %v", frame, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	c := codectest.Find(f, codectest.Load(f, "testdata/rle.json.gz"), "1x16")
	codectest.Fuzz(f, frameOf(&c.Want).Decode, c.Stream)
}
