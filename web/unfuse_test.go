package web_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/samber/lo"

	"sulcus/internal/classify"
)

// withoutRelaxedSIMD plays a browser that refuses any module with a fused multiply-add.
const withoutRelaxedSIMD = `
const { validate, compile } = WebAssembly;
const fused = (bytes) => new Uint8Array(bytes).some((_, i, all) => [0xfd, 0x85, 2, 1, 1, 1].every((byte, j) => all[i + j] === byte));
WebAssembly.validate = (bytes) => !fused(bytes) && validate(bytes);
WebAssembly.compile = async (bytes) => { if (fused(bytes)) throw new WebAssembly.CompileError("relaxed SIMD"); return compile(bytes); };
WebAssembly.compileStreaming = async (response) => WebAssembly.compile(await (await response).arrayBuffer());`

func TestABrowserWithoutRelaxedSIMDAgreesWithTheCommand(t *testing.T) {
	files := withoutViewer(build(t))
	if !bytes.Contains(files[inFolder(files, "engine.wasm")], []byte{0xfd, 0x85, 2, 1, 1, 1}) {
		t.Fatal("the engine has no fused multiply-add")
	}
	files["blank.html"] = []byte("<!doctype html>")
	files["glioma.png"] = lo.Must(os.ReadFile(glioma))
	p := visit(t, serve(t, files.Handler()).URL+"/blank.html", withoutRelaxedSIMD)
	const script = `return (await (await import("/sulcus.js")).load()).classify(await (await fetch("/glioma.png")).blob())`
	agree(t, get[[]classify.Record](p, script), native(t, glioma))
}
