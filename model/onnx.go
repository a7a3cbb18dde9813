package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sulcus/model/internal/onnxfile"
)

// Limits on a model that is read. A file past one is refused before the memory is taken.
const (
	MaxFileBytes    = onnxfile.MaxBytes
	MaxNodes        = onnxfile.MaxNodes
	MaxParameters   = 1 << 28
	MaxSide         = 4096    // of the input, a map, a window or its padding
	MaxActivation   = 1 << 26 // numbers in one layer's output, for one slice
	MaxActivations  = 1 << 28 // in all layers' outputs together
	MaxMultiplyAdds = 1 << 38 // for one slice

	maxMetadataBytes = 64 << 20
)

// The keys in metadata_props.
const (
	metadataKey = "sulcus"  // Metadata as JSON, with its "format"
	classesKey  = "classes" // the class names alone, as a JSON array, for other tools
)

// ErrOpenSize is wrapped by the error for a file that leaves its input's size open, when none is given.
var ErrOpenSize = errors.New("the model does not fix its input's size")

// Decode reads an ONNX file that holds its own weights. The model does not keep data.
func Decode(data []byte) (*Model, error) { return DecodeAt(data, 0, 0) }

// DecodeAt is Decode with a height and width for a file that leaves them open. A size that
// the file fixes stays: Retarget changes that.
func DecodeAt(data []byte, height, width int) (*Model, error) {
	return decode(data, nil, height, width)
}

// Load reads an ONNX file, and any files of weights that it names in its own folder.
func Load(path string) (*Model, error) { return LoadAt(path, 0, 0) }

// LoadAt is to Load as DecodeAt is to Decode.
func LoadAt(path string, height, width int) (*Model, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file; name an ONNX file, such as a run's model.onnx", path)
	case info.Size() > MaxFileBytes:
		return nil, fmt.Errorf("%s has %d bytes, and the limit for a model is %d", path, info.Size(), MaxFileBytes)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	m, err := decode(data, weightsIn(filepath.Dir(path)), height, width)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// weightsIn reads external weights from a folder, and follows no path or link out of it.
func weightsIn(folder string) onnxfile.Source {
	return func(location string, offset, size int) ([]byte, error) {
		root, err := os.OpenRoot(folder)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		info, err := root.Stat(location)
		if err != nil {
			if detail, ok := errors.AsType[*fs.PathError](err); ok {
				err = detail.Err
			}
			return nil, fmt.Errorf("its file of weights %q must be in the model's folder: %w", location, err)
		}
		if !info.Mode().IsRegular() || int64(offset) > info.Size()-int64(size) {
			return nil, fmt.Errorf("its file of weights %q is incomplete; copy or export it again", location)
		}
		file, err := root.Open(location)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		data := make([]byte, size)
		_, err = file.ReadAt(data, int64(offset))
		return data, err
	}
}

func decode(data []byte, source onnxfile.Source, height, width int) (*Model, error) {
	file, err := onnxfile.Read(data, source)
	if err != nil {
		return nil, err
	}
	m := new(Model)
	if text, ours := file.Properties[metadataKey]; ours {
		if m.Metadata, err = decodeMetadata([]byte(text)); err != nil {
			return nil, err
		}
	}
	if len(m.Classes) > 0 || height == 0 && width == 0 {
		height, width = m.Preprocess.Height, m.Preprocess.Width
	}
	if m.Graph, err = importGraph(file, height, width); err != nil {
		return nil, err
	}
	if len(m.Classes) > 0 {
		if err := m.Check(); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// A version is read before the rest, which a newer format may have changed.
type version struct {
	Format int `json:"format"`
}

func decodeMetadata(text []byte) (m Metadata, err error) {
	if len(text) > maxMetadataBytes {
		return m, fmt.Errorf("the model's metadata has %d bytes, and the limit is %d", len(text), maxMetadataBytes)
	}
	var stored struct {
		version
		Metadata
	}
	// Unmarshal carries on past a field of the wrong type, so the format is known even then.
	err = json.Unmarshal(text, &stored)
	switch {
	case stored.Format > Format:
		return m, fmt.Errorf("the model is in format %d, and this release reads up to format %d; update Sulcus", stored.Format, Format)
	case err != nil:
		return m, fmt.Errorf("the model's metadata is damaged: %w", err)
	case stored.Format < 1:
		return m, errors.New("the model's metadata is damaged: it has no format number")
	}
	return stored.Metadata, nil
}

// Encode writes the model as one ONNX file, with an NCHW input and a symbolic batch.
// Decode gives back the same graph and metadata, with no node Frozen.
func (m *Model) Encode() ([]byte, error) {
	if len(m.Classes) > 0 {
		if err := m.Check(); err != nil {
			return nil, err
		}
	}
	file, err := exportGraph(m.Graph)
	if err != nil {
		return nil, err
	}
	metadata, err := json.Marshal(struct {
		version
		Metadata
	}{version{Format}, m.Metadata})
	if err != nil {
		return nil, fmt.Errorf("the model's metadata cannot be stored: %w", err)
	}
	file.Properties = map[string]string{metadataKey: string(metadata)}
	if len(m.Classes) > 0 {
		classes, _ := json.Marshal(m.Classes) // strings always encode
		file.Properties[classesKey] = string(classes)
	}
	return file.Write("sulcus")
}
