# `make models SULCUS_DATA=DIR` trains the shipped models again, resumably, from the configs in this folder.
# docs/models.md says what DIR holds.
MODEL_RUNS := runs/models
.PHONY: models model-default model-detection model-phantom

models: model-default model-detection model-phantom

DEFAULT_DATA = $(addprefix $(SULCUS_DATA)/,figshare tcga-lgg brisc-normal) $(MODEL_RUNS)/ixi \
	no_tumor=$(SULCUS_DATA)/br35h/no --exclude $(SULCUS_DATA)/sartaj-testing

train_model = bin/trainer train $(2) --config assets/models/$(1).yaml --out $(MODEL_RUNS)/$(1) $(TRAIN_FLAGS) && \
	cp $(MODEL_RUNS)/$(1)/model.onnx assets/models/$(1).onnx

$(MODEL_RUNS)/ixi/labels.csv:
	mkdir -p $(@D)
	{ echo image,label,plane; printf '"%s",no_tumor,all\n' '$(abspath $(SULCUS_DATA))'/ixi/*.nii.gz; } > $@

model-default: bin/trainer $(MODEL_RUNS)/ixi/labels.csv
	$(call train_model,default,$(DEFAULT_DATA))

model-detection: bin/trainer
	$(call train_model,detection,$(SULCUS_DATA)/br35h)

model-phantom: bin/trainer
	bin/trainer phantom --out $(MODEL_RUNS)/phantoms
	$(call train_model,phantom,$(MODEL_RUNS)/phantoms)
