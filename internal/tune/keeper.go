package tune

import (
	"context"
	"sync"
	"time"
)

// keepingShare bounds the time spent rewriting a file: one part in this many.
const keepingShare = 20

// A keeper rewrites a file whenever it is out of date. It works in the background and rests after each
// write, so that however long a study grows, no trial waits for the file and little time goes on it.
type keeper struct {
	write    func() error
	outdated chan struct{}
	failed   chan error
	working  sync.WaitGroup
	stop     func()
}

func keep(write func() error) *keeper {
	ctx, stop := context.WithCancel(context.Background())
	k := &keeper{write: write, outdated: make(chan struct{}, 1), failed: make(chan error, 1), stop: stop}
	k.working.Go(func() {
		for {
			select {
			case <-k.outdated:
			case <-ctx.Done():
				return
			}
			began := time.Now()
			if err := write(); err != nil {
				k.failed <- err
				return
			}
			select {
			case <-time.After((keepingShare - 1) * time.Since(began)):
			case <-ctx.Done():
				return
			}
		}
	})
	return k
}

// outdate asks for a write, and reports an earlier one that failed.
func (k *keeper) outdate() error {
	select {
	case k.outdated <- struct{}{}:
	default:
	}
	select {
	case err := <-k.failed:
		return err
	default:
		return nil
	}
}

// close writes the file for the last time.
func (k *keeper) close() error {
	k.stop()
	k.working.Wait()
	return k.write()
}
