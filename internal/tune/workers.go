package tune

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"sulcus/assets"
	"sulcus/internal/device"
	"sulcus/internal/progress"
	"sulcus/internal/search"
	"sulcus/internal/search/cluster"
	"sulcus/kernels"
)

// A parcel is what a worker is sent. It holds only the slices of the task's
// folds, as the network sees them: no test slice, file name or patient.
type parcel struct {
	Version string
	Task    task
	H, W    int
	Masked  []bool
	Pixels  [][]uint16 // by item; empty for those left out
	Masks   [][]uint8
	Source  []byte // the model to fine-tune
}

func (t task) pack(version string, source []byte) ([]byte, error) {
	im := t.Data.Images
	t.Data.Images = nil
	p := parcel{Version: version, Task: t, H: im.H, W: im.W, Masked: im.Masked, Source: source}
	p.Pixels, p.Masks = make([][]uint16, im.Len()), make([][]uint8, im.Len())
	size := im.H * im.W
	for _, f := range t.Folds {
		for _, i := range slices.Concat(f.Train, f.Validation) {
			if p.Pixels[i] = im.Pixels[i*size:][:size]; im.Masks != nil {
				p.Masks[i] = im.Masks[i*size:][:size]
			}
		}
	}
	var packed bytes.Buffer
	err := gob.NewEncoder(&packed).Encode(p)
	return packed.Bytes(), err
}

func unpack(packed []byte, version string) (t task, source []byte, err error) {
	var p parcel
	if err := gob.NewDecoder(bytes.NewReader(packed)).Decode(&p); err != nil || p.Version != version {
		return t, nil, fmt.Errorf("the study runs Sulcus %s and this worker %s: run the same on both", cmp.Or(p.Version, "of another release"), version)
	}
	size := p.H * p.W
	im := &kernels.Images{H: p.H, W: p.W, Masked: p.Masked, Pixels: make([]uint16, len(p.Pixels)*size)}
	if p.Masked != nil {
		im.Masks = make([]uint8, len(im.Pixels))
	}
	for i := range p.Pixels {
		if copy(im.Pixels[i*size:], p.Pixels[i]); im.Masks != nil {
			copy(im.Masks[i*size:], p.Masks[i])
		}
	}
	p.Task.Data.Images = im
	return p.Task, p.Source, nil
}

func (s *session) clusterDir() string { return filepath.Join(s.Output.Dir, "cluster") }

// sourceModel returns any model to fine-tune as one file, since the user's may keep its weights in others.
func (s *session) sourceModel() ([]byte, error) {
	if s.Plan.config.From == "" {
		return nil, nil
	}
	m, err := assets.Load(s.Plan.config.From, s.Data.Images.W)
	if err != nil {
		return nil, err
	}
	m.Fingerprints = nil // they show who was in its data, and no trial needs them
	return m.Encode()
}

// coordinate runs the study through the work queue, with this machine as one of the workers.
func (s *session) coordinate(ctx context.Context, plan search.Plan, w *watcher) error {
	source, err := s.sourceModel()
	if err != nil {
		return err
	}
	packed, err := s.pack(s.Version, source)
	if err != nil {
		return err
	}
	c, err := cluster.Coordinate(ctx, s.clusterDir(), s.study.Journal().ID, packed, *s.Cluster)
	if err != nil {
		return err
	}
	defer c.Close()
	s.Log.Printf("To add a machine, run this there. Whoever has it can read the training slices.\n  %s", joinCommand(c.Invitation(), s.Cluster.Access))

	var own sync.WaitGroup
	running, stop := context.WithCancelCause(ctx)
	if local := w.Pool; s.Parallel >= 0 {
		own.Go(func() { stop(c.Worker().Serve(running, "", local, func(string, ...any) {})) })
	}
	w.Pool, plan.Changed = c, func(t search.Trial) error {
		if t.State != search.Running {
			c.Forget(running, t.Number)
		}
		return w.changed(t)
	}
	err = s.study.Run(running, plan)
	stop(err)
	own.Wait()
	if err != nil {
		return err
	}
	if err := c.Dismiss(ctx); err != nil {
		s.Log.Printf("The study's encrypted data may be left on the NATS server: %v", err)
	}
	return nil
}

// joinCommand names any files of access without their folders, which will differ on another machine.
func joinCommand(invitation cluster.Invitation, access cluster.Access) string {
	command := "trainer worker " + shellWord(invitation.String())
	if access.Credentials != "" {
		command += " --nats-creds " + shellWord(filepath.Base(access.Credentials))
	}
	if access.Authority != "" {
		command += " --nats-ca " + shellWord(filepath.Base(access.Authority))
	}
	return command
}

// A Worker runs trials for a study on another machine.
type Worker struct {
	Invitation cluster.Invitation
	Access     cluster.Access
	Version    string
	Device     *device.Device
	Parallel   int // 0 leaves it to the device
	// Patience is how long to wait for a coordinator that has gone away.
	Patience time.Duration
	Log      *progress.Log
}

// Do works until the study is over. The slices stay in memory; only checkpoints touch the disk.
func (w Worker) Do(ctx context.Context) (err error) {
	dir, err := os.MkdirTemp("", "sulcus-worker-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	worker, packed, err := cluster.Join(ctx, w.Invitation, w.Access, dir, w.Patience)
	if err != nil {
		return err
	}
	defer worker.Close()
	r := runner{device: w.Device, parallel: cmp.Or(w.Parallel, w.Device.Parallel())}
	var source []byte
	if r.task, source, err = unpack(packed, w.Version); err != nil {
		return err
	}
	if source != nil {
		r.source = filepath.Join(dir, "source.onnx")
		if err := os.WriteFile(r.source, source, 0o600); err != nil {
			return err
		}
	}
	host, _ := os.Hostname()
	name := fmt.Sprintf("%s/%d", host, os.Getpid())
	w.Log.Printf("Joined as %s, to run %d at a time", name, r.parallel)
	if err := worker.Serve(ctx, name, search.NewLocal(r.parallel, r.trial), w.Log.Printf); err != nil {
		return err
	}
	w.Log.Printf("The study is over")
	return nil
}
