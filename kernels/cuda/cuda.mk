# The CUDA build. `make` adds bin/trainer-cuda where it finds a toolkit; CUDA_HOME=DIR names one, and CUDA_HOME= skips it.
.PHONY: ptx cuda-check cuda-fresh cuda-assemble cuda-headers cuda-programs cuda-test lint-cuda gpu-pack

CUDA_DIR := kernels/cuda
CUDA_BUILD := $(CACHE)/cuda-build

# A toolkit's files lie under targets/ in NVIDIA's and conda's layouts, and in the usual places in Debian's.
cuda_roots = $(wildcard $(1)/targets/$(shell uname -m)-linux $(1)/targets/sbsa-linux) $(1)
cuda_include = $(dir $(firstword $(wildcard $(addsuffix /include/cuda.h,$(call cuda_roots,$(1))))))
cuda_library = $(dir $(firstword $(wildcard $(foreach root,$(call cuda_roots,$(1)),\
	$(root)/lib/stubs/libcuda.so $(root)/lib64/stubs/libcuda.so $(root)/lib/*/stubs/libcuda.so $(root)/lib/*/libcuda.so))))
cuda_usable = $(and $(call cuda_library,$(1)),$(call cuda_include,$(1)),\
	$(shell grep -Eq 'define CUDA_VERSION (1[2-9]|[2-9][0-9])[0-9]{3}' $(call cuda_include,$(1))cuda.h && echo $(1)))
# Lazy binding lets the binary start on a driver that lacks calls which the binding names but Sulcus never makes.
cuda_env = CGO_ENABLED=1 CGO_CFLAGS='-O2 -Wno-deprecated-declarations -I$(CURDIR)/$(CUDA_DIR)/include -I$(call cuda_include,$(1))' \
	CGO_LDFLAGS='-L$(call cuda_library,$(1)) -Wl,-z,lazy'

ifeq ($(origin CUDA_HOME),undefined)
CUDA_HOME := $(firstword $(foreach home,$(CUDA_PATH) $(CONDA_PREFIX) $(patsubst %/bin/nvcc,%,$(shell command -v nvcc)) \
	/usr/local/cuda /opt/cuda /usr,$(call cuda_usable,$(home))))
endif

ifneq ($(CUDA_HOME),)
all: bin/trainer-cuda
endif

bin/trainer-cuda: $(WEB_BUILT) FORCE
	$(if $(and $(CUDA_HOME),$(call cuda_usable,$(CUDA_HOME))),,$(error No CUDA toolkit of version 12 or later $(if $(CUDA_HOME),is in $(CUDA_HOME),was found). \
		Set CUDA_HOME, or see docs/gpu.md))
	$(call cuda_env,$(CUDA_HOME)) go build -tags cuda -ldflags '$(LDFLAGS)' -o $@ ./cmd/trainer

# The checks need no card. They install the parts of two toolkits that they use, from conda-forge.
CUDA12 := $(CACHE)/cuda12
CUDA13 := $(CACHE)/cuda13
cuda_install = micromamba create --quiet --yes --prefix $(@D) --channel conda-forge --no-deps \
	cuda-cudart-dev_linux-64=$(1) cuda-driver-dev_linux-64=$(1) $(2) && touch $@

$(CUDA12)/installed:
	$(call cuda_install,12.1,cuda-nvrtc=12.1.105 cuda-nvrtc-dev=12.1.105 cuda-nvcc-tools=12.1)

$(CUDA13)/installed:
	$(call cuda_install,13.2)

nvrtc_env = CGO_ENABLED=1 CGO_CFLAGS=-I$(call cuda_include,$(CUDA12)) CGO_LDFLAGS=-L$(CUDA12)/lib LD_LIBRARY_PATH=$(CUDA12)/lib

ptx: $(CUDA12)/installed
	$(nvrtc_env) go generate ./$(CUDA_DIR)/ptx

cuda-check: cuda-fresh cuda-assemble cuda-headers lint-cuda cuda-test

cuda-fresh: $(CUDA12)/installed
	mkdir -p $(CUDA_BUILD)
	cd $(CUDA_DIR)/ptx && $(nvrtc_env) go run -tags nvrtc ../generate -out $(CUDA_BUILD)
	cd $(CUDA_DIR)/ptx && for module in *.ptx; do cmp $$module $(CUDA_BUILD)/$$module || exit; done

# Every kernel must assemble for each generation of cards, with all its variables in registers.
cuda-assemble: $(CUDA12)/installed
	for pair in 70:70 70:75 80:80 80:89 80:90; do \
		$(CUDA12)/bin/ptxas --warning-as-error --warn-on-spills --warn-on-local-memory-usage \
			--gpu-name sm_$${pair#*:} --output-file /dev/null $(CUDA_DIR)/ptx/sm_$${pair%:*}.ptx || exit; \
	done

cuda-headers: $(CUDA13)/installed
	$(call cuda_env,$(CUDA13)) go test -tags cuda -c -o /dev/null ./$(CUDA_DIR)

lint-cuda: $(CUDA12)/installed
	$(MAKE) --no-print-directory $(GOLANGCI_LINT)
	$(call cuda_env,$(CUDA12)) $(GOLANGCI_LINT) run --build-tags cuda,nvrtc ./$(CUDA_DIR)/... ./internal/device/...

# The emulated driver. A misaligned access or an index that overflows traps, as it would fault on a card.
EMULATOR := $(CUDA_BUILD)/emulator
# Without -mfma every product of the float32 kernels is a library call.
EMULATOR_FLAGS := -std=c++23 -O2 -mfma -ffp-contract=off -fPIC -fno-strict-aliasing -U_FORTIFY_SOURCE -fcf-protection=none -Wall -Wextra -Werror
EMULATOR_SOURCES := $(wildcard $(CUDA_DIR)/args.h $(CUDA_DIR)/src/* $(CUDA_DIR)/emulator/*.h)

# The kernels keep to C++20, the newest that NVRTC 12.1 takes.
$(EMULATOR)/kernels%.o: $(CUDA_DIR)/emulator/kernels.cpp $(EMULATOR_SOURCES)
	mkdir -p $(@D)
	$(CXX) $(EMULATOR_FLAGS) -Wno-sign-compare -fsanitize=alignment,signed-integer-overflow -fsanitize-undefined-trap-on-error -DTENSOR_CORES=$* -c -o $@ $<

$(EMULATOR)/libcuda.so.1: $(CUDA_DIR)/emulator/card.cpp $(CUDA_DIR)/emulator/driver.cpp $(EMULATOR)/kernels0.o $(EMULATOR)/kernels1.o | $(CUDA12)/installed
	$(CXX) $(EMULATOR_FLAGS) -O3 -I$(call cuda_include,$(CUDA12)) -shared -Wl,-Bsymbolic -o $@ $^

# Both trainers and the tests, for the emulator and for the pack. With no version stamp, the two always match.
CUDA_PROGRAMS := $(CUDA_BUILD)/programs

cuda-programs: $(CUDA12)/installed
	CGO_ENABLED=0 go build -buildvcs=false -ldflags '$(LDFLAGS)' -o $(CUDA_PROGRAMS)/trainer ./cmd/trainer
	$(call cuda_env,$(CUDA12)) go build -buildvcs=false -tags cuda -ldflags '$(LDFLAGS)' -o $(CUDA_PROGRAMS)/trainer-cuda ./cmd/trainer
	$(call cuda_env,$(CUDA12)) go test -tags cuda -ldflags '$(LDFLAGS)' -c -o $(CUDA_PROGRAMS)/cuda.test ./$(CUDA_DIR)

cuda-test: cuda-programs $(EMULATOR)/libcuda.so.1
	LD_LIBRARY_PATH=$(EMULATOR) EMULATED_TRAINER=$(CUDA_PROGRAMS)/trainer $(CUDA_PROGRAMS)/cuda.test $(CUDA_TEST_FLAGS)

# All that a machine with a GPU needs to check and time the backend: make gpu-pack DATA=figshare
GPU_PACK := $(CUDA_BUILD)/sulcus-gpu

gpu-pack: cuda-programs
	$(if $(DATA),,$(error Name the Figshare slices, as in make gpu-pack DATA=figshare))
	rm -rf $(GPU_PACK)
	go run ./$(CUDA_DIR)/pack '$(DATA)' $(GPU_PACK)/data
	$(call cuda_env,$(CUDA12)) go build -tags cuda -ldflags '$(LDFLAGS)' -o $(GPU_PACK)/bench-training ./bench/training
	cp $(CUDA_PROGRAMS)/* $(CUDA_DIR)/pack/check.sh $(GPU_PACK)
	mkdir -p dist
	# The window spans a whole binary, so that the second trainer costs little.
	tar -C $(CUDA_BUILD) --sort=name -I 'xz --lzma2=preset=1,dict=96MiB' -cf dist/sulcus-gpu.tar.xz sulcus-gpu
	test "$$(wc -c < dist/sulcus-gpu.tar.xz)" -lt 40000000
