package search

import "fmt"

// State says how far a trial has come.
type State string

// The states of a trial. All but Running are final.
const (
	Running  State = "running"
	Complete State = "complete"
	Pruned   State = "pruned" // stopped early as hopeless
	Failed   State = "failed" // diverged, or its point was not valid
)

// Result is how a trial ended.
type Result struct {
	State   State   `json:"state"`
	Value   float64 `json:"value"`
	Reason  string  `json:"reason,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	Worker  string  `json:"worker,omitempty"`
}

// Outline says in a few words how the trial ended.
func (r Result) Outline() string {
	if r.State == Failed {
		return "failed: " + r.Reason
	}
	return fmt.Sprintf("%s at %.4f in %.0f s", r.State, r.Value, r.Seconds)
}

// Trial is one evaluation of the objective. Trials are numbered from 1.
type Trial struct {
	Number int   `json:"trial"`
	Point  Point `json:"point"`
	// Curve holds the trial's value after each of its steps so far.
	Curve []float64 `json:"curve,omitempty"`
	Result

	key string // Point.String(), which a journal keeps because every proposal needs it of every trial
}

// Scored reports whether the trial's value means anything.
func (t Trial) Scored() bool { return t.State == Complete || t.State == Pruned }

// Best returns the complete trial of the highest value, the earliest of equals.
func Best(trials []Trial) (best Trial, ok bool) {
	for _, t := range trials {
		if t.State == Complete && (!ok || t.Value > best.Value) {
			best, ok = t, true
		}
	}
	return best, ok
}

// Count returns the number of trials in the given state.
func Count(trials []Trial, state State) int {
	n := 0
	for _, t := range trials {
		if t.State == state {
			n++
		}
	}
	return n
}

// Method chooses points, for one goroutine. Its choice depends on the trials alone, so a
// resumed study goes on as an unbroken one would.
type Method interface {
	// Propose returns a point that no trial has. It returns false when the
	// search is over, or must wait for the trials that are running.
	Propose(trials []Trial) (Point, bool)
	// Remaining returns how many more points it means to propose.
	Remaining(trials []Trial) int
}

func byPoint(trials []Trial) map[string]*Trial {
	tried := make(map[string]*Trial, len(trials))
	for i := range trials {
		key := trials[i].key
		if key == "" {
			key = trials[i].Point.String()
		}
		tried[key] = &trials[i]
	}
	return tried
}
