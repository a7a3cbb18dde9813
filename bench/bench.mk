# `make bench` runs every benchmark, one after another; docs/benchmarks.md explains them.
BENCH := SULCUS_PYTHON='$(PYTHON)' go run
BENCHMARKS := training browser classify codecs readers page search scale
BACKBONES := $(CACHE)/backbones/resnet18.onnx $(CACHE)/backbones/resnet50.onnx

.PHONY: bench $(addprefix bench-,$(BENCHMARKS))

bench:
	$(MAKE) -j1 -k $(addprefix bench-,$(BENCHMARKS))

bench-training bench-codecs bench-readers bench-search: bench-%: peers
	$(BENCH) ./bench/$*

bench-scale:
	go test -p 1 -run '^$$' -bench Scale -benchmem -cpu 1 ./model ./internal/...

bench-classify: bin/trainer peers
	$(BENCH) ./bench/classify

bench-browser: $(WEB_BUILT) node_modules $(BACKBONES)
	$(BENCH) ./bench/browser cnn5/64/32 default cnn5/96/24 locator/192/24 $(BACKBONES)

$(CACHE)/backbones/%.onnx: | peers
	mkdir -p $(@D)
	'$(PYTHON)' scripts/export_backbone.py $* --random --out $@
