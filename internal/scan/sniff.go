package scan

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
)

// A reader makes a study from a file's headers. The stream is at the file's first byte.
type reader func(file File, stream *bufio.Reader) (*Study, error)

// headSize covers the signature of every format, and a whole NIfTI-2 header.
const headSize = 544

// Decode opens the study in a file's bytes. For zips and series of files there is [Walk].
func Decode(name string, data []byte) (*Study, error) {
	return Open(Bytes(name, data))
}

// Open reads the headers of one file, which is known by its content and never by its name.
func Open(file File) (*Study, error) {
	return guard(file.Name, func() (*Study, error) { return open(file, false) })
}

func open(file File, unpacked bool) (*Study, error) {
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer closeQuietly(content)
	stream := bufio.NewReader(content)
	peeked, err := stream.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	head := signature(peeked)
	if read := readerFor(head); read != nil {
		return read(file, stream)
	}
	switch {
	case !unpacked && head.isZip():
		return nil, errZip
	case !unpacked && head.has(0, gzipMagic):
		return open(gunzipped(file), true)
	}
	return nil, whyNoReader(file.Name, head)
}

// A signature is the first bytes of a file.
type signature []byte

func (s signature) has(offset int, magics ...string) bool {
	return slices.ContainsFunc(magics, func(magic string) bool {
		return len(s) >= offset+len(magic) && string(s[offset:offset+len(magic)]) == magic
	})
}

func readerFor(head signature) reader {
	switch {
	case head.has(128, "DICM"): // first, because its preamble may be a TIFF header
		return readDICOM
	case head.has(0, "\x89PNG\r\n\x1a\n"):
		return pngFormat.read
	case head.has(0, "\xff\xd8\xff"):
		return jpegFormat.read
	case head.has(344, "n+1\x00"), head.has(4, "n+2\x00"):
		return readNIfTI
	case head.has(124, "\x00\x01IM", "\x01\x00MI", "\x00\x02IM", "\x02\x00MI"):
		return readMAT
	case head.has(0, "II*\x00", "MM\x00*"):
		return readTIFF
	case head.has(0, "BM") && head.has(15, "\x00\x00\x00"):
		return bmpFormat.read
	case head.has(0, "RIFF") && head.has(8, "WEBP"):
		return webpFormat.read
	case isBareDICOM(head):
		return readDICOM
	}
	return nil
}

// isBareDICOM recognises a data set without a preamble, as older archives hold, by its first two elements:
// they are in group 2 or 8, and in rising order.
func isBareDICOM(head signature) bool {
	var order binary.ByteOrder = binary.LittleEndian
	if head.has(0, "\x00\x08") {
		order = binary.BigEndian
	} else if !head.has(0, "\x02\x00", "\x08\x00") {
		return false
	}
	if len(head) < 12 {
		return false
	}
	next := 8 + int(order.Uint32(head[4:]))
	if head.has(4, "OB") {
		next = 12 + int(order.Uint32(head[8:]))
	} else if head.has(4, "UL", "CS", "UI", "DA", "SH") {
		next = 8 + int(order.Uint16(head[6:]))
	}
	return next+4 <= len(head) && head.has(next, string(head[:2])) && order.Uint16(head[next+2:]) > order.Uint16(head[2:])
}

// scanExtensions only tell a damaged scan from a file that never was one.
var scanExtensions = []string{".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".dcm", ".dicom", ".ima", ".nii", ".mat", ".zip"}

func baseOf(name string) string { return path.Base(strings.ReplaceAll(name, `\`, "/")) }

// isCompanion tells the files that a shell's wildcard picks up among scans, though nobody takes them for one.
func isCompanion(name string) bool {
	base := strings.ToLower(baseOf(name))
	return hidden(base) || base == "dicomdir" || strings.HasPrefix(base, "cvind")
}

func whyNoReader(name string, head signature) error {
	const toPNG, toNIfTI = "save it as PNG or JPEG", "convert it to a single NIfTI file (.nii or .nii.gz)"
	base := baseOf(name)
	switch {
	case hidden(base):
		return notScan("a hidden file")
	case head.isZip(), head.has(0, gzipMagic):
		return unreadable("an archive within a gzip file", "unpack it first")
	case head.has(4, "ftyphei", "ftypmif1", "ftypavif"):
		return unreadable("a HEIC or AVIF picture", toPNG)
	case head.has(0, "II+\x00", "MM\x00+"):
		return unreadable("a BigTIFF picture", toPNG)
	case head.has(0, "\x00\x00\x00\x0cjP  "):
		return unreadable("a JPEG 2000 picture outside DICOM", toPNG)
	case head.has(0, "NRRD000", "ObjectType = Image"):
		return unreadable("a NRRD or MetaImage volume", toNIfTI)
	case head.has(0, "\x5c\x01\x00\x00", "\x00\x00\x01\x5c") && len(head) >= 348, head.has(4, "ni2\x00"):
		return unreadable("the header of an Analyze or NIfTI pair", toNIfTI)
	case head.has(257, "ustar"), head.has(0, "7z\xbc\xaf", "Rar!\x1a"):
		return unreadable("an archive that is not a zip", "unpack it first")
	case slices.Contains(scanExtensions, path.Ext(strings.TrimSuffix(strings.ToLower(base), ".gz"))):
		if len(head) == 0 {
			return errEmpty
		}
		return damaged("it does not begin as any picture, DICOM, NIfTI or MAT file does")
	case !slices.ContainsFunc(head, func(b byte) bool { return b != 0 }):
		return errBlank
	case head.has(0, "MZ", "\x7fELF", "\xcf\xfa\xed\xfe"):
		return notScan("a program")
	case head.has(0, "%PDF"):
		return notScan("a PDF document")
	}
	return notScan("not DICOM, NIfTI, MAT, PNG, JPEG, TIFF, BMP or WebP")
}
