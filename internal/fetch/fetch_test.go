package fetch

import (
	"bytes"
	"crypto/md5"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var content = bytes.Repeat([]byte("0123456789"), 1000)

// A standIn is a local Figshare with one file, which it serves after a redirect, as the real one does.
type standIn struct {
	Client
	dir    string
	mu     sync.Mutex
	ranges []string // of each request for the file
}

type handler func(w http.ResponseWriter, r *http.Request)

func whole(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func cutShort(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	_, _ = w.Write(content[:4000])
}

func status(code int) handler {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func body(data []byte) handler {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) }
}

// serve answers the requests for the file with each handler in turn, and then with the last.
func serve(t *testing.T, name string, answers ...handler) *standIn {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s := &standIn{API: server.URL, Stall: time.Minute, dir: filepath.Join(t.TempDir(), "new")}
	mux.HandleFunc("/articles/7", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"license": map[string]any{"name": "CC BY 4.0"}, "files": []any{map[string]any{
			"name": name, "size": len(content), "download_url": server.URL + "/files/1", "computed_md5": fmt.Sprintf("%x", md5.Sum(content)),
		}}})
	})
	mux.Handle("/files/1", http.RedirectHandler("/store", http.StatusFound))
	mux.HandleFunc("/store", func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		answer := answers[min(len(s.ranges), len(answers)-1)]
		s.ranges = append(s.ranges, r.Header.Get("Range"))
		s.mu.Unlock()
		answer(w, r)
	})
	return s
}

// run fetches, and wants the sound file or, if a failure is given, an error that holds it and no file.
func (s *standIn) run(t *testing.T, failure string) {
	t.Helper()
	article, err := s.Fetch(t.Context(), 7, s.dir)
	got, _ := os.ReadFile(filepath.Join(s.dir, "a.zip"))
	if failure == "" && (err != nil || !bytes.Equal(got, content) || article.License.Name != "CC BY 4.0") ||
		failure != "" && (!strings.Contains(fmt.Sprint(err), failure) || got != nil) {
		t.Errorf("got %d bytes and the error %v", len(got), err)
	}
}

func TestDownloadsSurviveWhatServersDo(t *testing.T) {
	const resumed = "bytes=4000-"
	for name, c := range map[string]struct {
		answers []handler
		ranges  []string
		failure string
	}{
		"plain":           {[]handler{whole}, []string{""}, ""},
		"dropped":         {[]handler{cutShort, status(503), whole}, []string{"", resumed, resumed}, ""},
		"does not resume": {[]handler{cutShort, body(content)}, []string{"", resumed}, ""},
		"sends too much":  {[]handler{body(slices.Concat(content, content))}, []string{""}, ""},
		"corrupt once":    {[]handler{body(make([]byte, len(content))), whole}, []string{"", ""}, ""},
		"corrupt":         {[]handler{body(make([]byte, len(content)))}, []string{"", ""}, "checksum"},
		"gone":            {[]handler{status(404)}, []string{""}, "404"},
		"down":            {[]handler{status(503)}, make([]string, maxTries), "503"},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, "a.zip", c.answers...)
			if s.run(t, c.failure); !slices.Equal(s.ranges, c.ranges) {
				t.Errorf("asked for %q, not %q", s.ranges, c.ranges)
			}
		})
	}
}

func TestALaterRunCarriesOnAndOverwritesNothing(t *testing.T) {
	s := serve(t, "a.zip", cutShort, status(403), whole)
	s.run(t, "carries on")
	s.run(t, "")
	s.run(t, "")
	if want := []string{"", "bytes=4000-", "bytes=4000-"}; !slices.Equal(s.ranges, want) {
		t.Errorf("asked for %q, not %q", s.ranges, want)
	}
	path := filepath.Join(s.dir, "a.zip")
	if err := os.WriteFile(path, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := s.Fetch(t.Context(), 7, s.dir)
	if kept, _ := os.ReadFile(path); string(kept) != "mine" || !strings.Contains(fmt.Sprint(err), "move it away") {
		t.Errorf("the file holds %d bytes after the error %v", len(kept), err)
	}
}

func TestASilentServerIsGivenUp(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	(&standIn{API: server.URL, Stall: time.Millisecond, dir: t.TempDir()}).run(t, "sent nothing")
}

func TestNamesCannotLeaveTheFolder(t *testing.T) {
	for _, name := range []string{"../a.zip", `..\a.zip`, ".lock", ""} {
		serve(t, name, whole).run(t, "not a plain name")
	}
}
