package main

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/samber/lo"
)

func TestTuneAndWorkerRefuseWrongUsage(t *testing.T) {
	for line, want := range map[string]string{
		"tune data --out o --trials 0":            "--trials must be at least 1",
		"tune data --out o --method guess":        "method must be one of",
		"tune data --out o --space none.yaml":     "there is no space file none.yaml",
		"tune data --out o --parallel 0":          "or 0 with --listen",
		"tune data --out o --nats-ca ca.pem":      "go with --nats",
		"tune data --out o --listen a:1 --nats b": "listen nats",
		"worker tls://localhost:4222":             "lacks its study or its token",
	} {
		_, stderr := trainer(t, 2, strings.Fields(line)...)
		contains(t, stderr, want)
	}
}

func TestThePrintedJoinCommandRunsTheTrials(t *testing.T) {
	out := filepath.Join(t.TempDir(), "study")
	tune := program(t, append([]string{"tune", phantoms(t), "--out", out},
		strings.Fields("--arch cnn5 --size 16 --depth 2 --filters 4 --epochs 1 --trials 2 --listen 127.0.0.1:0 --parallel 0")...)...)
	var results strings.Builder
	tune.Stdout = &results
	messages := bufio.NewReader(lo.Must(tune.StderrPipe()))
	if err := tune.Start(); err != nil {
		t.Fatal(err)
	}
	lo.Must(messages.ReadString('\''))
	_, worked := trainer(t, 0, "worker", strings.TrimSuffix(lo.Must(messages.ReadString('\'')), "'"))
	if rest, err := io.ReadAll(messages); errors.Join(err, tune.Wait()) != nil {
		t.Fatalf("tune failed: %s", rest)
	}
	contains(t, worked, "Trial 1 complete", "Trial 2 complete", "The study is over")
	contains(t, results.String(), "2 trials of Bayesian search: 2 complete", "Accuracy")
	contains(t, string(lo.Must(os.ReadFile(filepath.Join(out, "trials.csv")))), "trial,state,value,optimizer,lr,")
}
