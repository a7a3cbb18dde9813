package web_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/samber/lo"

	"sulcus/internal/classify"
)

// Firefox does not speak Chromium's protocol, so a script in the page does the steps and posts what it saw.
func TestMainFlowInFirefox(t *testing.T) {
	program, err := exec.LookPath("firefox-esr")
	if err != nil {
		if program, err = exec.LookPath("firefox"); err != nil {
			lacking(t, "no Firefox found: install firefox-esr")
		}
	}
	files := build(t)
	files["index.html"] = append(slices.Clone(files["index.html"]), `<script src="helpers.js"></script><script type="module" src="firefox.js"></script>`...)
	files["helpers.js"], files["firefox.js"] = lo.Must(os.ReadFile("testdata/helpers.js")), lo.Must(os.ReadFile("testdata/firefox.js"))
	files["scan.png"] = lo.Must(os.ReadFile(glioma))
	type outcome struct {
		Problem string
		Results []classify.Record
		Overlay float64
		WebGL   bool
	}
	outcomes := make(chan outcome, 1)
	mux := http.NewServeMux()
	mux.Handle("/", files.Handler())
	mux.HandleFunc("POST /outcome", func(_ http.ResponseWriter, r *http.Request) {
		var o outcome
		if err := json.NewDecoder(r.Body).Decode(&o); err != nil {
			o.Problem = err.Error()
		}
		outcomes <- o
	})

	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	profile := t.TempDir()
	write(t, filepath.Join(profile, "user.js"), lo.Must(os.ReadFile("testdata/firefox-profile.js")))
	firefox := exec.CommandContext(ctx, program, "--headless", "--no-remote", "--profile", profile, serve(t, mux).URL)
	firefox.Env = append(os.Environ(), "HOME="+profile)
	// Its helper processes hold these pipes, so Wait returns only when they too have left the profile.
	firefox.Stdout, firefox.WaitDelay = io.Discard, time.Minute
	check(t, firefox.Start())
	defer func() {
		cancel()
		_ = firefox.Wait()
	}()
	select {
	case <-ctx.Done():
		t.Fatal("Firefox gave no outcome")
	case o := <-outcomes:
		if t.Logf("the Ebiten viewer ran: %v", o.WebGL); o.Problem != "" || o.Overlay == 0 {
			t.Fatalf("no overlay: %s", o.Problem)
		}
		agree(t, o.Results, native(t, glioma))
	}
}
