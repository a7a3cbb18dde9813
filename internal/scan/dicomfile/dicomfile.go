// Package dicomfile reads the attributes and the stored frames of a DICOM image. It must not know what they mean.
//
// It takes tags and UIDs from suyashkumar/dicom, but not its parser, which allocates whatever length a file declares.
// Nor may it call tag.Find: that links in a dictionary built by one function so long that a browser spends minutes
// and hundreds of megabytes optimising it. Errors wrap those of package codec.
package dicomfile

import (
	"bufio"
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/suyashkumar/dicom/pkg/tag"
	"github.com/suyashkumar/dicom/pkg/uid"

	"sulcus/internal/codec"
	"sulcus/internal/inflate"
)

const (
	format         = codec.Format("DICOM")
	maxHeaderBytes = 1 << 27 // all that comes before the pixels
	maxKeptBytes   = 1 << 23 // the wanted attributes of all frames
)

// Limits bound what a file may declare.
type Limits struct {
	// Size is the most that the file can hold: its size, or a bound on that if it is being unpacked.
	Size   int64
	Bytes  int64 // of pixel data
	Frames int
}

// A File is the header of a DICOM file.
type File struct {
	Attributes
	// Class and Syntax are the UIDs of the SOP class and the transfer syntax.
	Class, Syntax string
	// HasPixels is false if the file ends without integer pixel data. FloatPixels is true if it has the other kind.
	HasPixels, FloatPixels bool

	perFrame []Attributes
	stream   stream
	syntax   syntax
	pixels   element
	limits   Limits
	kept     int64
	deflated io.Reader // the whole of a deflated data set, once its header is read
}

// Read reads as far as the pixels, where [File.Frames] goes on.
func Read(content *bufio.Reader, limits Limits) (*File, error) {
	f := &File{stream: stream{Reader: content, size: limits.Size, limit: maxHeaderBytes}, limits: limits}
	if err := f.readMeta(); err != nil {
		return nil, err
	}
	if f.Class == Directory {
		return f, nil
	}
	if f.Syntax == uid.DeflatedExplicitVRLittleEndian {
		start := new(bytes.Buffer)
		f.stream.Reader, f.deflated = bufio.NewReader(flate.NewReader(io.TeeReader(content, start))), io.MultiReader(start, content)
		f.stream.at, f.stream.size = 0, min(limits.Size, math.MaxInt64/inflate.MaxRatio)*inflate.MaxRatio
	}
	f.syntax = f.stream.detectSyntax()
	if err := f.readDataSet(); err != nil {
		return nil, err
	}
	if f.Class == "" {
		f.Class = f.Text(tag.SOPClassUID)
	}
	if !f.HasPixels {
		return f, nil
	}
	return f, f.checkPixelLength()
}

// Directory is the class of a DICOMDIR.
const Directory = "1.2.840.10008.1.3.10"

// Frame returns the attributes that hold for a frame: the file's, then the frame's own.
func (f *File) Frame(index int) Attributes {
	if index >= len(f.perFrame) {
		return f.Attributes
	}
	return slices.Concat(f.Attributes, f.perFrame[index])
}

// DescribesFrames reports whether each frame has attributes of its own.
func (f *File) DescribesFrames() bool { return len(f.perFrame) >= f.FrameCount() }

// FrameCount returns the number of frames that the file declares.
func (f *File) FrameCount() int { return max(f.Int(tag.NumberOfFrames, 1), 1) }

func (f *File) readMeta() error {
	s := &f.stream
	if head, _ := s.Peek(132); len(head) == 132 && string(head[128:]) == "DICM" {
		if err := s.skip(132); err != nil {
			return err
		}
	}
	for in := s.detectSyntax(); ; {
		if group, _ := s.Peek(2); string(group) != "\x02\x00" {
			return nil
		}
		e, err := s.next(in)
		if err != nil {
			return err
		}
		const maxUID = 64
		switch {
		case e.tag == tag.TransferSyntaxUID && e.length <= maxUID:
			f.Syntax, err = s.uid(e)
		case e.tag == tag.MediaStorageSOPClassUID && e.length <= maxUID:
			f.Class, err = s.uid(e)
		default:
			err = s.skip(e.length)
		}
		if err != nil {
			return err
		}
	}
}

func (s *stream) uid(e element) (string, error) {
	value, err := s.read(e.length)
	return strings.Trim(string(value), " \x00"), err
}

func (f *File) readDataSet() error {
	for !f.HasPixels && !f.FloatPixels {
		e, err := f.stream.next(f.syntax)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		switch e.tag {
		case tag.PixelData:
			f.pixels, f.HasPixels = e, true
		case tag.FloatPixelData, tag.DoubleFloatPixelData:
			f.FloatPixels = true
		case tag.PerFrameFunctionalGroupsSequence:
			err = f.stream.children(e, f.syntax, f.readFrameGroups)
		default:
			err = f.keep(&f.Attributes, e, f.syntax, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *File) readFrameGroups(item element, in syntax) error {
	if len(f.perFrame) == f.limits.Frames {
		return f.tooManyFrames()
	}
	f.perFrame = append(f.perFrame, nil)
	return f.keep(&f.perFrame[len(f.perFrame)-1], item, in, 1)
}

func (f *File) tooManyFrames() error {
	return format.TooLarge("it has more frames than the limit of %d", f.limits.Frames)
}

// keep parses a wanted element, or those in a functional group, and steps over any other.
func (f *File) keep(kept *Attributes, e element, in syntax, depth int) error {
	const macroDepth = 4 // groups, item, macro, item
	switch {
	case (macros[e.tag] || e.tag == tag.Item) && depth < macroDepth:
		return f.stream.children(e, in, func(child element, in syntax) error { return f.keep(kept, child, in, depth+1) })
	case !wanted[e.tag] || e.length == 0:
		return f.stream.pass(e, in, depth)
	}
	if f.kept += 8 + e.length; f.kept > maxKeptBytes {
		return format.Malformed("its attributes declare more than %d bytes", maxKeptBytes)
	}
	value, err := f.stream.read(e.length)
	*kept = append(*kept, attribute{e.tag, parseValue(e.tag, value, in.order)})
	return err
}
