package scan

import (
	"bytes"
	"encoding/binary"
	"image"

	"golang.org/x/image/webp"
)

var webpFormat = pictureFormat{"WebP", webp.DecodeConfig, decodeWebP, func(file []byte) []byte { return webpChunk(file, "EXIF") }}

// decodeWebP widens lossy pictures to the full range: VP8 keeps luma between 16 and 235, where JPEG uses all 256 values.
func decodeWebP(file []byte) (samples, view, error) {
	picture, err := webp.Decode(bytes.NewReader(file))
	if err != nil {
		return samples{}, view{}, err
	}
	if isWiped(file, "VP8 ") || isWiped(file, "VP8L") {
		return samples{}, view{}, damaged("its end is wiped")
	}
	var luma []uint8
	switch p := picture.(type) {
	case *image.YCbCr:
		luma = p.Y
	case *image.NYCbCrA:
		luma = p.Y
	}
	for i, y := range luma {
		luma[i] = uint8(min((max(int(y)-16, 0)*255+109)/219, 255))
	}
	grey, stored := pictureSamples(picture)
	return grey, stored, nil
}

// isWiped reports whether coded pixels end in zeros that are no part of them, as an unfinished copy leaves. WebP has
// no checksum, and zeros are valid codes that a black border may well end in, but then the decoder needs them all.
func isWiped(file []byte, kind string) bool {
	needed, endsInZeros := bytes.CutSuffix(webpChunk(file, kind), make([]byte, 32))
	if !endsInZeros {
		return false
	}
	chunk := func(kind string, body []byte) []byte {
		head := binary.LittleEndian.AppendUint32([]byte(kind), uint32(len(body)))
		return append(append(head, body...), make([]byte, len(body)%2)...)
	}
	_, err := webp.Decode(bytes.NewReader(chunk("RIFF", append([]byte("WEBP"), chunk(kind, needed)...))))
	return err == nil
}

func webpChunk(file []byte, kind string) []byte {
	for at := 12; at+8 <= len(file); {
		end := min(at+8+int(binary.LittleEndian.Uint32(file[at+4:])), len(file))
		if signature(file).has(at, kind) {
			return file[at+8 : end]
		}
		at = end + end%2
	}
	return nil
}
