// Package engine answers the page's requests: it loads models, lists studies, classifies and draws.
// It knows nothing of JavaScript. All it holds can be sent again, so the page may replace it at any time.
package engine

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"time"

	"sulcus/internal/classify"
	"sulcus/internal/scan"
	"sulcus/kernels"
)

// An Engine serves one request at a time.
type Engine struct {
	open    func() kernels.Backend
	models  map[int]*loaded
	sources map[int][]*scan.Study // of each drop, with nil for a file that could not be read
	recent  []*scan.Study         // those that may hold voxels, the latest last
	latest  *look
	turn    time.Duration // of long work, after which other requests get theirs
}

// New takes a way to open a backend, of which each model gets its own.
func New(open func() kernels.Backend) *Engine {
	return &Engine{open: open, models: map[int]*loaded{}, sources: map[int][]*scan.Study{}, turn: 150 * time.Millisecond}
}

// A Request mirrors Request in web/app/types.d.ts. The page numbers its models and sources itself.
type Request struct {
	Op     string `json:"op"`
	Model  int    `json:"model"`
	Source int    `json:"source"`
	Study  int    `json:"study"`
	Plane  string `json:"plane"`

	Slice   int              `json:"slice"`
	Count   int              `json:"count"` // of slices to read, from Slice on
	Map     classify.MapKind `json:"map"`   // empty for the model's usual one
	Layer   string           `json:"layer"`
	Channel *int             `json:"channel"` // nil for the strongest
	Strokes []Stroke         `json:"strokes"`
	Form    Form             `json:"form"`
	Opacity float32          `json:"opacity"`

	Occluding classify.Occluding `json:"occluding"` // as the last Shown gave it

	Classes  []string           `json:"classes"`
	Scaling  string             `json:"scaling"`
	Size     int                `json:"size"`
	Records  []classify.Record  `json:"records"`
	Verdicts []classify.Verdict `json:"verdicts"`
}

type reply struct {
	Value any    `json:"value,omitempty"`
	Error string `json:"error,omitempty"`
}

// Handle takes a Request as JSON, and the files that go with it. It returns JSON, and bytes where there are any.
func (e *Engine) Handle(request []byte, files []scan.File) (answer, attachment []byte) {
	var r Request
	var value any
	err := json.Unmarshal(request, &r)
	if err == nil {
		value, attachment, err = e.dispatch(r, files)
	}
	if err == nil {
		answer, err = json.Marshal(reply{Value: value})
	}
	if err != nil {
		answer, _ = json.Marshal(reply{Error: err.Error()})
	}
	return answer, attachment
}

func (e *Engine) dispatch(r Request, files []scan.File) (value any, attachment []byte, err error) {
	switch r.Op {
	case "load":
		value, err = e.load(r, files)
	case "unload":
		e.unload(r.Model)
	case "open":
		value = e.list(r.Source, files)
	case "close":
		e.close(r.Source)
	case "read":
		value, err = e.read(r)
	case "summarise":
		value, err = e.summarise(r)
	case "show":
		return e.show(r)
	case "grid":
		return e.grid(r)
	case "scale":
		attachment = colourScale()
	case "csv":
		attachment, err = table(r.Classes, r.Records)
	default:
		err = fmt.Errorf("unknown request %q", r.Op)
	}
	return value, attachment, err
}

func table(classes []string, records []classify.Record) ([]byte, error) {
	rows := [][]string{classify.CSVHeader(classes)}
	for _, record := range records {
		rows = append(rows, record.CSV(classes))
	}
	var text bytes.Buffer
	err := csv.NewWriter(&text).WriteAll(rows)
	return text.Bytes(), err
}
