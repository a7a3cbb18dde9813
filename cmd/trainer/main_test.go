package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"

	"sulcus/internal/classify"
)

// asProgram makes the test binary act as the trainer, so that tests run real processes.
const asProgram = "SULCUS_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	os.Exit(m.Run())
}

func program(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), lo.Must(os.Executable()), args...)
	cmd.Env = append(os.Environ(), asProgram+"=1")
	return cmd
}

// trainer runs a command that must end with the given status, and returns what it printed.
func trainer(t *testing.T, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, messages bytes.Buffer
	cmd := program(t, args...)
	cmd.Stdout, cmd.Stderr = &out, &messages
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	if got := cmd.ProcessState.ExitCode(); got != status || strings.Contains(messages.String(), "goroutine ") {
		t.Fatalf("trainer %s: status %d, not %d\n%s", strings.Join(args, " "), got, status, &messages)
	}
	return out.String(), messages.String()
}

func records(t *testing.T, lines string) (all []classify.Record) {
	t.Helper()
	for line := range strings.Lines(lines) {
		var r classify.Record
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		all = append(all, r)
	}
	return all
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

// phantoms writes a small data set.
func phantoms(t *testing.T, flags ...string) string {
	dir := filepath.Join(t.TempDir(), "phantoms")
	trainer(t, 0, append([]string{"phantom", "--out", dir, "--patients", "8", "--slices", "3", "--size", "64"}, flags...)...)
	return dir
}

func TestWrongUsageHasStatusTwo(t *testing.T) {
	for line, want := range map[string]string{
		"frobnicate":                     "unknown command",
		"classify":                       "at least 1 arg",
		"classify a --json --csv":        "json",
		"classify a --plane oblique":     "oblique",
		"train data":                     `"out"`,
		"train data --out o --epochs x":  "--epochs",
		"train data --out o --arch vgg":  "arch must be one of",
		"train data --out o --device tp": "auto, cpu or cuda",
	} {
		stdout, stderr := trainer(t, 2, strings.Fields(line)...)
		if contains(t, stderr, want, "--help"); stdout != "" {
			t.Errorf("%s printed %q", line, stdout)
		}
	}
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	for _, cmd := range commands() {
		if contains(t, cmd.Example, "trainer "+cmd.Name()); cmd.Short == "" {
			t.Errorf("%s has no description", cmd.Name())
		}
		for _, line := range commandLines(cmd.Example) {
			checkCommandLine(t, line)
		}
	}
}
