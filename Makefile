# `make` builds bin/trainer, `make run` serves the page and `make test` runs the tests. They need only Go.
export GOTOOLCHAIN := go1.27.3
export GOEXPERIMENT := simd

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo development)
LDFLAGS := -s -w -X main.version=$(VERSION)
PREFIX ?= /usr/local
# Tools that the checks install for themselves go here.
CACHE ?= $(HOME)/.cache/sulcus

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all run demo test test-arm64 lint lint-go install clean FORCE

include $(wildcard web/web.mk kernels/cuda/cuda.mk conformance/conformance.mk bench/bench.mk assets/models/models.mk internal/dist/dist.mk)

all: bin/trainer

# Go knows when a binary is out of date.
bin/trainer: $(WEB_BUILT) FORCE
	CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)' -o $@ ./cmd/trainer

run: bin/trainer
	bin/trainer serve

demo: bin/trainer
	test -d runs/demo/phantoms || bin/trainer phantom --out runs/demo/phantoms
	bin/trainer tune runs/demo/phantoms --arch cnn5 --trials 6 --epochs 8 --out runs/demo/search
	bin/trainer serve --model runs/demo/search/model.onnx --samples runs/demo/phantoms

# Another RAPID_SEED gives the property tests other cases.
RAPID_SEED ?= 1

test: $(WEB_BUILT)
	RAPID_SEED=$(RAPID_SEED) go test ./...

test-arm64:
	GOARCH=arm64 go test -exec qemu-aarch64-static ./kernels/cpu -run 'EveryMethod|Grey|LargeWeights|Activations|Cases/3'

GOLANGCI_VERSION := v2.16.0
GOLANGCI_LINT := $(CACHE)/golangci-$(GOLANGCI_VERSION)/golangci-lint

$(GOLANGCI_LINT):
	GOEXPERIMENT= GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

lint: lint-go

lint-go: $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run ./...
	GOOS=js GOARCH=wasm $(GOLANGCI_LINT) run ./cmd/wasm/...
	GOEXPERIMENT= go build ./...

install: all
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/trainer* '$(DESTDIR)$(PREFIX)/bin'

clean:
	rm -rf bin dist $(WEB_BUILT)
