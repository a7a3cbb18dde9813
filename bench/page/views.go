package main

import (
	"fmt"
	"strings"

	"sulcus/bench/internal/timing"
	"sulcus/internal/browser"
	"sulcus/internal/phantom"
	"sulcus/internal/scan/scantest"
)

// A step is one thing that a user waits for.
type step struct {
	Title        string
	Milliseconds float64
}

// views times the teaching views on a usual picture, and on one with ten times the pixels.
func (b bench) views() error {
	return b.atTwoSizes("views", "%d px", 512, 1620, func(side int) int { return side })
}

// pictures times a usual number of files, and ten times as many.
func (b bench) pictures() error {
	return b.atTwoSizes("pictures", "%d pictures", 200, 2000, func(int) int { return 256 })
}

// atTwoSizes prints a table of a trial's steps. The trial is given each size, and a picture with a side to match.
func (b bench) atTwoSizes(trial, heading string, usual, large int, side func(size int) int) error {
	var titles []string
	cells := map[string][]string{}
	for _, size := range []int{usual, large} {
		picture, _ := phantom.NewPatient("glioma", 3).Slice(0, side(size))
		b.site.files["picture.png"] = scantest.PNG(picture)
		server := b.site.serve(0)
		samples := map[string]timing.Samples{}
		for range b.repeats {
			var steps []step
			if err := b.inTab(server.URL+"/viewerFirst.html", func(tab *browser.Tab) error {
				return tab.Eval(&steps, "await outcome; return trials[args[0]](args[1])", trial, size)
			}); err != nil {
				server.Close()
				return err
			}
			titles = nil
			for _, s := range steps {
				titles, samples[s.Title] = append(titles, s.Title), append(samples[s.Title], s.Milliseconds)
			}
		}
		server.Close()
		for _, title := range titles {
			cells[title] = append(cells[title], fmt.Sprintf("%.0f", samples[title].Median()))
		}
	}
	fmt.Printf("\n| Milliseconds | "+heading+" | "+heading+" |\n|---|---|---|\n", usual, large)
	for _, title := range titles {
		fmt.Printf("| %s | %s |\n", title, strings.Join(cells[title], " | "))
	}
	return nil
}
