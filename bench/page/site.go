package main

import (
	_ "embed"
	"fmt"
	"image"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"

	"golang.org/x/time/rate"

	"sulcus/assets"
	"sulcus/internal/bundle"
	"sulcus/internal/phantom"
	"sulcus/internal/scan/scantest"
	"sulcus/model"
)

var (
	//go:embed trials.js
	trials string
	//go:embed steps.js
	steps string
)

// peerFiles are the smallest build of onnxruntime-web: its WebAssembly backend alone.
var peerFiles = []string{"ort.wasm.bundle.min.mjs", "ort-wasm-simd-threaded.wasm"}

// A site holds the bundle, the peer, and a page for each trial.
type site struct {
	files bundle.Files
	ours  []string // the bundle's code for a first result
}

func newSite(name string) (*site, error) {
	o, err := bundle.Gather([]string{name}, "", nil)
	if err != nil {
		return nil, err
	}
	m, err := assets.Load(name, 0)
	if err != nil {
		return nil, err
	}
	files, err := bundle.Build(o)
	if err != nil {
		return nil, err
	}
	s := &site{files, files.FirstCode()}
	for _, name := range peerFiles {
		if files[name], err = os.ReadFile("node_modules/onnxruntime-web/dist/" + name); err != nil {
			return nil, fmt.Errorf("%w; run 'make node_modules'", err)
		}
	}
	slice, _ := phantom.NewPatient("glioma", 1).Slice(0, 256)
	files["slice.png"], files["model.onnx"] = scantest.PNG(slice), o.Models[0].Data
	in := m.Graph.Shape(model.Input)
	for _, trial := range []string{"peerFirst", "moduleFirst", "viewerFirst", "peerVolume", "moduleVolume", "moduleVolumeAlone", "viewerVolume"} {
		files[trial+".html"] = fmt.Appendf(nil, `<!doctype html><link rel="icon" href="data:,"><body><script>%s
			window.outcome = trials.%s([1, %d, %d, %d]);</script>`, trials+steps, trial, in.C, in.H, in.W)
	}
	return s, nil
}

// head is a volume of 12-bit slices. To save time, neighbours share a drawing.
func head(side, count int) scantest.Volume {
	patient, drawings := phantom.NewPatient("glioma", 2), make([]*image.Gray, 16)
	for i := range drawings {
		drawings[i], _ = patient.Slice(2*float64(i)/float64(len(drawings))-1, side)
	}
	stack := make([]*image.Gray, count)
	for i := range stack {
		stack[i] = drawings[i*len(drawings)/count]
	}
	return scantest.Stack(1, stack...).Mapped(16, 0)
}

// addVolume adds a volume of the size that the BraTS challenge uses.
func (s *site) addVolume() {
	s.files["volume.nii.gz"] = scantest.Gzip(scantest.NIfTI{}.Bytes(head(240, 155)))
}

func (s *site) codeSizes() (ours, peer int) {
	return s.files.GzippedSize(s.ours), s.files.GzippedSize(peerFiles)
}

// serve gives the files as they are, or gzipped through one link of a limited speed.
func (s *site) serve(bitsPerSecond float64) *httptest.Server {
	handler := s.files.Handler()
	if bitsPerSecond == 0 {
		return httptest.NewServer(handler)
	}
	// The handler compresses a file for other machines when it is first asked for, which must not be timed.
	for name := range s.files {
		if slices.Contains(s.ours, name) || slices.Contains(peerFiles, name) || strings.HasSuffix(name, ".onnx") {
			r := httptest.NewRequest(http.MethodHead, "/"+name, nil)
			r.Header.Set("Accept-Encoding", "gzip")
			handler.ServeHTTP(httptest.NewRecorder(), r)
		}
	}
	link := rate.NewLimiter(rate.Limit(bitsPerSecond/8), packet)
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.RemoteAddr = ""
		handler.ServeHTTP(throttled{w, r, link}, r)
	}))
}

const packet = 32 << 10

type throttled struct {
	http.ResponseWriter
	request *http.Request
	link    *rate.Limiter
}

func (t throttled) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, packet) {
		if err := t.link.WaitN(t.request.Context(), len(piece)); err != nil {
			return 0, err
		}
		if _, err := t.ResponseWriter.Write(piece); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}
