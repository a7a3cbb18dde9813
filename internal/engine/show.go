package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"image/png"
	"math"

	"sulcus/internal/classify"
	"sulcus/internal/scan"
	"sulcus/model"
)

// Form is how a picture is sent to the page.
type Form string

// The forms.
const (
	Sheet Form = "sheet" // for the viewer's shader: 16 bits of grey in red and green, and the heat in blue
	Still Form = "still" // finished RGBA pixels
	PNG   Form = "png"   // the still as a file
)

// Shown goes with the picture of one slice. It has only a Record if the slice could not be read.
type Shown struct {
	Record classify.Record `json:"record"`
	Width  int             `json:"width"`
	Height int             `json:"height"`
	// Low and High are the grey values that a sheet's 16 bits span.
	Low   float32    `json:"low"`
	High  float32    `json:"high"`
	Edges scan.Edges `json:"edges"`
	// Map is empty for a slice that has no verdict.
	Map   classify.MapKind `json:"map"`
	Empty bool             `json:"empty"`
	Peak  [2]float64       `json:"peak"` // as shares of the width and height
	// Occluding comes in place of a picture whose map is unfinished. The page sends it back to carry on.
	Occluding *classify.Occluding `json:"occluding,omitempty"`
}

func (e *Engine) show(r Request) (*Shown, []byte, error) {
	l, err := e.look(r)
	if err != nil {
		return nil, nil, err
	}
	slice, shown := l.slice, &Shown{Record: l.record}
	if slice == nil {
		return shown, nil, nil
	}
	var heat *classify.Map
	if r.Layer != "" {
		heat, err = l.channelMap(r.Layer, r.Channel)
	} else {
		heat, shown.Occluding, err = l.heat(cmp.Or(r.Map, l.usual), r.Occluding, e.turn)
	}
	if err != nil || shown.Occluding != nil {
		return shown, nil, err
	}
	if heat != nil {
		shown.Map, shown.Empty = heat.Kind, heat.Empty
		shown.Peak = [2]float64{float64(heat.Peak[0]) / float64(slice.Width), float64(heat.Peak[1]) / float64(slice.Height)}
	}
	slice, heat = fit(slice, heat)
	shown.Width, shown.Height, shown.Edges = slice.Width, slice.Height, slice.Edges
	pixels, err := shown.draw(slice, heat, r)
	return shown, pixels, err
}

func (s *Shown) draw(slice *scan.Slice, heat *classify.Map, r Request) ([]byte, error) {
	switch r.Form {
	case Sheet:
		return s.pack(slice.Pix, heat.Spread(slice.Width, slice.Height)), nil
	case Still:
		return classify.Overlay(slice, heat, r.Opacity).Pix, nil
	case PNG:
		var file bytes.Buffer
		err := png.Encode(&file, classify.Overlay(slice, heat, r.Opacity))
		return file.Bytes(), err
	}
	return nil, fmt.Errorf("unknown form %q", r.Form)
}

func (s *Shown) pack(grey, heat []float32) []byte {
	s.Low, s.High = model.Extremes(grey)
	gain := 0.0
	if s.High > s.Low {
		gain = math.MaxUint16 / (float64(s.High) - float64(s.Low))
	}
	pixels := make([]byte, 4*len(grey))
	for i, v := range grey {
		level := uint16((float64(v)-float64(s.Low))*gain + 0.5)
		pixel := pixels[4*i:][:4]
		pixel[0], pixel[1], pixel[2], pixel[3] = byte(level>>8), byte(level), toByte(heat[i]), 0xff
	}
	return pixels
}

// toByte takes 0–1 to 0–255. It compares for itself, as min and max of floats are calls in WebAssembly.
func toByte(share float32) byte {
	switch {
	case share >= 1:
		return 0xff
	case share > 0:
		return byte(int32(share*0xff + 0.5))
	}
	return 0
}

// maxSide is the largest texture that every WebGL 2 device takes.
const maxSide = 2048

// fit shrinks a large slice for display, with its map.
func fit(slice *scan.Slice, heat *classify.Map) (*scan.Slice, *classify.Map) {
	scale := maxSide / float64(max(slice.Width, slice.Height))
	if scale >= 1 {
		return slice, heat
	}
	small := *slice
	small.Width, small.Height = max(1, int(float64(slice.Width)*scale)), max(1, int(float64(slice.Height)*scale))
	small.Pix = make([]float32, small.Width*small.Height)
	model.Resample(model.Picture{Width: slice.Width, Height: slice.Height, Pix: slice.Pix},
		model.Frame{Width: float64(slice.Width), Height: float64(slice.Height)}, 0,
		model.Picture{Width: small.Width, Height: small.Height, Pix: small.Pix})
	if heat != nil {
		f := heat.Frame
		heat = new(*heat) // the original may be shown again
		heat.Frame = model.Frame{X: f.X * scale, Y: f.Y * scale, Width: f.Width * scale, Height: f.Height * scale}
	}
	return &small, heat
}

// colourScale is the overlay's colour for each of a sheet's 256 heats, with straight alpha.
func colourScale() (rgba []byte) {
	for _, c := range classify.Colours() {
		rgba = append(rgba, c.R, c.G, c.B, c.A)
	}
	return rgba
}
