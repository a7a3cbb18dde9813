// Package duel times Go against a Python script. The sides take turns, so that a busy machine slows both alike.
// It knows nothing of the jobs.
//
// The script prints its jobs as JSON. Then, for each job's number that it reads, it prints the seconds that job took.
package duel

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"sulcus/bench/internal/timing"
)

// A Side does a job once, and returns the seconds taken.
type Side func() (float64, error)

// Timed makes a side of some work in this process.
func Timed(work func() error) Side {
	return func() (float64, error) {
		start := time.Now()
		err := work()
		return time.Since(start).Seconds(), err
	}
}

// EachJob starts the script, and calls race with each of its jobs and its side of that job.
func EachJob[Job any](script string, args []string, race func(job Job, peer Side) error) (err error) {
	python := exec.Command(timing.Python(), append([]string{"-c", script}, args...)...)
	python.Stderr = os.Stderr
	requests, inErr := python.StdinPipe()
	output, outErr := python.StdoutPipe()
	if err := errors.Join(inErr, outErr, python.Start()); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, requests.Close(), python.Wait()) }()
	var jobs []Job
	replies := json.NewDecoder(output)
	if err := replies.Decode(&jobs); err != nil {
		return err
	}
	for number, job := range jobs {
		err := race(job, func() (seconds float64, err error) {
			if _, err = fmt.Fprintln(requests, number); err == nil {
				err = replies.Decode(&seconds)
			}
			return seconds, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Race runs the sides in turn, after a round to warm up. It prints a table's row of their medians, in milliseconds
// for each of the job's parts.
func Race(name string, parts, rounds int, ours Side, peerName string, peer Side) error {
	var times [2]timing.Samples
	for range 1 + rounds {
		for i, side := range []Side{ours, peer} {
			seconds, err := side()
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			times[i] = append(times[i], 1000*seconds/float64(parts))
		}
	}
	us, them := times[0][1:].Median(), times[1][1:].Median()
	_, err := fmt.Printf("| %s | %.3g | %s | %.3g | %.1fx |\n", name, us, peerName, them, them/us)
	return err
}
