//go:build goexperiment.simd && (amd64 || arm64) && !race

package cpu

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// products are the tests that reach every tile and every generated loop.
const products = "EveryMethod|Grey|LargeWeights|Activations"

func command(t *testing.T, env []string, name string, args ...string) string {
	t.Helper()
	process := exec.Command(name, args...)
	process.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	out, err := process.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
	return strings.TrimSpace(string(out))
}

// TestPortableTiles runs what arm64 uses, at this machine's width.
func TestPortableTiles(t *testing.T) {
	defer func(best tileSet) { tiles = best }(tiles)
	tiles = portableTiles()
	TestEveryMethod(t)
}

// TestNarrowVectors runs the kernels as processors with narrower vectors do.
func TestNarrowVectors(t *testing.T) {
	if lanes == 4 {
		t.Skip("vectors are already narrow")
	}
	for bits := 128; bits < 32*lanes; bits *= 2 {
		command(t, []string{fmt.Sprint("GODEBUG=simd=", bits)}, os.Args[0], "-test.run", products+"|Cases/3")
	}
}

func TestWebAssembly(t *testing.T) {
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("node is not installed")
	}
	program := filepath.Join(t.TempDir(), "test.wasm")
	command(t, append(os.Environ(), "GOOS=js", "GOARCH=wasm"), "go", "test", "-c", "-o", program)
	runner := filepath.Join(command(t, os.Environ(), "go", "env", "GOROOT"), "lib", "wasm", "wasm_exec_node.js")
	command(t, nil, "node", runner, program, "-test.run", products)
}
