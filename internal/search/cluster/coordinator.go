package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"sulcus/internal/search"
)

// resultCheck is how often the coordinator looks for a running trial's result.
const resultCheck = 100 * time.Millisecond

// Options says where a study's trials are offered. Either Listen or Servers is set.
type Options struct {
	Listen  string // the address of an embedded server
	Servers string // or the URLs of a lab's own cluster
	Access  Access
	Plain   bool // reach Servers without TLS, even off this machine
	// Lease is how long a worker may be silent before its trial goes to another.
	Lease time.Duration
}

// Coordinator is a search.Pool of workers.
type Coordinator struct {
	*link
	dir     string
	lease   time.Duration
	server  *server.Server // nil on a lab's cluster
	reports sync.Map       // trial number to its search.Job
}

// Coordinate offers a study to workers, who each get data. It keeps its own files in dir.
func Coordinate(ctx context.Context, dir, study string, data []byte, options Options) (*Coordinator, error) {
	c := &Coordinator{dir: dir, lease: options.Lease}
	err := c.connect(study, options)
	if err == nil {
		err = c.offer(ctx, data)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Coordinator) connect(study string, options Options) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	secret, err := loadSecret(filepath.Join(c.dir, "secret"))
	if err != nil {
		return err
	}
	invitation := Invitation{Servers: options.Servers, Study: study, Token: secret.token(), Plain: options.Plain}
	dialling := []nats.Option{nats.MaxReconnects(-1)}
	if options.Servers == "" {
		certificate, err := secret.certificate()
		if err != nil {
			return err
		}
		invitation.Pin = pin(certificate.Leaf)
		if c.server, invitation.Servers, err = serve(options.Listen, c.dir, invitation.Token, certificate); err != nil {
			return err
		}
		dialling = append(dialling, nats.InProcessServer(c.server))
	}
	if c.link, err = dial(invitation, append(dialling, invitation.options(options.Access)...)...); err != nil {
		return fmt.Errorf("connecting to NATS: %w", advise(err))
	}
	return nil
}

// declare makes the queue and the buckets, or finds them as a restart left them.
func (c *Coordinator) declare(ctx context.Context) error {
	queue, err := c.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name: c.name(), Subjects: []string{c.subject("trial.*")}, Retention: jetstream.WorkQueuePolicy,
		// A trial that is still queued from before a restart is not queued again.
		MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, DiscardNewPerSubject: true,
	})
	if err == nil {
		c.consumer, err = queue.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: consumerName, AckPolicy: jetstream.AckExplicitPolicy, AckWait: c.lease,
		})
	}
	if err == nil {
		c.results, err = c.js.CreateOrUpdateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: c.name()})
	}
	if err == nil {
		c.files, err = c.js.CreateOrUpdateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: c.name()})
	}
	if err != nil {
		return fmt.Errorf("setting up the work queue (NATS must have JetStream on, and room): %w", err)
	}
	return nil
}

func (c *Coordinator) offer(ctx context.Context, data []byte) error {
	if err := c.declare(ctx); err != nil {
		return err
	}
	// Under a new token, nothing that is stored can be read.
	if _, err := c.get(ctx, manifestObject); errors.Is(err, errWrongToken) {
		if err := errors.Join(c.Dismiss(ctx), c.declare(ctx)); err != nil {
			return err
		}
	}
	if _, err := c.conn.Subscribe(c.subject("step"), c.answer); err != nil {
		return err
	}
	if err := c.retry(ctx, func(ctx context.Context) error { return c.put(ctx, dataObject, data) }); err != nil {
		return fmt.Errorf("storing the study's data (JetStream needs room for its %.1f MB): %w", float64(len(data))/1e6, err)
	}
	text, err := json.Marshal(manifest{Version: protocolVersion, Lease: c.lease})
	if err != nil {
		return err
	}
	return c.retry(ctx, func(ctx context.Context) error { return c.put(ctx, manifestObject, text) })
}

func (c *Coordinator) answer(request *nats.Msg) {
	var s step
	answer := carryOn
	if json.Unmarshal(request.Data, &s) == nil {
		if job, ok := c.reports.Load(s.Trial); ok && job.(search.Job).Report(s.Curve) {
			answer = prune
		}
	}
	_ = request.Respond([]byte(answer))
}

// Invitation returns what a worker needs to join.
func (c *Coordinator) Invitation() Invitation { return c.invitation }

// Worker returns a worker in the coordinator's own process.
func (c *Coordinator) Worker() *Worker {
	return &Worker{link: c.link, lease: c.lease, dir: filepath.Join(c.dir, "work"), patience: math.MaxInt64}
}

// Slots implements search.Pool: the trials that workers hold, and the workers that wait for one.
func (c *Coordinator) Slots() int {
	info, err := c.consumer.Info(context.Background())
	if err != nil {
		return 0
	}
	return info.NumAckPending + info.NumWaiting
}

// Run implements search.Pool. It queues a trial and waits for its result.
func (c *Coordinator) Run(ctx context.Context, job search.Job) (search.Result, error) {
	c.reports.Store(job.Number, job)
	defer c.reports.Delete(job.Number)
	if err := c.enqueue(ctx, job); err != nil {
		return search.Result{}, err
	}
	var text []byte
	for text == nil {
		err := sleep(ctx, resultCheck)
		if err == nil {
			err = c.retry(ctx, func(ctx context.Context) (err error) {
				text, err = c.result(ctx, job.Number)
				return err
			})
		}
		if err != nil {
			return search.Result{}, err
		}
	}
	var o outcome
	if err := json.Unmarshal(text, &o); err != nil {
		return search.Result{}, fmt.Errorf("a worker's result is damaged: %w", err)
	}
	job.Report(o.Curve)
	if o.Files != "" {
		if err := c.fetchFolder(ctx, o.Files, job.Dir); err != nil {
			return search.Result{}, fmt.Errorf("fetching its files: %w", err)
		}
	}
	return o.Result, nil
}

func (c *Coordinator) enqueue(ctx context.Context, job search.Job) error {
	// A trial that began before the study had workers goes on from what it saved.
	if saved, _ := os.ReadDir(job.Dir); len(saved) > 0 {
		archive, err := pack(job.Dir)
		if err == nil {
			err = c.putOnce(ctx, snapshotObject(job.Number), archive)
		}
		if err != nil {
			return err
		}
	}
	text, err := json.Marshal(order{Trial: job.Number, Point: job.Point})
	if err != nil {
		return err
	}
	subject := c.subject("trial." + strconv.Itoa(job.Number))
	return c.retry(ctx, func(ctx context.Context) error {
		_, err := c.js.Publish(ctx, subject, text)
		if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.Description == server.ErrMaxMsgsPerSubject.Error() {
			return nil
		}
		return err
	})
}

// Forget removes a trial's files from the object store, once its result is in the journal.
func (c *Coordinator) Forget(ctx context.Context, trial int) {
	var o outcome
	if text, err := c.result(ctx, trial); err == nil && json.Unmarshal(text, &o) == nil && o.Files != "" {
		_ = c.files.Delete(ctx, o.Files)
	}
	_ = c.files.Delete(ctx, snapshotObject(trial))
}

// Dismiss tells the workers that the study is over, and takes its data off the server.
func (c *Coordinator) Dismiss(ctx context.Context) error {
	return errors.Join(
		c.conn.Publish(c.subject("over"), nil),
		c.js.DeleteStream(ctx, c.name()),
		c.js.DeleteObjectStore(ctx, c.name()),
		c.js.DeleteKeyValue(ctx, c.name()),
		os.RemoveAll(c.Worker().dir),
	)
}

// Close lets go of NATS. Workers that were not dismissed wait for the coordinator to come back.
func (c *Coordinator) Close() {
	if c.link != nil {
		c.conn.Close()
	}
	if c.server != nil {
		c.server.Shutdown()
		c.server.WaitForShutdown()
	}
}
