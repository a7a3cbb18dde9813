//go:build unix

package cluster

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/samber/lo"

	"sulcus/internal/search"
)

const (
	trials = 8
	steps  = 4
	images = "these bytes stand for patients' images"
)

var space = search.Space{{Name: "x", Kind: search.Real, Max: 1}}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// The test binary also plays the coordinator and the workers, each in a process of its own.
func TestMain(m *testing.M) {
	switch dir, role := os.Getenv("CLUSTER_DIR"), os.Getenv("CLUSTER_ROLE"); role {
	case "":
		os.Exit(m.Run())
	case "coordinator":
		check(coordinate(dir, Options{Listen: os.Getenv("CLUSTER_LISTEN"), Lease: time.Second}))
	default:
		check(work(dir, role))
	}
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

func touch(path ...string) { check(os.WriteFile(filepath.Join(path...), nil, 0o644)) }

func await(done func() bool) {
	for limit := time.Now().Add(3 * time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(limit) {
			panic("waited in vain")
		}
	}
}

func coordinate(dir string, options Options) error {
	ctx := context.Background()
	study := lo.Must(search.Open(dir, space, nil))
	c := lo.Must(Coordinate(ctx, filepath.Join(dir, "cluster"), study.Journal().ID, []byte(images), options))
	defer c.Close()
	check(os.WriteFile(filepath.Join(dir, "invitation"), []byte(c.Invitation().String()), 0o600))
	touch(dir, "invited")
	check(study.Run(ctx, search.Plan{Method: search.Random{Space: space, Trials: trials}, Pool: c, Changed: func(t search.Trial) error {
		if t.State != search.Running {
			c.Forget(ctx, t.Number)
		}
		return nil
	}}))
	await(func() bool { return exists(dir, "dismiss") })
	return errors.Join(c.Dismiss(ctx), study.Close())
}

func invitationIn(dir string) Invitation {
	await(func() bool { return exists(dir, "invited") })
	return lo.Must(ParseInvitation(string(lo.Must(os.ReadFile(filepath.Join(dir, "invitation"))))))
}

// work signs its name in the trial's checkpoint at each step. After the first, it waits for the test's word.
func work(dir, name string) error {
	worker, data, err := Join(context.Background(), invitationIn(dir), Access{}, filepath.Join(dir, name), time.Minute)
	if err != nil || string(data) != images {
		return fmt.Errorf("got %q: %w", data, err)
	}
	defer worker.Close()
	pool := search.NewLocal(1, func(ctx context.Context, job search.Job) (search.Result, error) {
		checkpoint := filepath.Join(job.Dir, "checkpoint")
		saved, _ := os.ReadFile(checkpoint)
		signed := strings.Fields(string(saved))
		for len(signed) < steps && ctx.Err() == nil {
			signed = append(signed, name)
			check(os.WriteFile(checkpoint, []byte(strings.Join(signed, " ")), 0o644))
			job.Report(make([]float64, len(signed)))
			touch(dir, name+".busy")
			await(func() bool { return exists(dir, name+".go") })
		}
		return search.Result{State: search.Complete, Value: job.Point.Number("x"), Reason: strings.Join(signed, " ")}, ctx.Err()
	})
	return worker.Serve(context.Background(), name, pool, func(format string, args ...any) {
		if strings.Contains(fmt.Sprintf(format, args...), errOvertaken.Error()) {
			touch(dir, name+".overtaken")
		}
	})
}

func finished(dir string) func() bool {
	return func() bool { return search.Count(lo.Must(search.Read(dir)).Trials, search.Complete) == trials }
}

func TestEveryTrialCountsOnceWhateverBreaks(t *testing.T) {
	t.Parallel()
	dir, listen := t.TempDir(), "127.0.0.1:0"
	start := func(role string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), lo.Must(os.Executable()))
		cmd.Env = append(os.Environ(), "CLUSTER_DIR="+dir, "CLUSTER_ROLE="+role, "CLUSTER_LISTEN="+listen)
		cmd.Stderr = os.Stderr
		check(cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
		return cmd
	}
	busy := func(name string) *exec.Cmd {
		cmd := start(name)
		await(func() bool { return exists(dir, name+".busy") })
		return cmd
	}
	coordinator := start("coordinator")
	listen = strings.TrimPrefix(invitationIn(dir).Servers, "tls://")
	killed, frozen, steady := busy("killed"), busy("frozen"), busy("steady")
	check(killed.Process.Kill())
	check(frozen.Process.Signal(syscall.SIGSTOP))
	check(coordinator.Process.Kill())
	_ = coordinator.Wait()

	touch(dir, "steady.go") // it finishes a trial with nobody to tell
	coordinator = start("coordinator")
	await(finished(dir))
	touch(dir, "frozen.go")
	check(frozen.Process.Signal(syscall.SIGCONT))
	await(func() bool { return exists(dir, "frozen.overtaken") })
	touch(dir, "dismiss")
	check(errors.Join(coordinator.Wait(), steady.Wait(), frozen.Wait()))

	journal := lo.Must(search.Read(dir))
	var firstSteps []string
	for _, trial := range journal.Trials {
		if trial.Value != trial.Point.Number("x") || trial.Worker != "steady" || len(trial.Curve) != steps {
			t.Errorf("%+v", trial)
		}
		firstSteps = append(firstSteps, strings.Fields(trial.Reason)[0])
	}
	if len(journal.Trials) != trials || !slices.Contains(firstSteps, "killed") && !slices.Contains(firstSteps, "frozen") {
		t.Errorf("the lost workers' trials should go on from their checkpoints, but were begun by %v", firstSteps)
	}
	best, _ := search.Best(journal.Trials)
	if got := lo.Must(os.ReadFile(filepath.Join(dir, "trials", fmt.Sprint(best.Number), "checkpoint"))); string(got) != best.Reason {
		t.Errorf("the best trial's files hold %q, and its result %q", got, best.Reason)
	}
}

func TestOnlyTheInvitedGetIn(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := lo.Must(Coordinate(t.Context(), dir, "S", []byte(images), Options{Listen: "127.0.0.1:0", Lease: time.Second}))
	defer c.Close()
	wrongToken, wrongPin := c.Invitation(), c.Invitation()
	wrongToken.Token, wrongPin.Pin = "guess", strings.Repeat("0", 32)
	for want, invitation := range map[string]Invitation{"the token does not fit": wrongToken, "the server's key": wrongPin} {
		if _, data, err := Join(t.Context(), invitation, Access{}, dir, 0); data != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %q and %v, want %s", data, err, want)
		}
	}
	address := strings.TrimPrefix(c.Invitation().Servers, "tls://")
	if conn, err := nats.Connect(address, nats.Token(c.Invitation().Token), nats.Timeout(200*time.Millisecond)); err == nil {
		conn.Close()
		t.Error("a client without TLS got in")
	}
	if _, err := Coordinate(t.Context(), t.TempDir(), "S", nil, Options{Listen: address}); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a port in use gave %v", err)
	}
}

func startLab(t *testing.T, options *server.Options) *server.Server {
	options.Host, options.Port, options.JetStream, options.StoreDir, options.NoSigs = "127.0.0.1", server.RANDOM_PORT, true, t.TempDir(), true
	lab := lo.Must(server.NewServer(options))
	lab.Start()
	t.Cleanup(lab.Shutdown)
	await(func() bool { return lab.ReadyForConnections(time.Second) })
	return lab
}

func TestALabsOwnServerNeverSeesTheImages(t *testing.T) {
	t.Parallel()
	dir, lab := t.TempDir(), startLab(t, &server.Options{Username: "lab", Password: "secret"})
	ended := make(chan error, 2)
	go func() {
		ended <- coordinate(dir, Options{Servers: fmt.Sprintf("nats://lab:secret@127.0.0.1:%d", lab.Addr().(*net.TCPAddr).Port), Lease: time.Minute})
	}()

	stranger := invitationIn(dir)
	stranger.Token = "guess"
	if _, data, err := Join(t.Context(), stranger, Access{}, dir, 0); data != nil || !errors.Is(err, errWrongToken) {
		t.Errorf("a wrong token got %q and %v", data, err)
	}
	stranger.Servers = lab.ClientURL()
	if _, _, err := Join(t.Context(), stranger, Access{}, dir, 0); err == nil || !strings.Contains(err.Error(), "--nats-creds") {
		t.Errorf("a worker with no password got %v", err)
	}
	check(filepath.WalkDir(lab.StoreDir(), func(path string, _ fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(images)) {
			t.Errorf("%s holds the images in the clear", path)
		}
		return nil
	}))
	touch(dir, "worker.go")
	touch(dir, "dismiss")
	go func() { ended <- work(dir, "worker") }()
	check(errors.Join(<-ended, <-ended))
	if left := lo.Must(lab.Jsz(nil)).Streams; !finished(dir)() || left != 0 {
		t.Errorf("%d streams are left on the server, after %v", left, lo.Must(search.Read(dir)).Trials)
	}
}

func TestAWorkerOnALabsServerGivesUpOnlyOnceTheCoordinatorHasGone(t *testing.T) {
	t.Parallel()
	c := lo.Must(Coordinate(t.Context(), t.TempDir(), "S", []byte(images), Options{Servers: startLab(t, &server.Options{}).ClientURL(), Lease: time.Minute}))
	worker, _, err := Join(t.Context(), c.Invitation(), Access{}, t.TempDir(), 0)
	check(err)
	defer worker.Close()
	serve := func(limit time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		return worker.Serve(ctx, "idle", search.NewLocal(1, nil), t.Logf)
	}
	if err := serve(2 * pullWait); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with the coordinator there, the worker ended with %v", err)
	}
	c.Close()
	if err := serve(time.Minute); !errors.Is(err, errAbandoned) {
		t.Errorf("with the coordinator gone, the worker ended with %v", err)
	}
}

func TestANewSecretRevokesTheOldInvitation(t *testing.T) {
	t.Parallel()
	web := httptest.NewTLSServer(nil) // for its certificate, which is good for loopback
	web.Close()
	dir := t.TempDir()
	access := Access{Authority: filepath.Join(dir, "ca.pem")}
	check(os.WriteFile(access.Authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), 0o600))
	lab := startLab(t, &server.Options{TLSConfig: &tls.Config{Certificates: web.TLS.Certificates}, TLSTimeout: 60})
	options := Options{Servers: lab.ClientURL(), Lease: time.Minute}
	if _, err := Coordinate(t.Context(), t.TempDir(), "S", nil, options); err == nil || !strings.Contains(err.Error(), "--nats-ca") {
		t.Fatalf("a certificate that no known authority signed gave %v", err)
	}
	options.Access = access
	old := lo.Must(Coordinate(t.Context(), t.TempDir(), "S", []byte(images), options))
	defer old.Close()
	check(old.put(t.Context(), snapshotObject(1), []byte("weights")))
	renewed := lo.Must(Coordinate(t.Context(), t.TempDir(), "S", []byte(images), options))
	defer renewed.Close()
	if _, _, err := Join(t.Context(), old.Invitation(), access, dir, 0); !errors.Is(err, errWrongToken) {
		t.Errorf("the old invitation got %v", err)
	}
	worker, _, err := Join(t.Context(), renewed.Invitation(), access, dir, 0)
	check(err)
	defer worker.Close()
	if _, err := worker.get(t.Context(), snapshotObject(1)); !errors.Is(err, jetstream.ErrObjectNotFound) {
		t.Errorf("a checkpoint under the old token gave %v", err)
	}
}

func TestTLSIsNeededOffLoopback(t *testing.T) {
	for servers, want := range map[string]bool{
		"nats://127.0.0.1:4222": false, "localhost:4222, nats://u:p@[::1]:4222": false,
		"nats://lab.example:4222": true, "localhost,192.0.2.1": true,
	} {
		i := Invitation{Servers: servers, Study: "S", Token: "T"}
		if i.needsTLS() != want {
			t.Errorf("%s: TLS needed is %v", servers, !want)
		}
		if i.Plain = true; i.needsTLS() || lo.Must(ParseInvitation(i.String())) != i {
			t.Errorf("%s does not keep to plain", i)
		}
	}
	if _, err := ParseInvitation("tls://localhost:4222"); err == nil {
		t.Error("an invitation with no token was accepted")
	}
}
