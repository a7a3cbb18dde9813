package search

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/samber/lo"
)

var settings = map[string]string{"epochs": "abc"}

func open(t *testing.T, dir string) *Study {
	t.Helper()
	study, err := Open(dir, parse(t, mixedYAML), settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = study.Close() })
	return study
}

func climbHill(_ context.Context, job Job) (Result, error) {
	value := hill(job.Point)
	job.Report([]float64{value - 1})
	job.Report([]float64{value - 1, value})
	return Result{State: Complete, Value: value}, os.WriteFile(filepath.Join(job.Dir, "weights"), nil, 0o644)
}

func run(study *Study, trials int, pool Pool) ([]Trial, error) {
	method := Bayes{Space: study.Journal().Space, Seed: 1, Trials: trials}
	err := study.Run(context.Background(), Plan{Method: method, Pool: pool, Changed: func(Trial) error { return nil }})
	all := study.Journal().Trials
	for i := range all {
		all[i].Seconds = 0
	}
	return all, errors.Join(err, study.Close())
}

// A crash or a full disk leaves some first part of the journal.
func TestAJournalCutAnywhereResumesToTheSameStudy(t *testing.T) {
	dir := t.TempDir()
	want := lo.Must(run(open(t, dir), 9, NewLocal(1, climbHill)))
	whole := lo.Must(os.ReadFile(filepath.Join(dir, JournalFile)))
	for cut := 0; cut <= len(whole); cut += 131 {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, JournalFile), whole[:cut], 0o644); err != nil {
			t.Fatal(err)
		}
		if got := lo.Must(run(open(t, dir), 9, NewLocal(1, climbHill))); !reflect.DeepEqual(got, want) || len(lo.Must(Read(dir)).Trials) != 9 {
			t.Fatalf("cut at byte %d:\n%v\nwant\n%v", cut, got, want)
		}
	}
}

func TestOnlyTheBestTrialKeepsItsFiles(t *testing.T) {
	study := open(t, t.TempDir())
	best, _ := Best(lo.Must(run(study, 6, NewLocal(3, climbHill))))
	kept := lo.Must(filepath.Glob(filepath.Join(study.dir, "trials", "*", "weights")))
	if len(kept) != 1 || filepath.Dir(kept[0]) != study.TrialDir(best.Number) {
		t.Errorf("kept %v; the best is %d", kept, best.Number)
	}
}

func TestOpenRefuses(t *testing.T) {
	dir := t.TempDir()
	refused := func(space string, settings map[string]string, want string) {
		t.Helper()
		if _, err := Open(dir, parse(t, space), settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	study := open(t, dir)
	refused(mixedYAML, settings, "another process")
	lo.Must(run(study, 2, NewLocal(1, climbHill)))
	refused(mixedYAML, map[string]string{"epochs": "xyz"}, `epochs was "abc" and is now "xyz"`)
	refused(strings.Replace(mixedYAML, "128", "64", 1), settings, `the range of batch was "1 to 128 (log)" and is now "1 to 64 (log)"`)
	refused("lr: [1, 2]", settings, "the list of parameters")

	path := filepath.Join(dir, JournalFile)
	sound := string(lo.Must(os.ReadFile(path)))
	for want, text := range map[string]string{
		"use a newer Sulcus": strings.Replace(sound, `"version":1`, `"version":2`, 1),
		"line 2 is damaged":  strings.Replace(sound, `{"trial":1`, `{"trial":?`, 1),
		"line 1 is damaged":  "{}\n",
	} {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if refused(mixedYAML, settings, want); string(lo.Must(os.ReadFile(path))) != text {
			t.Errorf("%s: the journal was changed", want)
		}
	}
}

func TestAnErrorStopsTheStudyAndCostsNoTrial(t *testing.T) {
	dir, full := t.TempDir(), errors.New("disk full")
	trials, err := run(open(t, dir), 5, NewLocal(1, func(ctx context.Context, job Job) (Result, error) {
		if job.Number == 3 {
			return Result{}, full
		}
		return climbHill(ctx, job)
	}))
	if !errors.Is(err, full) || Count(trials, Complete) != 2 || Count(trials, Running) != 1 {
		t.Fatalf("%v after %v", err, trials)
	}
	if trials = lo.Must(run(open(t, dir), 5, NewLocal(1, climbHill))); Count(trials, Complete) != 5 {
		t.Error(trials)
	}
}

func TestAValueThatIsNotANumberFailsItsTrial(t *testing.T) {
	trials := lo.Must(run(open(t, t.TempDir()), 2, NewLocal(1, func(_ context.Context, job Job) (Result, error) {
		job.Report([]float64{math.NaN()})
		return Result{State: Complete, Value: math.NaN()}, nil
	})))
	if Count(trials, Failed) != 2 {
		t.Error(trials)
	}
}

func TestLackOfMemoryLowersTheNumberInFlightAndLosesNone(t *testing.T) {
	var together sync.WaitGroup
	together.Add(4)
	var calls, resident atomic.Int32
	pool := NewLocal(4, func(ctx context.Context, job Job) (Result, error) {
		defer resident.Add(-1)
		fits := resident.Add(1) <= 2
		if calls.Add(1) <= 4 {
			together.Done()
			together.Wait()
		}
		if !fits || job.Number == 8 {
			return Result{}, fmt.Errorf("allocating: %w", ErrNoRoom)
		}
		return climbHill(ctx, job)
	})
	trials := lo.Must(run(open(t, t.TempDir()), 8, pool))
	if Count(trials, Complete) != 7 || trials[7].State != Failed || pool.Slots() > 2 {
		t.Errorf("%d slots are left after %v", pool.Slots(), trials)
	}
}
