package engine

import (
	"reflect"
	"time"

	"sulcus/internal/classify"
	"sulcus/internal/scan"
)

// A look is what one model has made of one slice. The page asks about the slice on screen many times over,
// for each map, layer and opacity, so the latest look is kept.
type look struct {
	at         Request // only the fields that choose the model, the slice and its paint
	classifier *classify.Classifier
	record     classify.Record
	slice      *scan.Slice // nil if it could not be read
	usual      classify.MapKind
	maps       map[classify.MapKind]*classify.Map
	layers     []classify.Layer // nil until they are wanted
}

func (e *Engine) look(r Request) (*look, error) {
	c, study, err := e.subject(r)
	if err != nil {
		return nil, err
	}
	at := Request{Model: r.Model, Source: r.Source, Study: r.Study, Plane: r.Plane, Slice: r.Slice}
	if len(r.Strokes) > 0 && study.Unsupported == "" {
		at.Strokes = r.Strokes
	}
	if e.latest != nil && reflect.DeepEqual(e.latest.at, at) {
		return e.latest, nil
	}
	e.latest = nil
	result, err := examine(c, study, at)
	if err != nil {
		return nil, err
	}
	l := &look{at: at, classifier: c, record: result.Record, slice: result.Slice}
	if heat := result.Verdict.Heat; heat != nil {
		l.usual, l.maps = heat.Kind, map[classify.MapKind]*classify.Map{heat.Kind: heat}
		e.latest = l
	}
	return l, nil
}

// examine is Classifier.Examine with any paint on the slice.
func examine(c *classify.Classifier, study *scan.Study, at Request) (classify.Result, error) {
	if at.Strokes != nil {
		if slice, err := study.Slice(at.Slice); err == nil {
			hide(slice, at.Strokes)
			verdict, err := c.Classify(slice)
			if err != nil {
				return classify.Result{}, err
			}
			return classify.Result{Record: verdict.Record(study.File(at.Slice), at.Slice, c.Model.Classes), Verdict: verdict, Slice: slice}, nil
		}
	}
	return c.Examine(study, at.Slice), nil
}

// heat gives a kind of map, or nil for a slice that has no verdict. It carries on with
// an occlusion map for one turn, and returns how far it has got if that is not the end.
func (l *look) heat(kind classify.MapKind, o classify.Occluding, turn time.Duration) (_ *classify.Map, unfinished *classify.Occluding, err error) {
	switch {
	case l.record.Status == classify.Unsupported:
		return nil, nil, nil
	case l.maps[kind] != nil:
	case kind == classify.Occlusion:
		start := time.Now()
		if l.maps[kind], err = l.classifier.Occlude(l.slice, &o, func() bool { return time.Since(start) >= turn }); l.maps[kind] == nil {
			unfinished = &o
		}
	default:
		l.maps[kind], err = l.classifier.Map(l.slice, kind)
	}
	return l.maps[kind], unfinished, err
}
