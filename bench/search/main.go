// Command search compares Sulcus's Bayesian search with scikit-optimize and Optuna.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"sulcus/internal/search"
)

const (
	evaluations = 40
	// opening is the number of random points with which every peer starts.
	opening = 10
)

var peerNames = []string{"skopt", "optuna-tpe", "optuna-gp"}

func main() {
	cache, _ := os.UserCacheDir()
	seeds := flag.Int("seeds", 20, "searches of each problem by each optimiser")
	kept := flag.String("keep", filepath.Join(cache, "sulcus", "search"), "`folder` that keeps the peers' searches, so that a run resumes; delete it to repeat them")
	table := flag.String("table", "bench/search/cnn5.csv", "trials.csv of a whole grid of trainings, to search as the fourth problem")
	only := flag.String("only", "", "measure only `regret` or only speed")
	flag.Parse()
	runtime.GOMAXPROCS(1) // as the peers have
	if err := run(*seeds, *kept, *table, *only); err != nil {
		log.Fatal(err)
	}
}

func run(seeds int, kept, table, only string) error {
	trainings, err := readTable(table)
	if err != nil {
		return err
	}
	problems := []problem{branin(), hartmann6(), func3C(), trainings}
	if err := os.MkdirAll(kept, 0o755); err != nil {
		return err
	}
	p, err := startPeers(cmp.Or(os.Getenv("SULCUS_PYTHON"), "python3"))
	if err != nil {
		return err
	}
	defer p.close()
	fmt.Printf("scikit-optimize %s, Optuna %s, one thread each\n", p.versions["skopt"], p.versions["optuna"])
	if only != "speed" {
		if err := compareRegret(p, problems, seeds, kept); err != nil {
			return err
		}
	}
	if only == "regret" {
		return nil
	}
	return compareSpeed(p)
}

func compareRegret(p *peers, problems []problem, seeds int, kept string) error {
	fmt.Printf("\nMedian regret over %d seeds after %d evaluations (lower is better)\n\n", seeds, evaluations)
	fmt.Printf("| Problem | Sulcus | %s | random | Sulcus after %d |\n|---|---|---|---|---|---|---|\n", strings.Join(peerNames, " | "), evaluations/2)
	for _, task := range problems {
		columns := make([][]float64, len(peerNames)+3)
		for seed := range seeds {
			random := search.Random{Space: task.space, Seed: uint64(seed), Trials: evaluations}
			ours := minimise(search.Bayes(random), task, nil)
			searches := [][]step{ours}
			for _, peer := range peerNames {
				steps, err := p.resume(kept, peer, task, seed)
				if err != nil {
					return err
				}
				searches = append(searches, steps)
			}
			for i, steps := range append(searches, minimise(random, task, nil), ours[:evaluations/2]) {
				columns[i] = append(columns[i], regret(task, steps))
			}
		}
		fmt.Printf("| %s |", task.name)
		for _, column := range columns {
			fmt.Printf(" %.2g |", median(column))
		}
		fmt.Println()
	}
	return nil
}

func compareSpeed(p *peers) error {
	task := hartmann6()
	fmt.Printf("\nMedian time of proposals %d to %d on %s\n\n| Optimiser | ms | Against Sulcus |\n|---|---|---|\n", opening+1, evaluations, task.name)
	ours := proposalTime(minimise(search.Bayes{Space: task.space, Trials: evaluations}, task, nil)[opening:])
	fmt.Printf("| Sulcus | %.2f | |\n", 1e3*ours)
	for _, peer := range peerNames {
		steps, err := p.search(peer, task, 0)
		if err != nil {
			return err
		}
		theirs := proposalTime(steps[opening:])
		fmt.Printf("| %s | %.2f | %.1fx |\n", peer, 1e3*theirs, theirs/ours)
	}
	const many = 500
	earlier := minimise(search.Random{Space: task.space, Trials: many}, task, nil)
	later := minimise(search.Bayes{Space: task.space, Trials: many + 5}, task, earlier)[many:]
	fmt.Printf("\nSulcus at %d observations: %.0f ms\n", many, 1e3*proposalTime(later))
	return nil
}

// minimise runs one of our methods to its end, after some earlier steps.
func minimise(method search.Method, task problem, steps []step) []step {
	var trials []search.Trial
	for {
		for _, s := range steps[len(trials):] {
			trials = append(trials, search.Trial{Point: s.Point, State: search.Complete, Value: -s.Loss})
		}
		began := time.Now()
		point, ok := method.Propose(trials)
		if !ok {
			return steps
		}
		steps = append(steps, step{Point: point, Seconds: time.Since(began).Seconds(), Loss: task.loss(point)})
	}
}

func regret(task problem, steps []step) float64 {
	least := math.Inf(1)
	for _, s := range steps {
		least = min(least, s.Loss)
	}
	return least - task.minimum
}

func proposalTime(steps []step) float64 {
	var seconds []float64
	for _, s := range steps {
		seconds = append(seconds, s.Seconds)
	}
	return median(seconds)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}
