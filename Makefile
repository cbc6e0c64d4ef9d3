BIN := .venv/bin
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
# An environment made for a GPU stays one when GPU=1 is left out later.
READY := $(if $(or $(GPU),$(wildcard .venv/ready-cuda)),.venv/ready-cuda,.venv/ready-cpu)

.PHONY: demo test test-versions env weights ablation

demo: $(READY)
	$(BIN)/uniondet detect demo --output output/demo --overwrite

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

# The tests once more, on PyPI's oldest and newest releases that pyproject.toml allows. It downloads about 6 GB.
test-versions: $(READY)
	$(BIN)/python tools/test_versions.py oldest newest

env: $(READY)

.venv/ready-%: environment.yml pyproject.toml
	@test -n "$(CONDA)" || { echo "error: this needs micromamba, mamba or conda. Get one from https://conda-forge.org/download/" >&2; exit 1; }
	mkdir -p build
	sed 's/=cpu\*/=$**/' environment.yml > build/environment.yml
	@test ! -e .venv || test -d .venv/conda-meta || { echo "error: .venv is not a conda environment; move it away" >&2; exit 1; }
	rm -f .venv/ready-*
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true $(CONDA) env $(if $(wildcard .venv/conda-meta),update,create) \
		--quiet --prefix "$(CURDIR)/.venv" --file build/environment.yml
	$(BIN)/pip install --quiet --root-user-action ignore --no-warn-conflicts --no-build-isolation --editable .
	touch $@

# Everything that the package ships for detecting, from the data that docs/model-card.md lists. A killed run resumes.
PHOTOS ?= $(or $(DETECTRON2_DATASETS),datasets)/people/photos
WORK := output/weights
SHIPPED := uniondet_d2/weights
LABELS := $(WORK)/labels.json
# Labelling and the probe see the photos at the size of training, so that all three share the feature cache.
TRAINING_SIZE := MODEL.UNIONDET.SHORT_EDGE 512 INPUT.MAX_SIZE_TEST 896
TRAIN := $(BIN)/python train_net.py --config-file configs/V-COCO/uniondet_detr_R_50_siglip.yaml --resume \
	MODEL.WEIGHTS "" $(TRAINING_SIZE) MODEL.UNIONDET.SIGLIP.MIN_SIZE 48 DATASETS.PROBE $(WORK)/stanford40.json

$(WORK)/prepared: | $(READY)
	$(BIN)/python tools/calibrate_detr.py "$(PHOTOS)" $(SHIPPED)/detr_R_50_int8.json
	$(BIN)/python tools/embed_sentences.py
	$(BIN)/python tools/stanford40.py $(WORK)/stanford40.json --photos $(WORK)/stanford40
	touch $@

# The teacher is the default model, trained on human labels alone.
$(WORK)/teacher/model_final.pth: $(WORK)/prepared
	$(TRAIN) DATASETS.TEST '()' SOLVER.MAX_ITER 300 OUTPUT_DIR $(@D)

$(LABELS): $(WORK)/teacher/model_final.pth
	$(BIN)/uniondet label "$(PHOTOS)" $(WORK)/stanford40 --weights $< --output $@ --overwrite --opts \
		$(TRAINING_SIZE) MODEL.UNIONDET.SIGLIP.MAX_PEOPLE 3 MODEL.UNIONDET.SIGLIP.MIN_SIZE 128

# Both V-COCO models come from one run, since the one with SigLIP holds a whole one-pass model.
$(WORK)/student/model_final.pth: $(LABELS)
	$(TRAIN) DATASETS.TRAIN '("vcoco_minitrain", "$(LABELS)")' DATASETS.TEST '()' \
		DATASETS.HUMAN_SHARE 0.1 MODEL.UNIONDET.SCORER.TEMPERATURE 1 SOLVER.MAX_ITER 2500 SOLVER.LAYOUT_STEPS 6000 \
		OUTPUT_DIR $(@D)

weights: $(WORK)/student/model_final.pth
	$(BIN)/python tools/pack_weights.py $< $(SHIPPED)/vcoco_detr_R_50_siglip.pth --overwrite
	$(BIN)/python tools/pack_weights.py $< $(SHIPPED)/vcoco_detr_R_50.pth --one-pass --overwrite
	$(BIN)/python tools/fit_pairing.py $(WORK)/pairing_prior.pth
	$(BIN)/python tools/pack_weights.py $(WORK)/pairing_prior.pth $(SHIPPED)/pairing_prior.pth --overwrite

ablation: $(LABELS)
	$(BIN)/python benchmarks/ablation.py $(LABELS)
