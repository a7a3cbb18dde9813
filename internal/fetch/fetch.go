// Package fetch downloads the files of a Figshare article, resumes them, and checks them against their published
// checksums. It must not know what they hold.
package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sulcus/internal/progress"
	"sulcus/internal/runfolder"
)

const (
	// FigshareAPI is the address of Figshare's public API.
	FigshareAPI = "https://api.figshare.com/v2"
	// BrainTumours is the article that holds Jun Cheng's 3,064 slices.
	BrainTumours = 1512427

	maxArticleBytes = 4 << 20
)

// A Client downloads from one Figshare API.
type Client struct {
	API string
	Log *progress.Log
	// Stall is how long a server may stay silent, and Pause the wait before it is tried again.
	Stall, Pause time.Duration
}

// New returns a client that suits a slow or unsteady connection.
func New(api string, log *progress.Log) Client {
	return Client{API: api, Log: log, Stall: time.Minute, Pause: 2 * time.Second}
}

// An Article is the part of Figshare's record that a download needs.
type Article struct {
	Citation string `json:"citation"`
	License  struct {
		Name string `json:"name"`
	} `json:"license"`
	Files []File `json:"files"`
}

// A File is one of an article's.
type File struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	URL  string `json:"download_url"`
	MD5  string `json:"computed_md5"`
}

// Fetch puts an article's files in dir. It keeps those that are already there and sound, and overwrites nothing.
func (c Client) Fetch(ctx context.Context, id int, dir string) (_ Article, err error) {
	article, err := c.article(ctx, id)
	if err != nil {
		return Article{}, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return Article{}, err
	}
	release, err := runfolder.Hold(dir)
	if err != nil {
		return Article{}, err
	}
	defer func() { err = errors.Join(err, release()) }()
	for _, file := range article.Files {
		if err := c.download(ctx, file, filepath.Join(dir, file.Name)); err != nil {
			return Article{}, err
		}
	}
	return article, nil
}

func (c Client) article(ctx context.Context, id int) (article Article, err error) {
	url := fmt.Sprintf("%s/articles/%d", strings.TrimSuffix(c.API, "/"), id)
	err = c.get(ctx, url, 0, func(_ *http.Response, body io.Reader) error {
		return json.NewDecoder(io.LimitReader(body, maxArticleBytes)).Decode(&article)
	})
	if err != nil {
		return Article{}, fmt.Errorf("reading the list of files from %s: %w; check the connection and try again", url, err)
	}
	if len(article.Files) == 0 {
		return Article{}, fmt.Errorf("%s lists no files", url)
	}
	for _, file := range article.Files {
		if !filepath.IsLocal(file.Name) || strings.ContainsAny(file.Name, `/\`) || file.Name[0] == '.' {
			return Article{}, fmt.Errorf("%s lists a file named %q, which is not a plain name; nothing was downloaded", url, file.Name)
		}
		if file.MD5 == "" || file.Size < 0 {
			return Article{}, fmt.Errorf("%s gives no checksum or size for %s, so it cannot be checked; nothing was downloaded", url, file.Name)
		}
	}
	return article, nil
}

// A refusal is an answer that asking again will not change.
type refusal struct{ error }

// get asks for a URL from an offset on, and gives up on a server that falls silent.
func (c Client) get(ctx context.Context, url string, offset int64, use func(*http.Response, io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(c.Stall, func() { cancel(fmt.Errorf("the server sent nothing for %s", c.Stall)) })
	defer silence.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return refusal{err}
	}
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if status := response.StatusCode; status != http.StatusOK && status != http.StatusPartialContent {
		err := fmt.Errorf("the server answered %s", response.Status)
		if status/100 == 4 && status != http.StatusTooManyRequests {
			return refusal{err}
		}
		return err
	}
	return use(response, io.TeeReader(response.Body, counter(func(int) { silence.Reset(c.Stall) })))
}

// A counter is told the length of everything written to it.
type counter func(n int)

func (c counter) Write(p []byte) (int, error) {
	c(len(p))
	return len(p), nil
}
