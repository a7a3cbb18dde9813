package search

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"
)

// ErrNoRoom is an objective's way to say that memory ran out. The trial is run again beside fewer others.
var ErrNoRoom = errors.New("not enough memory")

// Local runs trials side by side in this process.
type Local struct {
	objective Objective

	mu      sync.Mutex
	freed   *sync.Cond
	slots   int
	running int
	starts  int
}

// NewLocal returns a pool that runs up to slots trials at once.
func NewLocal(slots int, objective Objective) *Local {
	l := &Local{objective: objective, slots: slots}
	l.freed = sync.NewCond(&l.mu)
	return l
}

// Slots implements Pool.
func (l *Local) Slots() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.slots
}

// Run implements Pool.
func (l *Local) Run(ctx context.Context, job Job) (Result, error) {
	if err := os.MkdirAll(job.Dir, 0o755); err != nil {
		return Result{}, err
	}
	for {
		leave := l.enter()
		began := time.Now()
		result, err := Result{}, context.Cause(ctx)
		if err == nil {
			result, err = l.objective(ctx, job)
		}
		noRoom := errors.Is(err, ErrNoRoom)
		alone := leave(noRoom)
		switch {
		case noRoom && !alone:
			continue
		case noRoom:
			result, err = Result{State: Failed, Reason: err.Error()}, nil
		case notFinite(result.Value):
			result = Result{State: Failed, Reason: "its value is not a number"}
		}
		result.Seconds = time.Since(began).Seconds()
		return result, err
	}
}

// enter waits for a slot. The function that it returns gives the slot back,
// and says whether the trial had the machine to itself throughout.
func (l *Local) enter() (leave func(noRoom bool) (alone bool)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.running >= l.slots {
		l.freed.Wait()
	}
	l.running++
	l.starts++
	first, start := l.running == 1, l.starts
	return func(noRoom bool) bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.running--
		alone := first && start == l.starts
		if noRoom && !alone {
			l.slots = max(min(l.slots-1, l.running), 1)
		}
		l.freed.Broadcast()
		return alone
	}
}
