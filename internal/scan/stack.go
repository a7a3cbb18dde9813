package scan

import (
	"cmp"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// A stack is the frames of a DICOM series that lie parallel and are alike, in no order yet.
type stack struct {
	stackKind
	pose
	about  *Study // what does not depend on the frames
	frames []frame
}

// A stackKind is what the frames of a stack have exactly in common.
type stackKind struct {
	series, patient, unsupported string
	number, width, height        int
	echo                         float64
}

// A pose is what they have nearly in common.
type pose struct {
	across, down vector // the directions of a row and of a column, zero when unknown
	spacing      vector // the third is what the header claims, and stands only where positions are missing
	// measured says that spacing is in millimetres, and placed that frames have a position.
	measured, placed bool
}

func (p pose) matches(q pose) bool {
	const tolerance = 0.005 // headers round their decimals differently from slice to slice
	for i := range 3 {
		if math.Abs(p.across[i]-q.across[i]) > tolerance || math.Abs(p.down[i]-q.down[i]) > tolerance ||
			i < 2 && math.Abs(p.spacing[i]/q.spacing[i]-1) > tolerance {
			return false
		}
	}
	return p.placed == q.placed
}

// A frame is all that is kept of a DICOM file until its pixels are asked for.
type frame struct {
	encoding        string
	file            File
	content         frameReader
	depth           float64 // along the stack's normal in millimetres or, if it is not placed, its number
	index, instance int32
}

type frameReader interface {
	read(f frame, width, height int) (samples, error)
	release()
}

// runs orders the frames by position, else by number, else as they came. Where positions repeat, as in a time
// series or a folder copied twice, the nth frame at each position goes to the nth run.
func (s *stack) runs() [][]frame {
	byNumber := func(a, b frame) int { return cmp.Compare(a.instance, b.instance) }
	if !s.placed && !slices.ContainsFunc(s.frames, func(f frame) bool { return f.instance != 0 }) {
		return [][]frame{s.frames}
	}
	const samePlace = 0.02 // millimetres
	slices.SortStableFunc(s.frames, func(a, b frame) int { return cmp.Compare(a.depth, b.depth) })
	var runs [][]frame
	for rest := s.frames; len(rest) > 0; {
		repeats := 1
		for repeats < len(rest) && rest[repeats].depth-rest[0].depth < samePlace {
			repeats++
		}
		slices.SortStableFunc(rest[:repeats], byNumber)
		for i := range repeats {
			if i == len(runs) {
				runs = append(runs, rest[i:i+1:i+1])
			} else {
				runs[i] = append(runs[i], rest[i])
			}
		}
		rest = rest[repeats:]
	}
	return runs
}

// study makes a study of one run.
func (s *stack) study(name string, run []frame) (*Study, error) {
	width, height := s.width, s.height
	read := func(place int) (samples, error) {
		f := run[place]
		return guard(f.file.Name, func() (samples, error) { return f.content.read(f, width, height) })
	}
	v := &volume{
		size: [3]int{width, height, len(run)}, spacing: s.spacing, sides: upright[UnknownPlane], measured: s.measured,
		acquired:  2,
		frame:     read,
		frameFile: func(place int) string { return run[place].file.Name },
		releaseFrames: func() {
			for _, f := range run {
				f.content.release()
			}
		},
	}
	if sides, ok := nearestSides([3]vector{s.across, s.down, s.across.cross(s.down)}); ok {
		if v.sides, v.oriented = sides, true; !s.placed {
			v.sides[2] = upright[v.planeAcross(2)][2] // which keeps the frames in their own order
		}
	}
	about := *s.about
	about.Facts.Encoding, about.frames = run[0].encoding, run
	if about.Name = name; s.placed && len(run) > 1 {
		var narrowest, widest float64
		if narrowest, v.spacing[2], widest = gapsIn(run); widest > 1.5*v.spacing[2] {
			about.Incomplete = "there is a gap among its slices"
			about.Note = "its slices are unevenly spaced, so some may be missing"
		} else if narrowest < 0.9*v.spacing[2] || widest > 1.1*v.spacing[2] {
			about.Note = "its slices are unevenly spaced"
		} else if min(width, height) > 1 && 2*int64(width*height)*int64(len(run)) <= MaxBytes {
			v.load = func() (samples, error) { return readLayers(len(run), width*height, read) }
		}
	}
	return guard(name, func() (*Study, error) { return v.study(about) })
}

// gapsIn measures the distances between neighbours.
func gapsIn(run []frame) (narrowest, median, widest float64) {
	gaps := make([]float64, len(run)-1)
	for i := range gaps {
		gaps[i] = run[i+1].depth - run[i].depth
	}
	slices.Sort(gaps)
	return gaps[0], gaps[(len(gaps)-1)/2], gaps[len(gaps)-1]
}

// layers are a volume kept as its frames, each in its own type and with its own rescaling.
type layers struct {
	frames []samples
	area   int
}

func readLayers(count, area int, read func(int) (samples, error)) (samples, error) {
	frames, failures := make([]samples, count), make([]error, count)
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for place := range frames {
		readers.Go(func() error {
			frames[place], failures[place] = read(place)
			return failures[place]
		})
	}
	if readers.Wait() != nil {
		return samples{}, cmp.Or(failures...) // the first in order, not in time
	}
	whole := samples{values: layers{frames, area}, rescale: identity}
	for _, frame := range frames {
		whole.colour = max(whole.colour, frame.colour)
	}
	return whole, nil
}

// gather takes one line from each frame. One of the view's steps must go from frame to frame.
func (l layers) gather(v view, _ rescale) []float32 {
	pix := pixelPool.Get(v.width * v.height)
	to := rowMajor(v.width, v.height)
	if v.stepX == l.area || v.stepX == -l.area {
		v, to = v.transposed(), to.transposed()
	}
	for y := range v.height {
		at := v.origin + y*v.stepY
		frame := l.frames[at/l.area]
		for x, value := range frame.values.gather(view{width: v.width, height: 1, origin: at % l.area, stepX: v.stepX}, frame.rescale) {
			pix[x*to.stepX+y*to.stepY] = value
		}
	}
	return pix
}
