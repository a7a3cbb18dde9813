package abstain

import (
	"cmp"
	"math"
	"slices"

	"sulcus/internal/classify"
)

// fitTemperature minimises the cross-entropy. It allows for one mistake more than it has seen,
// or a validation set with none would make the model certain of everything.
func fitTemperature(readings []reading) float64 {
	doubt := 1 / float64(len(readings)+2)
	loss := func(temperature float64) (total float64) {
		for _, r := range readings {
			for class, p := range classify.Softmax(r.logits, temperature) {
				target := doubt / float64(len(r.logits))
				if class == r.label {
					target += 1 - doubt
				}
				total -= target * math.Log(p+1e-300)
			}
		}
		return total
	}
	best, least := 1.0, loss(1)
	for temperature := 0.25; temperature < 32; temperature *= 1.02 {
		if l := loss(temperature); l < least {
			best, least = temperature, l
		}
	}
	return best
}

const (
	// A level is the lowest from which wantedAccuracy of the labels are right,
	// as long as it withholds no more than mostWithheld of them.
	wantedAccuracy = 0.98
	mostWithheld   = 0.2
	// mostCleared is the share of tumours that may be labelled no_tumor. Accuracy alone would
	// let many easy healthy slices hide that error.
	mostCleared = 0.01
	// lowestLevel holds for any model: a label is at least twice as likely as not.
	lowestLevel = 2.0 / 3
	// highestLevel stops a model that is nearly always certain from doubting all else.
	highestLevel = 0.95
)

// fitLevel gives the probability from which verdicts for some of the classes get a label.
// Within the bounds above, no more than mostWrong of those labels are wrong.
func fitLevel(readings []reading, temperature, mostWrong float64, covers func(class int) bool) float64 {
	type answer struct {
		confidence float64
		wrong      bool
	}
	var answers []answer
	wrong := 0
	for _, r := range readings {
		p := classify.Softmax(r.logits, temperature)
		if class := slices.Index(p, slices.Max(p)); class >= 0 && covers(class) {
			answers = append(answers, answer{p[class], class != r.label})
			if class != r.label {
				wrong++
			}
		}
	}
	slices.SortFunc(answers, func(a, b answer) int { return cmp.Compare(a.confidence, b.confidence) })
	level := lowestLevel
	for i, a := range answers[:int(mostWithheld*float64(len(answers)))] {
		if float64(wrong) <= min((1-wantedAccuracy)*float64(len(answers)-i), mostWrong) {
			break
		}
		level = max(level, answers[i+1].confidence)
		if a.wrong {
			wrong--
		}
	}
	return min(level, highestLevel)
}
