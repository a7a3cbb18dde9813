# The Python peers live in an environment of their own, which micromamba, mamba or conda makes.
PEERS ?= $(CACHE)/peers
PYTHON := $(PEERS)/bin/python
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
PEER_LISTS := .python-version conformance/conda.txt conformance/requirements.txt
PYTHON_SOURCES = $(shell find . -name '*.py' -not -path '*/node_modules/*' -not -path './.*' -not -path './runs/*')
CONFORMANCE := SULCUS_PYTHON='$(PYTHON)' go test -tags conformance -count=1 ./conformance

.PHONY: peers conformance conformance-backbones lint-python

# The environment keeps a copy of its lists, because a fresh clone has new dates but needs no new peers.
peers:
	@cat $(PEER_LISTS) | cmp -s - '$(PEERS)/sulcus-lists' || { \
		test -n '$(CONDA)' || { echo 'The Python peers need micromamba, mamba or conda on PATH.' >&2; exit 1; }; \
		'$(CONDA)' create --yes --quiet --prefix '$(PEERS)' --override-channels --channel conda-forge \
			--file conformance/conda.txt "python=$$(tr -d '[:space:]' < .python-version)" && \
		'$(PYTHON)' -m pip install --quiet --requirement conformance/requirements.txt && \
		cat $(PEER_LISTS) > '$(PEERS)/sulcus-lists'; }

conformance: peers
	$(CONFORMANCE) -timeout 30m

NINE := alexnet vgg16 vgg19 googlenet inception_v3 resnet50 resnet101 densenet121 densenet201

# The papers' backbones against PyTorch, on the emulated card and in the browser. It needs 6 GB of memory.
conformance-backbones: peers $(NINE:%=$(CACHE)/backbones/%.onnx) $(WEB_BUILT)
	$(CONFORMANCE) -timeout 2h -run TestBackbones -v -all-backbones
	SULCUS_BACKBONES='$(CACHE)/backbones' EMULATED_CARDS=8.6:4:4096 $(MAKE) cuda-test CUDA_TEST_FLAGS='-test.v -test.run Backbones'
	SULCUS_BACKBONES='$(CACHE)/backbones' go test -count=1 -timeout 1h -v ./web -run Backbones

lint: lint-python

lint-python: peers
	'$(PYTHON)' -m ruff check $(PYTHON_SOURCES)
	'$(PYTHON)' -m ruff format --check $(PYTHON_SOURCES)
	'$(PYTHON)' -m mypy --cache-dir '$(CACHE)/mypy' $(PYTHON_SOURCES)
