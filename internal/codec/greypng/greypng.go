// Package greypng decodes plain grey PNG files, as most slices and masks are, faster than image/png and to the
// same pixels. It must not judge a file: whatever is unusual or damaged, it leaves to that package.
package greypng

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"

	"sulcus/internal/codec"
	"sulcus/internal/inflate"
)

// Decode returns an [image.Gray] or an [image.Gray16], and the memory under it, which is from [codec.Buffers].
// It returns nil for any file that it does not take.
func Decode(file []byte, maxPixels int) (image.Image, []byte) {
	header, packed := chunks(file)
	// Colour type, compression, filtering and interlacing are all zero.
	if len(header) != 13 || binary.BigEndian.Uint32(header[9:]) != 0 {
		return nil, nil
	}
	width, height, depth := int(binary.BigEndian.Uint32(header)), int(binary.BigEndian.Uint32(header[4:])), int(header[8])
	if depth == 0 || 16%depth != 0 || codec.Format("PNG").CheckSize(width, height, 1, maxPixels) != nil {
		return nil, nil
	}
	stride := (width*depth + 7) / 8
	filtered, spread := (1+stride)*height, 0
	if filtered > inflate.MaxRatio*len(packed) {
		return nil, nil
	}
	if depth < 8 {
		spread = stride*height*8/depth + 8
	}
	buffer := codec.Buffers.Get(filtered + spread)
	if inflate.FillZlib(buffer[:filtered], packed) != nil || !unfilter(buffer[:filtered], stride, (depth+7)/8) {
		return nil, nil
	}
	rows, bounds := buffer[:stride*height], image.Rect(0, 0, width, height)
	switch depth {
	case 16:
		return &image.Gray16{Pix: rows, Stride: stride, Rect: bounds}, buffer
	case 8:
		return &image.Gray{Pix: rows, Stride: stride, Rect: bounds}, buffer
	}
	spreadBits(buffer[filtered:], rows, depth)
	return &image.Gray{Pix: buffer[filtered:], Stride: stride * 8 / depth, Rect: bounds}, buffer
}

// chunks returns the header and the image data of a whole file that has neither palette nor transparency.
func chunks(file []byte) (header, packed []byte) {
	rest, ok := bytes.CutPrefix(file, []byte("\x89PNG\r\n\x1a\n"))
	for previous := ""; ok && len(rest) >= 12; {
		end := 8 + int(binary.BigEndian.Uint32(rest))
		if end+4 > len(rest) || crc32.ChecksumIEEE(rest[4:end]) != binary.BigEndian.Uint32(rest[end:]) {
			break
		}
		kind, body := string(rest[4:8]), rest[8:end:end]
		switch {
		case (kind == "IHDR") != (previous == ""), kind == "PLTE", kind == "tRNS":
			return nil, nil
		case kind == "IHDR":
			header = body
		case kind == "IDAT" && packed == nil:
			packed = body
		case kind == "IDAT":
			packed, ok = append(packed, body...), previous == kind
		case kind == "IEND" && len(body) == 0:
			return header, packed
		}
		previous, rest = kind, rest[end+4:]
	}
	return nil, nil
}

// unfilter closes up rows that each begin with their filter's number, and undoes it (PNG, third edition, section 9).
// A pixel has step bytes. It reports whether all the filters were known.
func unfilter(data []byte, stride, step int) bool {
	above := make([]byte, stride)
	for y := range len(data) / (1 + stride) {
		filter, row := data[y*(1+stride)], data[y*stride:][:stride]
		copy(row, data[y*(1+stride)+1:])
		if filter > 4 {
			return false
		}
		for first := 0; first < step && filter > 0; first++ {
			predict(filter, row[first:], above[first:], step)
		}
		above = row
	}
	return true
}

// predict adds a filter's prediction to every step-th byte of a row.
func predict(filter byte, row, above []byte, step int) {
	above = above[:len(row)]
	var left, corner int
	switch filter {
	case 1:
		for i := 0; i < len(row); i += step {
			left += int(row[i])
			row[i] = byte(left)
		}
	case 2:
		for i := 0; i < len(row); i += step {
			row[i] += above[i]
		}
	case 3:
		for i := 0; i < len(row); i += step {
			left = int(row[i] + byte((left+int(above[i]))>>1))
			row[i] = byte(left)
		}
	default:
		for i := 0; i < len(row); i += step {
			up := int(above[i])
			left, corner = int(row[i]+byte(paeth(left, up, corner))), up
			row[i] = byte(left)
		}
	}
}

// paeth picks the neighbour nearest to left + up − corner. It has no branch, which noise would make a wrong guess.
func paeth(left, up, corner int) int {
	distance := func(d int) int { return max(d, -d) }
	toLeft, toUp, toCorner := distance(up-corner), distance(left-corner), distance(left+up-2*corner)
	other := up ^ (up^corner)&((toCorner-toUp)>>63)
	return left ^ (left^other)&((min(toUp, toCorner)-toLeft)>>63)
}

// spreadBits gives each sample of under eight bits a byte, with white at 255. The pixels need eight bytes to spare.
func spreadBits(pixels, packed []byte, depth int) {
	var levels [256]uint64
	perByte, white := 8/depth, uint64(1)<<depth-1
	for b := range levels {
		for i := range perByte {
			levels[b] |= uint64(b) >> (8 - depth*(i+1)) & white * (255 / white) << (8 * i)
		}
	}
	for i, b := range packed {
		binary.LittleEndian.PutUint64(pixels[i*perByte:], levels[b])
	}
}
