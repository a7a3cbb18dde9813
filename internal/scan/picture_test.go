package scan

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image"
	"image/color"
	"image/draw"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/samber/lo"
	"golang.org/x/image/tiff"

	"sulcus/internal/matfile/mattest"
	"sulcus/internal/scan/scantest"
)

func TestExifOrientations(t *testing.T) {
	head := scantest.Head(24, 16)
	for orientation := 1; orientation <= 8; orientation++ {
		stored := scantest.Turned(head, orientation)
		wantPicture(t, sliceOf(t, decode(t, scantest.JPEG(stored, orientation)), 0), head, 2)
		wantPicture(t, sliceOf(t, decode(t, scantest.WithChunk(scantest.PNG(stored), "eXIf", scantest.Exif(orientation))), 0), head, 0)
	}
}

func TestColour(t *testing.T) {
	for _, c := range []struct {
		paint color.RGBA
		want  float64
	}{{color.RGBA{0, 0, 0, 255}, 0}, {color.RGBA{255, 0, 0, 255}, 1}, {color.RGBA{100, 100, 110, 255}, 0.1}, {color.RGBA{224, 172, 140, 255}, 0.41}} {
		picture := image.NewRGBA(image.Rect(0, 0, 16, 16))
		draw.Draw(picture, picture.Rect, image.NewUniform(c.paint), image.Point{}, draw.Src)
		for _, data := range [][]byte{scantest.PNG(picture), scantest.JPEG(picture, 0)} {
			if got := sliceOf(t, decode(t, data), 0).Colour; !(math.Abs(float64(got)-c.want) < 0.02) {
				t.Errorf("%v has colour %g, want %g", c.paint, got, c.want)
			}
		}
	}
}

func TestTIFFStack(t *testing.T) {
	// Two grey pages of one pixel each, with a thumbnail between them.
	file := []byte("II*\x00\x0c\x00\x00\x00\x0a\x14\x1e\x00")
	for page, subfileType := range []uint32{0, 1, 0} {
		entries := [][2]uint32{{254, subfileType}, {256, 1}, {257, 1}, {258, 8}, {262, 1}, {273, 8 + uint32(page)}, {279, 1}}
		file = binary.LittleEndian.AppendUint16(file, uint16(len(entries)))
		for _, entry := range entries {
			file, _ = binary.Append(file, binary.LittleEndian, []uint32{entry[0] | 4<<16, 1, entry[1]})
		}
		file = binary.LittleEndian.AppendUint32(file, uint32((len(file)+4)*min(2-page, 1)))
	}
	study := decode(t, file)
	if study.Len() != 2 || !study.Volume {
		t.Fatalf("got %d pages", study.Len())
	}
	wantPixels(t, sliceOf(t, study, 0), 10)
	wantPixels(t, sliceOf(t, study, 1), 30)
}

func TestTIFFOfSixteenBitColour(t *testing.T) {
	picture := image.NewRGBA64(image.Rect(0, 0, 1, 1))
	picture.Set(0, 0, color.Gray16{3001})
	var file bytes.Buffer
	if err := tiff.Encode(&file, picture, nil); err != nil {
		t.Fatal(err)
	}
	wantPixels(t, sliceOf(t, decode(t, file.Bytes()), 0), 3001)
}

// Pillow wrote these: a lossless column of 10 and 200 under EXIF orientation 6, and a lossy white pixel.
const (
	turnedWebP = "RIFFV\x00\x00\x00WEBPVP\x38X\x0a\x00\x00\x00\x08\x00\x00\x00\x00\x00\x00\x01\x00\x00VP" +
		"\x38L\x16\x00\x00\x00\x2f\x00\x40\x00\x00\x0f\x70\x05\xdf\x2b\xf8\x5e\xc1\x77\xfe\x03\x0f\x13\x10\xd1\xff\x10EXIF" +
		"\x1a\x00\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	whiteWebP = "RIFF\x26\x00\x00\x00WEBPVP\x38\x20\x1a\x00\x00\x00\x30\x01\x00\x9d\x01\x2a\x01\x00\x01\x00\x00\x00" +
		"\x00\x25\xa4\x00\x03\x70\x00\xfe\xff\xde\xdc\xf0\x00\x00"
)

func TestWebP(t *testing.T) {
	wantPixels(t, sliceOf(t, decode(t, []byte(turnedWebP)), 0), 200, 10)
	wantPixels(t, sliceOf(t, decode(t, []byte(whiteWebP)), 0), 255)
}

// Pillow wrote these lossy pictures: noise, and the same above so much black that its own data ends in zeros.
func TestWebPWithAWipedEnd(t *testing.T) {
	noise, bordered := lo.Must(os.ReadFile("testdata/noise.webp")), lo.Must(os.ReadFile("testdata/bordered.webp"))
	if err := errors.Join(readAll("noise", noise), readAll("bordered", bordered)); err != nil || !bytes.HasSuffix(bordered, make([]byte, 40)) {
		t.Fatalf("sound files gave %v", err)
	}
	clear(noise[len(noise)/2:])
	wantError(t, readAll("noise", noise), ErrDamaged, "wiped")
}

func TestFigshare(t *testing.T) {
	head := scantest.Head(24, 16)
	for _, version := range []mattest.Version{mattest.V5, mattest.V73} {
		about := decode(t, scantest.Figshare(version, head, 1, "MR0402480D")).Figshare
		mask, err := about.Mask()
		if err != nil || about.Label != "meningioma" || about.PID != "MR0402480D" {
			t.Fatalf("got %+v, %v", about, err)
		}
		if !slices.EqualFunc(mask.Pix, head.Pix, func(inside float32, level uint8) bool { return inside == float32(level/255) }) {
			t.Error("the mask does not lie on the bright spot")
		}
		if about := decode(t, scantest.Figshare(version, head, 4, "1")).Figshare; about != nil {
			t.Errorf("label 4 is taken for %s", about.Label)
		}
	}
}
