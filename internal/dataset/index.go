package dataset

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
)

// Two copies of a picture agree in nearly all the signs of their fingerprints, so they agree in every sign of at
// least one of many small samples; other pictures seldom do. Hashing those samples avoids comparing all pairs.
const (
	sampleCount = 64
	sampleBits  = 16
	// maxSignChanges is far more than copies differ by: a cheap test before the exact one.
	maxSignChanges = printSize * 3 / 10
)

// signs has a bit for each negative coefficient.
type signs [printSize / 64]uint64

// changes counts the signs that differ.
func (s *signs) changes(other *signs) (count int) {
	for w, word := range s {
		count += bits.OnesCount64(word ^ other[w])
	}
	return count
}

// signs gives the fingerprint's signs as it is, and mirrored.
func (f *Fingerprint) signs() (both [2]signs) {
	for i, value := range f {
		if value < 0 {
			both[0][i/64] |= 1 << (i % 64)
		}
		if value != 0 && (value < 0) != (i&1 == 1) {
			both[1][i/64] |= 1 << (i % 64)
		}
	}
	return both
}

// Index finds the copies of a picture among many fingerprints. It is safe for concurrent searches.
type Index struct {
	prints  []Fingerprint
	signs   []signs
	samples [sampleCount]signs
	// A chained hash table. Entry e is sample e%sampleCount of fingerprint e/sampleCount; links hold e+1.
	heads, next []int32
	// runEnds holds, for an entry, the last link of its chain up to which all are known to be of one group, or 0.
	runEnds []int32
}

// NewIndex indexes the fingerprints.
func NewIndex(prints []Fingerprint) *Index {
	x := emptyIndex(len(prints))
	for i := range prints {
		x.add(&prints[i])
	}
	return x
}

func emptyIndex(capacity int) *Index {
	entries := capacity * sampleCount
	x := &Index{
		prints: make([]Fingerprint, 0, capacity), signs: make([]signs, 0, capacity),
		heads: make([]int32, 1<<bits.Len(uint(entries))), next: make([]int32, 0, entries), runEnds: make([]int32, entries),
	}
	draw := uint64(0)
	for s := range x.samples {
		for taken := 0; taken < sampleBits; {
			draw++
			if bit := mix(draw) % printSize; x.samples[s][bit/64]>>(bit%64)&1 == 0 {
				x.samples[s][bit/64] |= 1 << (bit % 64)
				taken++
			}
		}
	}
	return x
}

func (x *Index) bucket(of signs, sample int) *int32 {
	key := uint64(sample)
	for w, word := range of {
		key = mix(key) ^ word&x.samples[sample][w]
	}
	return &x.heads[mix(key)&uint64(len(x.heads)-1)]
}

func (x *Index) add(f *Fingerprint) {
	own := f.signs()[0]
	x.prints, x.signs = append(x.prints, *f), append(x.signs, own)
	for sample := range sampleCount {
		head := x.bucket(own, sample)
		x.next = append(x.next, *head)
		*head = int32(len(x.next))
	}
}

// copies yields the position and the similarity of each likely copy of f, once. It passes over those that joined,
// which may be nil, knows to be in f's group. Groups may merge between searches, but never part.
func (x *Index) copies(f *Fingerprint, joined func(i int) bool) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		if *f == (Fingerprint{}) {
			return
		}
		compared := map[int]bool{}
		for _, own := range f.signs() {
			// The chains are followed side by side, so that their waits for memory overlap.
			var heads, nexts [sampleCount]int32
			var changes [sampleCount]int
			for sample := range heads {
				heads[sample] = *x.bucket(own, sample)
			}
			for links := heads[:]; len(links) > 0; {
				links = slices.DeleteFunc(links, func(link int32) bool { return link == 0 })
				for n, link := range links {
					nexts[n], changes[n] = x.next[link-1], own.changes(&x.signs[owner(link)])
				}
				for n, link := range links {
					i := owner(link)
					switch links[n] = nexts[n]; {
					case changes[n] > maxSignChanges:
					case joined != nil && joined(i):
						links[n] = x.next[x.lastJoined(link, joined)-1]
					case !compared[i]:
						compared[i] = true
						if similarity := f.Similarity(&x.prints[i]); similarity >= likelyCopy && !yield(i, similarity) {
							return
						}
					}
				}
			}
		}
	}
}

// owner is the position of the fingerprint that a link leads to.
func owner(link int32) int { return int(link-1) / sampleCount }

// lastJoined follows a chain from a joined link to the last of that run, and remembers it. Without that, a picture
// with a thousand near-copies would have each of them step through all the rest.
func (x *Index) lastJoined(link int32, joined func(i int) bool) int32 {
	last := link
	for {
		last = cmp.Or(x.runEnds[last-1], last)
		next := x.next[last-1]
		if next == 0 || !joined(owner(next)) {
			x.runEnds[link-1] = last
			return last
		}
		last = next
	}
}

// Contains reports whether a copy of the picture is in the index.
func (x *Index) Contains(f *Fingerprint) bool {
	for range x.copies(f, nil) {
		return true
	}
	return false
}
