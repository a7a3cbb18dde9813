# `make models SULCUS_DATA=DIR` trains the shipped models again, resumably, from the configs in this folder.
# docs/models.md says what DIR holds.
MODEL_RUNS := runs/models
.PHONY: models model-default model-detection model-phantom model-folds

models: model-default model-detection model-phantom

DEFAULT_DATA = $(addprefix $(SULCUS_DATA)/,figshare tcga-lgg brisc-normal) $(MODEL_RUNS)/ixi \
	no_tumor=$(SULCUS_DATA)/br35h/no --exclude $(SULCUS_DATA)/sartaj-testing

train_stage = bin/trainer train $(2) --config assets/models/$(1).yaml --out $(MODEL_RUNS)/$(1) $(TRAIN_FLAGS)
train_model = $(train_stage) && cp $(MODEL_RUNS)/$(1)/model.onnx assets/models/$(1).onnx

$(MODEL_RUNS)/ixi/labels.csv:
	mkdir -p $(@D)
	{ echo image,label,plane; printf '"%s",no_tumor,all\n' '$(abspath $(SULCUS_DATA))'/ixi/*.nii.gz; } > $@

model-default: bin/trainer $(MODEL_RUNS)/ixi/labels.csv
	$(call train_stage,default-base,$(DEFAULT_DATA))
	$(call train_model,default,$(DEFAULT_DATA) --from $(MODEL_RUNS)/default-base/model.onnx)

# The default model's recipe on all five folds, cut to a size that a processor can manage. FOLD_FLAGS= gives the whole first stage.
FOLD_FLAGS ?= --size 128 --epochs 8

model-folds: bin/trainer $(MODEL_RUNS)/ixi/labels.csv
	for fold in 1 2 3 4 5; do \
		$(call train_stage,default-base,$(DEFAULT_DATA)) $(FOLD_FLAGS) --fold $$fold --out $(MODEL_RUNS)/fold-$$fold || exit; \
	done

model-detection: bin/trainer
	$(call train_model,detection,$(SULCUS_DATA)/br35h)

model-phantom: bin/trainer
	bin/trainer phantom --out $(MODEL_RUNS)/phantoms
	$(call train_model,phantom,$(MODEL_RUNS)/phantoms)
