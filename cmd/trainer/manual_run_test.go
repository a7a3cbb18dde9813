package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"sulcus/assets"
	"sulcus/internal/bundle"
	"sulcus/internal/scan/scantest"
	"sulcus/model"
)

// shortcuts are added to the manual's commands, and override their own flags.
var shortcuts = map[string][]string{
	"train":   {"--epochs", "1"},
	"compare": {"--epochs", "1"},
	"tune":    {"--epochs", "1", "--trials", "2", "--size", "64"},
	"phantom": {"--patients", "2", "--slices", "2", "--size", "64"},
	"serve":   {"--addr", "127.0.0.1:0"},
}

var (
	ownEpochs = regexp.MustCompile(`epochs=\d+`)
	address   = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
)

// TestTheManualsCommandsRun follows each page in an empty folder, with phantoms for the user's data.
func TestTheManualsCommandsRun(t *testing.T) {
	root := lo.Must(filepath.Abs("../.."))
	for page, text := range manual() {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Chdir(t.TempDir())
			for _, line := range commandLines(codeIn(text)) {
				// These need other hosts. Their own packages test them against local servers.
				if line[0] == "fetch" || line[0] == "worker" || slices.Contains(line, "--nats") {
					continue
				}
				for i := range line {
					line[i] = ownEpochs.ReplaceAllString(line[i], "epochs=1")
				}
				for _, path := range inputs(line) {
					_, folder, labelled := strings.Cut(path, "=")
					if _, err := os.Stat(cmp.Or(folder, path)); err == nil {
						continue
					}
					if standIn(t, root, cmp.Or(folder, path)); labelled { // pictures alone
						lo.Must0(errors.Join(os.RemoveAll(filepath.Join(folder, "masks")), os.Remove(filepath.Join(folder, "labels.csv"))))
					}
				}
				if line = append(line, shortcuts[line[0]]...); line[0] == "serve" {
					visitServer(t, line)
				} else {
					trainer(t, 0, line...)
				}
			}
		})
	}
}

// inputs lists the files and folders that a command line reads.
func inputs(line []string) (paths []string) {
	cmd, rest := lo.Must2(rootCommand().Find(line))
	lo.Must0(cmd.ParseFlags(rest))
	paths = cmd.Flags().Args()
	for i, word := range line {
		for name := range strings.SplitSeq(word, ",") {
			if ending := filepath.Ext(name); ending == ".onnx" || ending == ".yaml" || i > 0 && line[i-1] == "--exclude" {
				paths = append(paths, name)
			}
		}
	}
	return paths
}

func standIn(t *testing.T, root, path string) {
	drawPhantoms := func(dir string, flags ...string) {
		seed := fmt.Sprint(crc32.ChecksumIEEE([]byte(path)))
		trainer(t, 0, append([]string{"phantom", "--out", dir, "--patients", "10", "--slices", "1", "--size", "64", "--seed", seed}, flags...)...)
	}
	var data []byte
	switch ending := filepath.Ext(path); {
	case filepath.Base(path) == "model.onnx":
		data, _ = assets.Model(bundle.PhantomModel)
	case ending == ".onnx":
		data = lo.Must(lo.Must(model.Build(model.Design{Arch: "cnn5", Filters: 4}, []string{"a", "b"}, 1)).Encode())
	case ending == ".yaml":
		data = lo.Must(os.ReadFile(filepath.Join(root, path)))
	case ending == ".png":
		data = scantest.PNG(scantest.Head(64, 64))
	case ending == ".gz":
		data = scantest.Gzip(scantest.NIfTI{Type: "uint8"}.Bytes(scantest.Stack(1, slices.Repeat([]*image.Gray{scantest.Head(32, 32)}, 32)...)))
	case ending == ".zip":
		data = scantest.Zip(scantest.File{Name: "slice.png", Data: scantest.PNG(scantest.Head(64, 64))})
	case ending == ".csv":
		drawPhantoms(filepath.Dir(path), "--kind", "grades")
		data = lo.Must(os.ReadFile(filepath.Join(filepath.Dir(path), "labels.csv")))
	default:
		drawPhantoms(path)
		return
	}
	lo.Must0(os.MkdirAll(filepath.Dir(path), 0o755))
	lo.Must0(os.WriteFile(path, data, 0o644))
}

// visitServer starts a server, and asks it for its page.
func visitServer(t *testing.T, line []string) {
	cmd := program(t, line...)
	output := lo.Must(cmd.StdoutPipe())
	cmd.Stderr = cmd.Stdout
	lo.Must0(cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	said := ""
	for lines := bufio.NewScanner(output); !address.MatchString(said) && lines.Scan(); {
		said += lines.Text() + "\n"
	}
	response, err := http.Get(address.FindString(said))
	if err != nil {
		t.Fatalf("trainer %s: %v\n%s", strings.Join(line, " "), err, said)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("trainer %s: %s", strings.Join(line, " "), response.Status)
	}
}
