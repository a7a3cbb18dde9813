package search

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// Job is a trial that is to be run.
type Job struct {
	Number int
	Point  Point
	// Dir is the trial's own folder. An interrupted trial finds there what it had saved.
	Dir string
	// Report takes the trial's whole curve so far, and says whether to stop it as hopeless.
	Report func(curve []float64) (prune bool)
}

// Objective runs a trial. A trial that fails by its own fault is a Result; an
// error, such as a full disk, stops the study and leaves the trial to be resumed.
type Objective func(ctx context.Context, job Job) (Result, error)

// Pool is where trials run.
type Pool interface {
	// Slots returns how many trials it has room for at present, those running included.
	Slots() int
	Run(ctx context.Context, job Job) (Result, error)
}

// Plan says how to run a study.
type Plan struct {
	Method Method
	Pool   Pool
	// Pruner may be nil, and then every trial runs to its end.
	Pruner *Pruner
	// Changed is called, by one goroutine, after a trial has started or ended.
	Changed func(Trial) error
}

// slotCheck is how often a study looks whether its pool has grown.
const slotCheck = 200 * time.Millisecond

// Run resumes the interrupted trials and runs new ones until the method has no more.
func (s *Study) Run(ctx context.Context, plan Plan) error {
	var group sync.WaitGroup
	defer group.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	ended := make(chan int)
	inFlight := 0
	launch := func(t Trial) {
		inFlight++
		group.Go(func() {
			if err := s.runTrial(ctx, stop, plan, t); err != nil {
				stop(err)
				return
			}
			select {
			case ended <- t.Number:
			case <-ctx.Done():
			}
		})
	}
	for _, t := range s.Journal().Trials {
		if t.State == Running {
			launch(t)
		}
	}
	tick := time.NewTicker(slotCheck)
	defer tick.Stop()
	for idle := false; ctx.Err() == nil; {
		// A pool with no room yet is still given one trial, for the first worker to find.
		if !idle && inFlight < max(plan.Pool.Slots(), 1) {
			point, ok := plan.Method.Propose(s.Journal().Trials)
			if idle = !ok; ok {
				t, err := s.start(point)
				if err == nil {
					launch(t)
					err = plan.Changed(t)
				}
				if err != nil {
					return err
				}
			}
			continue
		}
		if inFlight == 0 {
			return nil
		}
		select {
		case number := <-ended:
			inFlight, idle = inFlight-1, false
			if err := plan.Changed(s.Journal().Trials[number-1]); err != nil {
				return err
			}
		case <-tick.C:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (s *Study) runTrial(ctx context.Context, stop func(error), plan Plan, t Trial) error {
	job := Job{Number: t.Number, Point: t.Point, Dir: s.TrialDir(t.Number), Report: func(curve []float64) bool {
		if err := s.extend(t.Number, curve); err != nil {
			stop(err)
		}
		return plan.Pruner != nil && plan.Pruner.Hopeless(curve, s.Journal().Trials)
	}}
	result, err := plan.Pool.Run(ctx, job)
	if err != nil {
		return fmt.Errorf("trial %d: %w", t.Number, err)
	}
	return s.finish(t.Number, result)
}
