# The page's WebAssembly, which bin/trainer embeds. It needs only Go.
WEB_BUILT := $(addprefix web/built/,engine.wasm viewer.wasm wasm_exec.js)
WASM_BUILD = GOOS=js GOARCH=wasm go build -buildvcs=false -ldflags '-s -w' -o $@

.PHONY: web lint-web bench-page

web: $(WEB_BUILT)

web/built/engine.wasm: FORCE
	$(WASM_BUILD) ./cmd/wasm
	go run ./kernels/cpu/generate $@

web/built/viewer.wasm: FORCE
	$(WASM_BUILD) ./cmd/wasm/viewer

web/built/wasm_exec.js: FORCE
	@cat "$$(go env GOROOT)/lib/wasm/wasm_exec.js" > $@

node_modules: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	touch $@

lint: lint-web

lint-web: node_modules
	npm run --silent lint

bench-page: $(WEB_BUILT) node_modules
	go run ./bench/page
