package dataset

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"

	"sulcus/kernels"
)

// A grafter moves outlined tumours into tumour-free slices. Those usually come from other scanners,
// and a model that never sees a tumour on such a scanner learns to tell scanners apart instead.
type grafter struct {
	hosts  map[int]*sketch
	donors [][]*donor // by label
}

const (
	sketchSide = 16
	// candidates is the number of donors from which the likest is taken: enough to match the plane and roughly the level.
	candidates = 32
	// graftWeight lowers the weight of a graft's label, as its type shows less well out of place.
	graftWeight = 0.5
	// inventedWeight is for a tumour made bright that was not. With more, a bright mass on any other scanner,
	// which is most often a meningioma, is taken for a glioma.
	inventedWeight = 0.05
	// A tumour shows if its pixels differ from their surroundings by this share.
	visible = 0.25
	// smallest is the share of its picture that a donor's tumour covers at least.
	smallest = 0.01
)

type cells [sketchSide * sketchSide]float32

// A sketch is a picture's mean level in each cell, and the same at zero mean and unit length.
type sketch struct {
	picture      int
	level, shape cells
}

type donor struct {
	sketch
	label          int
	inside, around cells   // weights that sum to one
	tumour         float32 // its mean level
	bright         bool    // than its surroundings
	shows          bool    // whether it stands out as it is; if not, only the seam of its graft would
}

func sketchOf[T uint8 | uint16](im *kernels.Images, all []T, picture int, white float32) (level cells) {
	pixels := all[picture*im.H*im.W:][:im.H*im.W]
	share := sketchSide * sketchSide / (white * float32(len(pixels)))
	for y := range im.H {
		row := level[y*sketchSide/im.H*sketchSide:][:sketchSide]
		for cell := range row {
			sum := 0
			for _, p := range pixels[y*im.W+cell*im.W/sketchSide : y*im.W+(cell+1)*im.W/sketchSide] {
				sum += int(p)
			}
			row[cell] += float32(sum) * share
		}
	}
	return level
}

func (c *cells) dot(other *cells) (sum float32) {
	for i, v := range c {
		sum += v * other[i]
	}
	return sum
}

func (c *cells) sum() (sum float32) {
	for _, v := range c {
		sum += v
	}
	return sum
}

func (c *cells) scale(gain, offset float32) {
	for i, v := range c {
		c[i] = v*gain + offset
	}
}

// newGrafter returns nil if no slice can take a tumour.
func newGrafter(im *kernels.Images, labels, items []int) *grafter {
	if im.Masks == nil {
		return nil
	}
	blank := make([]uint8, im.H*im.W)
	outlined := func(i int) bool { return !bytes.Equal(im.Masks[i*len(blank):][:len(blank)], blank) }
	if !slices.ContainsFunc(items, func(i int) bool { return im.Masked[i] && !outlined(i) }) {
		return nil
	}
	g := &grafter{hosts: map[int]*sketch{}}
	for _, i := range items {
		if !im.Masked[i] {
			continue
		}
		s := &sketch{picture: i, level: sketchOf(im, im.Pixels, i, math.MaxUint16)}
		s.shape = s.level
		s.shape.scale(1, -s.level.sum()/float32(len(s.level)))
		s.shape.scale(float32(1/math.Sqrt(float64(s.shape.dot(&s.shape))+1e-12)), 0)
		if !outlined(i) {
			g.hosts[i] = s
		} else if d := newDonor(im, s, labels[i]); d != nil {
			g.donors = append(g.donors, make([][]*donor, max(0, d.label+1-len(g.donors)))...)
			g.donors[d.label] = append(g.donors[d.label], d)
		}
	}
	return g
}

// newDonor returns nil for a small tumour.
func newDonor(im *kernels.Images, s *sketch, label int) *donor {
	d := &donor{sketch: *s, label: label, inside: sketchOf(im, im.Masks, s.picture, math.MaxUint8)}
	for i, covered := range d.inside {
		for y := max(i/sketchSide-1, 0); covered > 0 && y <= min(i/sketchSide+1, sketchSide-1); y++ {
			for x := max(i%sketchSide-1, 0); x <= min(i%sketchSide+1, sketchSide-1); x++ {
				d.around[y*sketchSide+x] = max(1-d.inside[y*sketchSide+x], 0.01)
			}
		}
	}
	d.inside.scale(1/d.inside.sum(), 0)
	d.around.scale(1/d.around.sum(), 0)
	surround, size := float64(d.around.dot(&d.level)), im.H*im.W
	var total, contrast, area float64
	for p, covered := range im.Masks[s.picture*size:][:size] {
		if covered > 0 {
			level, share := float64(im.Pixels[s.picture*size+p])/math.MaxUint16, float64(covered)/math.MaxUint8
			total, contrast, area = total+share*level, contrast+share*math.Abs(level-surround), area+share
		}
	}
	if area < smallest*float64(size) || surround == 0 || total == 0 {
		return nil
	}
	d.tumour, d.shows = float32(total/area), contrast > visible*surround*area
	d.bright = total > (1+visible)*surround*area
	return d
}

// class picks the donors of one class, by the root of their number: the largest tumours are mostly of one kind.
func (g *grafter) class(random *rand.Rand) (chosen []*donor) {
	total := 0.0
	for _, donors := range g.donors {
		share := math.Sqrt(float64(len(donors)))
		if total += share; share > 0 && random.Float64()*total <= share {
			chosen = donors
		}
	}
	return chosen
}

// graft turns the draw of a tumour-free slice into that of a donor's tumour on it,
// if some candidate's tumour falls on tissue.
func (g *grafter) graft(draw *kernels.Draw, random *rand.Rand) {
	host := g.hosts[int(draw.Image)]
	if host == nil || len(g.donors) == 0 {
		return
	}
	var d *donor
	donors, best := g.class(random), float32(0.65)
	for range candidates {
		c := donors[random.IntN(len(donors))]
		if likeness, under := c.shape.dot(&host.shape), c.inside.dot(&host.level); likeness > best && under > max(0.15, 0.7*c.around.dot(&host.level)) {
			d, best = c, likeness
		}
	}
	if d == nil {
		return
	}
	around := d.around.dot(&host.level)
	draw.Host, draw.Image, draw.Label, draw.Weight = draw.Image, float32(d.picture), float32(d.label), graftWeight
	draw.Graft = around / d.around.dot(&d.level)
	if !d.shows || random.IntN(3) == 0 {
		// On T2 and FLAIR nearly every tumour is bright, whether or not it enhances.
		under := max(around, d.inside.dot(&host.level))
		draw.Graft = min(under*(1.3+0.9*random.Float32()), max(0.92, 1.3*under)) / d.tumour
		if !d.bright {
			draw.Weight = inventedWeight
		}
	}
}
