package engine

import (
	"errors"
	"slices"

	"sulcus/internal/classify"
	"sulcus/internal/scan"
)

// A Listing says what a drop holds.
type Listing struct {
	Studies    []StudyInfo `json:"studies"`
	PassedOver []Passed    `json:"passedOver"`
}

// StudyInfo describes a study, or a file that could not be read.
type StudyInfo struct {
	Name        string           `json:"name"`
	Failure     *classify.Record `json:"failure,omitempty"`
	Description string           `json:"description,omitempty"` // may name someone, so the page never saves it
	Note        string           `json:"note,omitempty"`
	Format      string           `json:"format"`
	Volume      bool             `json:"volume"`
	Voxels      int              `json:"voxels"`
	Plane       string           `json:"plane"`
	Slices      map[string]int   `json:"slices"` // in each plane that the voxels allow
}

// Passed is a file in a folder or zip that is no scan.
type Passed struct {
	Name string `json:"name"`
	What string `json:"what"`
}

func (e *Engine) list(id int, files []scan.File) *Listing {
	listing := &Listing{Studies: []StudyInfo{}, PassedOver: []Passed{}}
	var studies []*scan.Study
	slices.SortStableFunc(files, func(a, b scan.File) int { return scan.CompareNames(a.Name, b.Name) })
	for found := range scan.Walk(slices.Values(files)) {
		if found.PassedOver != "" {
			listing.PassedOver = append(listing.PassedOver, Passed{found.Name, found.PassedOver})
		} else {
			listing.Studies, studies = append(listing.Studies, describeStudy(found)), append(studies, found.Study)
		}
	}
	e.sources[id] = studies
	return listing
}

func describeStudy(found scan.Found) StudyInfo {
	if found.Err != nil {
		return StudyInfo{Name: found.Name, Failure: new(classify.Failure(found.Name, found.Err)), Slices: map[string]int{"": 1}}
	}
	study := found.Study
	info := StudyInfo{
		Name: study.Name, Description: study.Description, Note: study.Note, Format: study.Facts.Format, Volume: study.Volume,
		Voxels: study.Facts.Size[0] * study.Facts.Size[1] * study.Facts.Size[2],
		Plane:  study.Plane().String(), Slices: map[string]int{study.Plane().String(): study.Len()},
	}
	for _, plane := range study.Planes() {
		if resliced, err := study.Reslice(plane); err == nil {
			info.Slices[plane.String()] = resliced.Len()
		}
	}
	return info
}

func (e *Engine) close(id int) {
	e.recent = slices.DeleteFunc(e.recent, func(study *scan.Study) bool { return slices.Contains(e.sources[id], study) })
	delete(e.sources, id)
	if e.latest != nil && e.latest.at.Source == id {
		e.latest = nil
	}
}

// volumesHeld allows for the volume on screen and the one being classified. A browser never gets memory back
// from WebAssembly, so the rest are read again when they are wanted.
const volumesHeld = 2

// study finds the study that a request names, cut in the plane that it names.
func (e *Engine) study(r Request) (*scan.Study, error) {
	studies := e.sources[r.Source]
	if r.Study < 0 || r.Study >= len(studies) || studies[r.Study] == nil {
		return nil, errors.New("the study is closed")
	}
	study := studies[r.Study]
	e.recent = append(slices.DeleteFunc(e.recent, func(held *scan.Study) bool { return held == study }), study)
	if len(e.recent) > volumesHeld {
		e.recent[0].Release()
		e.recent = slices.Delete(e.recent, 0, 1)
	}
	if r.Plane == "" {
		return study, nil
	}
	plane, err := scan.ParsePlane(r.Plane)
	if err != nil {
		return nil, err
	}
	return study.Reslice(plane)
}

// A Part is the results on some neighbouring slices.
type Part struct {
	Records []classify.Record `json:"records"`
	// Suspicions are zero for slices that have no verdict.
	Suspicions []float64 `json:"suspicions"`
	// Verdicts are for the page to hand back, with those of the other parts, for a summary.
	Verdicts []classify.Verdict `json:"verdicts"`
}

func (e *Engine) read(r Request) (*Part, error) {
	c, study, err := e.subject(r)
	if err != nil {
		return nil, err
	}
	part := &Part{}
	for i := r.Slice; i < min(r.Slice+r.Count, study.Len()); i++ {
		result := c.Examine(study, i)
		if result.Slice != nil {
			result.Slice.Recycle()
		}
		suspicion := 0.0
		if result.Verdict.Judged() {
			suspicion = result.Verdict.Suspicion(c.Model.Classes)
		}
		part.Suspicions = append(part.Suspicions, suspicion)
		// A summary needs neither, and JSON cannot hold an infinite strangeness.
		result.Verdict.Heat, result.Verdict.Strangeness = nil, 0
		part.Records, part.Verdicts = append(part.Records, result.Record), append(part.Verdicts, result.Verdict)
	}
	return part, nil
}

func (e *Engine) summarise(r Request) (*classify.Record, error) {
	c, study, err := e.subject(r)
	if err != nil {
		return nil, err
	}
	return new(classify.Summarise(c.Model, study, r.Verdicts)), nil
}

func (e *Engine) subject(r Request) (*classify.Classifier, *scan.Study, error) {
	c, err := e.classifier(r.Model)
	if err != nil {
		return nil, nil, err
	}
	study, err := e.study(r)
	return c, study, err
}
