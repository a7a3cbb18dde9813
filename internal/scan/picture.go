package scan

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"image"
	"image/color"
	stdjpeg "image/jpeg"
	"image/png"
	"io"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"

	"sulcus/internal/codec"
	"sulcus/internal/codec/greypng"
	"sulcus/internal/codec/jpeg"
)

// A pictureFormat is a format that holds pixels and nothing of the patient.
type pictureFormat struct {
	name   string
	config func(io.Reader) (image.Config, error)
	decode func(file []byte) (samples, view, error)
	// exif finds the TIFF structure that holds the picture's orientation. It may be nil.
	exif func(file []byte) []byte
}

var (
	pngFormat  = pictureFormat{"PNG", png.DecodeConfig, decodePNG, pngExif}
	jpegFormat = pictureFormat{"JPEG", stdjpeg.DecodeConfig, decodeJPEG, jpegExif}
	bmpFormat  = pictureFormat{"BMP", explained(bmp.DecodeConfig), generally(bmp.Decode), nil}
)

func (f pictureFormat) read(file File, stream *bufio.Reader) (*Study, error) {
	config, err := f.measure(stream)
	if err != nil {
		return nil, err
	}
	return &Study{
		Name:  file.Name,
		Facts: Facts{Format: f.name, Size: [3]int{config.Width, config.Height, 1}},
		source: pages{1, func(int) (*Slice, error) {
			data, err := file.ReadAll()
			if err != nil {
				return nil, err
			}
			grey, stored, err := f.decode(data)
			if err != nil {
				return nil, err
			}
			if f.exif != nil {
				stored = stored.oriented(exifOrientation(f.exif(data)))
			}
			return grey.cut(stored), nil
		}},
	}, nil
}

func (f pictureFormat) measure(content io.Reader) (image.Config, error) {
	config, err := f.config(content)
	if variant, ok := errors.AsType[stdjpeg.UnsupportedError](err); ok {
		return config, unreadable(variant.Error(), "save it as PNG")
	} else if err != nil {
		return config, err
	}
	return config, checkPixels(int64(config.Width), int64(config.Height))
}

// explained tells a variant that has no reader from damage.
func explained[T any](read func(io.Reader) (T, error)) func(io.Reader) (T, error) {
	return func(content io.Reader) (T, error) {
		result, err := read(content)
		if _, variant := errors.AsType[tiff.UnsupportedError](err); variant || errors.Is(err, bmp.ErrUnsupported) {
			err = unreadable(err.Error(), "save it as PNG")
		}
		return result, err
	}
}

// generally adapts a decoder of the standard kind.
func generally(decode func(io.Reader) (image.Image, error)) func([]byte) (samples, view, error) {
	return func(file []byte) (samples, view, error) {
		picture, err := decode(bytes.NewReader(file))
		if err != nil {
			return samples{}, view{}, err
		}
		grey, stored := pictureSamples(picture)
		return grey, stored, nil
	}
}

// decodePNG leaves to the standard library what is not plain grey.
func decodePNG(file []byte) (samples, view, error) {
	picture, buffer := greypng.Decode(file, MaxPixels)
	if picture == nil {
		return generally(png.Decode)(file)
	}
	grey, stored := pictureSamples(picture)
	grey.borrowed = buffer
	return grey, stored, nil
}

// decodeJPEG leaves to the standard library only the rarer kinds, such as progressive and CMYK.
func decodeJPEG(file []byte) (samples, view, error) {
	luma, err := jpeg.DecodeLuma(file, MaxPixels)
	if errors.Is(err, codec.ErrUnsupported) {
		return generally(stdjpeg.Decode)(file)
	} else if err != nil {
		return samples{}, view{}, err
	}
	var mixer greyer
	if luma.Chroma > 0 {
		energy := 0
		for _, y := range luma.Pix {
			energy += int(y) * int(y)
		}
		mixer = greyer{chroma: luma.Chroma * luma.Chroma, luma: float64(energy) / float64(len(luma.Pix))}
	}
	return samples{values: array[uint8](luma.Pix), rescale: identity, colour: mixer.colour(), borrowed: luma.Pix}, rowMajor(luma.Width, luma.Height), nil
}

// pictureSamples takes the stored numbers as they are: colour profiles and gamma are ignored, and what is
// transparent lies on black.
func pictureSamples(picture image.Image) (samples, view) {
	width, height := picture.Bounds().Dx(), picture.Bounds().Dy()
	strided := func(stride int) view { return view{width: width, height: height, stepX: 1, stepY: stride} }
	switch p := picture.(type) {
	case *image.Gray:
		return samples{values: array[uint8](p.Pix), rescale: identity}, strided(p.Stride)
	case *image.Gray16:
		return samples{values: overlay[uint16](p.Pix, binary.BigEndian), rescale: identity}, strided(p.Stride / 2)
	case *image.RGBA:
		return greyOf(len(p.Pix)/4, func(i int) (_, _, _ uint32) {
			return uint32(p.Pix[4*i]), uint32(p.Pix[4*i+1]), uint32(p.Pix[4*i+2])
		}), strided(p.Stride / 4)
	case *image.Paletted:
		var colours [256][3]uint32
		for i, c := range p.Palette[:min(len(p.Palette), len(colours))] {
			red, green, blue, _ := c.RGBA()
			colours[i] = [3]uint32{red >> 8, green >> 8, blue >> 8}
		}
		return greyOf(len(p.Pix), func(i int) (_, _, _ uint32) {
			c := &colours[p.Pix[i]]
			return c[0], c[1], c[2]
		}), strided(p.Stride)
	}
	// The rest answer in 16 bits, already multiplied by alpha.
	wide, shift := picture.(image.RGBA64Image), 8
	if model := picture.ColorModel(); model == color.RGBA64Model || model == color.NRGBA64Model {
		shift = 0
	}
	return greyOf(width*height, func(i int) (_, _, _ uint32) {
		c := wide.RGBA64At(i%width, i/width)
		return uint32(c.R >> shift), uint32(c.G >> shift), uint32(c.B >> shift)
	}), strided(width)
}
