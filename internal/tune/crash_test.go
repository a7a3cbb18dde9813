//go:build unix

package tune

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/samber/lo"

	"sulcus/internal/device"
	"sulcus/internal/evaluate"
	"sulcus/internal/progress"
	"sulcus/internal/search"
	"sulcus/internal/search/cluster"
	"sulcus/internal/train"
)

var (
	alone  = Request{Trials: 9}
	shared = Request{Trials: 6, Method: "random", Prune: new(false), Settings: train.Settings{"epochs": "8"}}
)

// The test binary also plays the trainer, in a process of its own: ROLE DIR ARGUMENT.
func TestMain(m *testing.M) {
	if os.Getenv("SULCUS_PLAY") == "" {
		os.Exit(m.Run())
	}
	if err := play(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func play(role, dir, argument string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	var run Run
	switch log := progress.New(os.Stdout); role {
	case "worker":
		invitation := lo.Must(cluster.ParseInvitation(argument))
		return Worker{Invitation: invitation, Device: lo.Must(device.Open("cpu", 1)), Patience: time.Minute, Log: log}.Do(ctx)
	case "coordinator":
		run = newRun(dir, "out", shared)
		run.Cluster, run.Parallel, run.Log = &cluster.Options{Listen: argument, Lease: time.Second}, -1, log
	default:
		// A limit on files' sizes fails writes part of the way, as a full disk does.
		if room := lo.Must(strconv.ParseUint(argument, 10, 64)); room > 0 {
			check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: room}))
		}
		run = newRun(dir, "out", alone)
	}
	_, _, err = run.Do(ctx)
	return err
}

// A player is a process, with its lines of output.
type player struct {
	*exec.Cmd
	lines *bufio.Scanner
	ended chan error
}

func start(t *testing.T, role, dir, argument string) player {
	reader, writer, err := os.Pipe()
	check(err)
	p := player{exec.CommandContext(t.Context(), lo.Must(os.Executable()), role, dir, argument), bufio.NewScanner(reader), make(chan error, 1)}
	p.Env, p.Stdout, p.Stderr = append(os.Environ(), "SULCUS_PLAY=1", "TMPDIR="+dir), writer, os.Stderr
	check(errors.Join(p.Start(), writer.Close()))
	go func() {
		p.ended <- p.Wait()
		close(p.ended)
	}()
	t.Cleanup(p.await)
	return p
}

func (p player) awaitLine(text string) string {
	for p.lines.Scan() {
		if strings.Contains(p.lines.Text(), text) {
			return p.lines.Text()
		}
	}
	panic("the process never said " + text)
}

// await returns once the process has ended, in whatever way.
func (p player) await() { _ = <-p.ended } //nolint:staticcheck // a killed process ends with an error

// awaitProgress returns once the journal has grown, or the process has ended.
func (p player) awaitProgress(dir string, bytes int) {
	size := func() int {
		journal, _ := os.ReadFile(filepath.Join(dir, "out", search.JournalFile))
		return len(journal)
	}
	for goal := size() + bytes; size() < goal && len(p.ended) == 0; {
		time.Sleep(time.Millisecond)
	}
}

func (p player) kill() {
	_ = p.Process.Kill()
	p.await()
}

func TestABrokenSearchEndsAsAnUnbrokenOneDoes(t *testing.T) {
	t.Parallel()
	dir := workshop(t, smallSpace)
	check(do(newRun(dir, "unbroken", alone)))
	for _, room := range []string{"300", "6000"} { // too little for the journal, then for a checkpoint
		p := start(t, "tune", dir, room)
		p.awaitLine("file too large")
		p.await()
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 16 {
		p := start(t, "tune", dir, "0")
		p.awaitProgress(dir, 1+random.IntN(250))
		time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
		_ = p.Process.Signal([]os.Signal{os.Interrupt, os.Kill, os.Kill, os.Kill}[round%4])
		p.await()
	}
	check(<-start(t, "tune", dir, "0").ended)
	for _, file := range []string{TableFile, train.ModelFile} {
		if read(dir, "out", file) != read(dir, "unbroken", file) {
			t.Errorf("%s differs from the unbroken search's", file)
		}
	}
}

func TestWorkersReachWhatOneMachineDoes(t *testing.T) {
	t.Parallel()
	dir := workshop(t, smallSpace)
	check(do(newRun(dir, "unbroken", shared)))
	coordinator := start(t, "coordinator", dir, "127.0.0.1:0")
	join := strings.Split(coordinator.awaitLine("trainer worker"), "'")[1]
	start(t, "worker", dir, strings.Replace(join, "token=", "token=0", 1)).awaitLine("the token does not fit")
	if err := do(newRun(dir, "out", shared)); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("a second process got %v", err)
	}
	busy := func() player {
		worker := start(t, "worker", dir, join)
		worker.awaitLine("Joined")
		worker.awaitProgress(dir, 250)
		return worker
	}
	busy().kill()
	frozen := busy()
	check(frozen.Process.Signal(syscall.SIGSTOP))
	if page := read(dir, "out", evaluate.ReportFile); !strings.Contains(page, "Search in progress") {
		t.Error("there is no report while the search runs")
	}
	coordinator.kill()

	coordinator = start(t, "coordinator", dir, lo.Must(url.Parse(join)).Host)
	coordinator.awaitLine(join)
	late := busy()
	check(errors.Join(frozen.Process.Signal(syscall.SIGCONT), <-coordinator.ended, <-late.ended))
	for _, file := range []string{TableFile, train.ModelFile} {
		if read(dir, "out", file) != read(dir, "unbroken", file) {
			t.Errorf("%s differs from that of one machine", file)
		}
	}
}
