package engine

import (
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"sulcus/internal/classify"
	"sulcus/model"
)

func (l *look) layer(name string) (_ classify.Layer, err error) {
	if l.slice == nil {
		return classify.Layer{}, errors.New(l.record.Reason)
	}
	if l.layers == nil {
		if l.layers, err = l.classifier.Layers(l.slice); err != nil {
			return classify.Layer{}, err
		}
	}
	i := slices.IndexFunc(l.layers, func(layer classify.Layer) bool { return layer.Name == name })
	if i < 0 {
		return classify.Layer{}, fmt.Errorf("the model has no layer %q", name)
	}
	return l.layers[i], nil
}

// channel returns one channel of a layer stretched to 0–1, or nil if it is the same everywhere.
func channel(layer classify.Layer, index int) []float32 {
	values := layer.Values[index*layer.Width*layer.Height:][:layer.Width*layer.Height]
	low, high := model.Extremes(values)
	if high == low {
		return nil
	}
	stretched := make([]float32, len(values))
	for i, v := range values {
		stretched[i] = (v - low) / (high - low)
	}
	return stretched
}

// channelMap shows the chosen channel of a layer, or else its strongest.
func (l *look) channelMap(name string, chosen *int) (*classify.Map, error) {
	layer, err := l.layer(name)
	if err != nil {
		return nil, err
	}
	index := layer.Strongest
	if chosen != nil {
		index = min(max(*chosen, 0), layer.Channels-1)
	}
	values := channel(layer, index)
	return &classify.Map{Kind: "channel", Width: layer.Width, Height: layer.Height, Values: values, Frame: layer.Frame, Empty: values == nil}, nil
}

// Grid goes with the RGBA picture of all of a layer's channels, row by row.
type Grid struct {
	Width     int    `json:"width"`
	Height    int    `json:"height"`
	Columns   int    `json:"columns"`
	Rows      int    `json:"rows"`
	Channels  int    `json:"channels"`
	Strongest int    `json:"strongest"`
	Size      [2]int `json:"size"` // of the layer's maps: width, height
}

// gridSide is about the most pixels across a grid.
const gridSide = 1024

func (e *Engine) grid(r Request) (*Grid, []byte, error) {
	l, err := e.look(r)
	if err != nil {
		return nil, nil, err
	}
	layer, err := l.layer(r.Layer)
	if err != nil {
		return nil, nil, err
	}
	columns := int(math.Ceil(math.Sqrt(float64(layer.Channels))))
	rows, pitch := (layer.Channels+columns-1)/columns, max(8, gridSide/columns)
	gap := max(1, pitch/40)
	side := pitch - 2*gap
	out, tile := image.NewRGBA(image.Rect(0, 0, columns*pitch, rows*pitch)), make([]float32, side*side)
	for i := range layer.Channels {
		clear(tile)
		if values := channel(layer, i); values != nil {
			model.Resample(model.Picture{Width: layer.Width, Height: layer.Height, Pix: values},
				model.Frame{Width: float64(layer.Width), Height: float64(layer.Height)}, 0, model.Picture{Width: side, Height: side, Pix: tile})
		}
		for y := range side {
			row := out.Pix[out.PixOffset(i%columns*pitch+gap, i/columns*pitch+gap+y):]
			for x, v := range tile[y*side:][:side] {
				grey, pixel := toByte(v), row[4*x:][:4]
				pixel[0], pixel[1], pixel[2], pixel[3] = grey, grey, grey, 0xff
			}
		}
	}
	return &Grid{columns * pitch, rows * pitch, columns, rows, layer.Channels, layer.Strongest, [2]int{layer.Width, layer.Height}}, out.Pix, nil
}
