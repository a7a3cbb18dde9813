package scan

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/image/tiff"
)

var tiffFormat = pictureFormat{name: "TIFF", config: explained(tiff.DecodeConfig)}

// tiffPages lists a file's full-size pictures. It leaves out thumbnails and masks.
func tiffPages(file []byte) ([]directory, error) {
	const subfileTypeTag, thumbnailOrMask = 254, 0b101
	var found []directory
	seen := map[uint32]bool{0: true}
	for page, ok := firstDirectory(file); ; page, ok = directoryAt(file, page.order, page.next) {
		if !ok {
			return nil, errCutOff
		}
		if len(seen) > MaxSlices {
			return nil, tooLarge(int64(len(seen)), "pages or more", MaxSlices)
		}
		if len(found) == 0 || page.number(subfileTypeTag)&thumbnailOrMask == 0 {
			found = append(found, page)
		}
		if seen[page.offset] = true; seen[page.next] {
			return found, nil
		}
	}
}

// tiffPage shows a decoder, which reads only first pages, a file whose header points to another.
type tiffPage struct {
	file []byte
	page directory
}

func (t tiffPage) ReadAt(p []byte, offset int64) (int, error) {
	n, err := bytes.NewReader(t.file).ReadAt(p, offset)
	if offset == 0 && n >= 8 {
		t.page.order.PutUint32(p[4:], t.page.offset)
	}
	return n, err
}

func (t tiffPage) reader() io.Reader { return io.NewSectionReader(t, 0, int64(len(t.file))) }

// tiffStack is a source that keeps its file's bytes between pages.
type tiffStack struct {
	pages
	content *cache[[]byte]
}

func (t tiffStack) release() { t.content.release() }

// readTIFF reads the whole file, since the list of pages runs all through it.
func readTIFF(file File, _ *bufio.Reader) (*Study, error) {
	data, err := file.ReadAll()
	if err != nil {
		return nil, err
	}
	found, err := tiffPages(data)
	if err != nil {
		return nil, err
	}
	config, err := tiffFormat.measure(tiffPage{data, found[0]}.reader())
	if err != nil {
		return nil, err
	}
	order, offsets := found[0].order, make([]uint32, len(found))
	for i, page := range found {
		offsets[i] = page.offset
	}
	content := new(cache[[]byte])
	read := func(index int) (*Slice, error) {
		data, err := content.get(file.ReadAll)
		if len(offsets) == 1 {
			content.release()
		}
		if err != nil {
			return nil, err
		}
		page, ok := directoryAt(data, order, offsets[index])
		if !ok {
			return nil, errChanged
		}
		if _, err := tiffFormat.measure(tiffPage{data, page}.reader()); err != nil {
			return nil, err
		}
		picture, err := explained(tiff.Decode)(tiffPage{data, page}.reader())
		if err != nil {
			return nil, err
		}
		grey, stored := pictureSamples(picture)
		return grey.cut(stored.oriented(page.number(orientationTag))), nil
	}
	return &Study{
		Name:   file.Name,
		Volume: len(found) > 1,
		Facts:  Facts{Format: tiffFormat.name, Size: [3]int{config.Width, config.Height, len(found)}},
		source: tiffStack{pages{len(found), read}, content},
	}, nil
}
