// Command page measures the page beside onnxruntime-web in Chromium: size, time to a first result,
// a whole volume and memory; and then its own views at two sizes. Run it from the repository's root, after `make web node_modules`.
package main

import (
	"flag"
	"fmt"
	"log"
	"slices"
	"strings"

	"sulcus/assets"
	"sulcus/bench/internal/timing"
	"sulcus/internal/browser"
)

type bench struct {
	*browser.Chromium
	site    *site
	repeats int
}

func main() {
	log.SetFlags(0)
	model := flag.String("model", assets.DefaultModel, "an ONNX file, or a shipped model's name")
	repeats := flag.Int("repeats", 5, "runs of each timing, of which the median is given")
	only := flag.String("only", "size,first,slow,volume,series,turns,views,pictures", "the rows to measure")
	flag.Parse()
	if err := run(*model, *repeats, strings.Split(*only, ",")); err != nil {
		log.Fatal(err)
	}
}

func run(model string, repeats int, only []string) (err error) {
	b := bench{repeats: repeats}
	if b.site, err = newSite(model); err != nil {
		return err
	}
	if b.Chromium, err = browser.Start(); err != nil {
		return err
	}
	defer b.Close()
	fmt.Printf("| Model: %s | Sulcus | onnxruntime-web | Ratio |\n|---|---|---|---|\n", model)
	for _, row := range []struct {
		name    string
		measure func() error
	}{
		{"size", b.size},
		{"first", func() error { return b.firstResult("on loopback", 0) }},
		{"slow", func() error { return b.firstResult("at 20 Mbit/s", 20e6) }},
		{"volume", b.volume},
		{"series", b.longSeries},
		{"turns", b.studiesInTurn},
		{"views", b.views},
		{"pictures", b.pictures},
	} {
		if !slices.Contains(only, row.name) {
			continue
		}
		if err := row.measure(); err != nil {
			return fmt.Errorf("%s: %w", row.name, err)
		}
	}
	return nil
}

func compare(title, format string, ours, peer float64) {
	fmt.Printf("| %s | "+format+" | "+format+" | %.1fx |\n", title, ours, peer, peer/ours)
}

func (b bench) size() error {
	ours, peer := b.site.codeSizes()
	compare("Code for a first result, gzipped", "%.2f MB", float64(ours)/1e6, float64(peer)/1e6)
	return nil
}

// inTab opens a page with a cold cache, and gives the tab to use.
func (b bench) inTab(url string, use func(*browser.Tab) error) error {
	tab, err := b.NewTab()
	if err != nil {
		return err
	}
	defer tab.Close()
	if err := tab.Go(url); err != nil {
		return err
	}
	return use(tab)
}

// medians takes turns between pages, each of which settles `window.outcome` with some milliseconds.
func (b bench) medians(bitsPerSecond float64, pages ...string) ([]float64, error) {
	server := b.site.serve(bitsPerSecond)
	defer server.Close()
	samples := make([]timing.Samples, len(pages))
	for range b.repeats {
		for i, page := range pages {
			var ms float64
			if err := b.inTab(server.URL+"/"+page, func(tab *browser.Tab) error { return tab.Eval(&ms, "return outcome") }); err != nil {
				return nil, fmt.Errorf("%s: %w", page, err)
			}
			samples[i] = append(samples[i], ms)
		}
	}
	var medians []float64
	for _, s := range samples {
		medians = append(medians, s.Median())
	}
	return medians, nil
}

func (b bench) firstResult(where string, bitsPerSecond float64) error {
	ms, err := b.medians(bitsPerSecond, "peerFirst.html", "moduleFirst.html", "viewerFirst.html")
	if err != nil {
		return err
	}
	compare("First result "+where+", `sulcus.js`", "%.0f ms", ms[1], ms[0])
	compare("First result "+where+", on screen in the viewer", "%.0f ms", ms[2], ms[0])
	return nil
}

func (b bench) volume() error {
	b.site.addVolume()
	ms, err := b.medians(0, "peerVolume.html", "moduleVolume.html", "moduleVolumeAlone.html", "viewerVolume.html")
	if err != nil {
		return err
	}
	compare("155 slices: a `.nii.gz` file, against the bare network", "%.0f ms", ms[1], ms[0])
	// The peer has one thread, as its threads need special headers. Our engines share a long volume without any.
	compare("The same, with one engine", "%.0f ms", ms[2], ms[0])
	fmt.Printf("| Its first slice on screen | %.0f ms | | |\n", ms[3])
	return nil
}
