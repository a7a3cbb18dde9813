package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"sulcus/internal/search"
)

const (
	pullWait = 2 * time.Second
	// snapshotShare bounds the time spent sending checkpoints: one part in this many.
	snapshotShare = 10
)

var (
	errOver      = errors.New("the study is over")
	errAbandoned = errors.New("the coordinator went away and has not come back: join again once it is running")
	errOvertaken = errors.New("another worker finished it first")
)

// Worker runs a study's trials.
type Worker struct {
	*link
	lease time.Duration
	dir   string
	// patience is how long the coordinator may be away.
	patience time.Duration

	mu   sync.Mutex
	held map[int]jetstream.Msg // by trial
}

// Join connects to a study and returns its data. The worker keeps trials' files
// in dir, and waits up to patience for a coordinator that has gone away.
func Join(ctx context.Context, invitation Invitation, access Access, dir string, patience time.Duration) (*Worker, []byte, error) {
	l, err := dial(invitation, append(invitation.options(access), nats.MaxReconnects(int(patience/reconnectWait)))...)
	switch {
	case err == nil:
	case invitation.Pin == "":
		return nil, nil, fmt.Errorf("connecting to NATS: %w", advise(err))
	case errors.Is(err, nats.ErrAuthorization):
		return nil, nil, errWrongToken
	default:
		return nil, nil, fmt.Errorf("cannot reach the study (is `trainer tune` running?): %w", err)
	}
	w := &Worker{link: l, dir: dir, patience: patience}
	data, err := w.enrol(ctx)
	if err != nil {
		w.Close()
		return nil, nil, err
	}
	return w, data, nil
}

func (w *Worker) enrol(ctx context.Context) (data []byte, err error) {
	if w.consumer, err = w.js.Consumer(ctx, w.name(), consumerName); err == nil {
		if w.results, err = w.js.KeyValue(ctx, w.name()); err == nil {
			w.files, err = w.js.ObjectStore(ctx, w.name())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the server does not offer this study, which may be over: %w", err)
	}
	text, err := w.get(ctx, manifestObject)
	if err != nil {
		return nil, err
	}
	var m manifest
	if err := json.Unmarshal(text, &m); err != nil || m.Version != protocolVersion {
		return nil, fmt.Errorf("the coordinator speaks protocol %d and this worker %d: run the same Sulcus on both", m.Version, protocolVersion)
	}
	w.lease = m.Lease
	return w.get(ctx, dataObject)
}

// Close ends the connection that Join made.
func (w *Worker) Close() { w.conn.Close() }

// Serve takes trials while pool has room, until the study is over. It tells note of each.
func (w *Worker) Serve(ctx context.Context, name string, pool search.Pool, note func(format string, args ...any)) error {
	var group sync.WaitGroup
	defer group.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	over, err := w.conn.Subscribe(w.subject("over"), func(*nats.Msg) { stop(errOver) })
	if err != nil {
		return err
	}
	defer func() { _ = over.Unsubscribe() }()
	w.held = map[int]jetstream.Msg{}
	group.Go(func() { w.heartbeat(ctx) })

	for heard := time.Now(); ctx.Err() == nil; {
		if w.conn.IsClosed() {
			return errAbandoned
		}
		if w.holding() >= pool.Slots() {
			_ = sleep(ctx, resultCheck/5)
			heard = time.Now()
			continue
		}
		o, fresh, err := w.pull(ctx)
		switch {
		case err != nil:
			stop(err)
		case fresh:
			heard = time.Now()
			group.Go(func() {
				if err := w.attend(ctx, name, pool, o, note); err != nil {
					stop(err)
				}
			})
		case w.holding() > 0 || w.coordinatorAnswers(ctx):
			heard = time.Now()
		case time.Since(heard) > w.patience:
			stop(errAbandoned)
		}
	}
	if err := context.Cause(ctx); !errors.Is(err, errOver) {
		return err
	}
	return nil
}

// attend sees a trial through, and lets go of it.
func (w *Worker) attend(ctx context.Context, name string, pool search.Pool, o order, note func(format string, args ...any)) error {
	result, err := w.work(ctx, name, pool, o)
	w.release(o.Trial, err == nil || errors.Is(err, errOvertaken))
	switch {
	case err == nil:
		note("Trial %d %s", o.Trial, result.Outline())
	case errors.Is(err, errOvertaken):
		note("Trial %d was dropped: %v", o.Trial, err)
	default:
		return fmt.Errorf("trial %d: %w", o.Trial, err)
	}
	return nil
}

// coordinatorAnswers asks about no trial. A lab's own server outlives the coordinator, so the connection does not tell.
func (w *Worker) coordinatorAnswers(ctx context.Context) bool {
	ctx, cancel := w.attempt(ctx, firstDeadline)
	defer cancel()
	return w.ask(ctx, step{}) != ""
}

// pull waits a little for a trial. One that this worker holds already, which
// a lapsed lease sends round again, is not fresh.
func (w *Worker) pull(ctx context.Context) (o order, fresh bool, err error) {
	attempt, done := w.attempt(ctx, firstDeadline)
	defer done()
	wait, cancel := context.WithTimeout(attempt, pullWait)
	defer cancel()
	message, err := w.consumer.Next(jetstream.FetchContext(wait))
	if err != nil {
		if _, err := w.js.Stream(attempt, w.name()); errors.Is(err, jetstream.ErrStreamNotFound) {
			return o, false, errOver
		} else if err != nil {
			_ = sleep(ctx, retryWait)
		}
		return o, false, nil
	}
	if err := json.Unmarshal(message.Data(), &o); err != nil {
		return o, false, fmt.Errorf("a message in the work queue is damaged: %w", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	fresh = w.held[o.Trial] == nil
	w.held[o.Trial] = message
	return o, fresh, nil
}

func (w *Worker) holding() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.held)
}

func (w *Worker) heartbeat(ctx context.Context) {
	for sleep(ctx, w.lease/4) == nil {
		w.mu.Lock()
		for _, message := range w.held {
			_ = message.InProgress()
		}
		w.mu.Unlock()
	}
}

// release takes a finished trial off the queue, or hands an unfinished one back.
// If the server misses either, the lease runs out to the same effect.
func (w *Worker) release(trial int, finished bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if finished {
		_ = os.RemoveAll(w.trialDir(trial))
		_ = w.held[trial].Ack()
	} else {
		_ = w.held[trial].Nak()
	}
	delete(w.held, trial)
}

func (w *Worker) trialDir(trial int) string { return filepath.Join(w.dir, strconv.Itoa(trial)) }

// work runs one trial, from its last snapshot if it has one, and hands in the result.
func (w *Worker) work(ctx context.Context, name string, pool search.Pool, o order) (search.Result, error) {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	if text, _ := w.result(ctx, o.Trial); text != nil {
		return search.Result{}, errOvertaken
	}
	dir := w.trialDir(o.Trial)
	if _, err := os.Stat(dir); err != nil {
		if err := w.fetchFolder(ctx, snapshotObject(o.Trial), dir); err != nil && !errors.Is(err, jetstream.ErrObjectNotFound) {
			return search.Result{}, err
		}
	}
	var out outcome
	var nextSnapshot time.Time
	result, err := pool.Run(ctx, search.Job{Number: o.Trial, Point: o.Point, Dir: dir, Report: func(curve []float64) bool {
		out.Curve = curve
		// Nothing here is retried: a trial goes on while the coordinator is away.
		ctx, cancel := w.attempt(ctx, max(w.lease, firstDeadline))
		defer cancel()
		if text, err := w.result(ctx, o.Trial); err != nil {
			return false
		} else if text != nil {
			abandon(errOvertaken)
			return false
		}
		if began := time.Now(); began.After(nextSnapshot) {
			if archive, err := pack(dir); err == nil {
				_ = w.put(ctx, snapshotObject(o.Trial), archive)
			}
			nextSnapshot = began.Add(snapshotShare * time.Since(began))
		}
		return w.ask(ctx, step{Trial: o.Trial, Curve: curve}) == prune
	}})
	if ctx.Err() != nil {
		return result, context.Cause(ctx)
	} else if err != nil {
		return result, err
	}
	result.Worker = name
	out.Result = result
	return result, w.handIn(ctx, o.Trial, out)
}

// ask returns the coordinator's answer to a step, or nothing if none comes.
func (w *Worker) ask(ctx context.Context, s step) string {
	text, err := json.Marshal(s)
	if err != nil {
		return ""
	}
	answer, err := w.conn.RequestWithContext(ctx, w.subject("step"), text)
	if err != nil {
		return ""
	}
	return string(answer.Data)
}

// handIn stores the trial's files under a name of this attempt's own, so that
// they stay with its result whichever attempt comes first.
func (w *Worker) handIn(ctx context.Context, trial int, out outcome) error {
	if out.State == search.Complete {
		out.Files = fmt.Sprintf("trial-%d-%s", trial, rand.Text())
		archive, err := pack(w.trialDir(trial))
		if err == nil {
			err = w.putOnce(ctx, out.Files, archive)
		}
		if err != nil {
			return err
		}
	}
	text, err := json.Marshal(out)
	if err != nil {
		return err
	}
	var late error
	err = w.retry(ctx, func(ctx context.Context) error {
		_, err := w.results.Create(ctx, strconv.Itoa(trial), text)
		if errors.Is(err, jetstream.ErrKeyExists) {
			late, err = errOvertaken, nil
		}
		return err
	})
	return errors.Join(err, late)
}
