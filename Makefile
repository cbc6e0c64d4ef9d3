BIN := .venv/bin
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
# An environment made for a GPU stays one when GPU=1 is left out later.
READY := $(if $(or $(GPU),$(wildcard .venv/ready-cuda)),.venv/ready-cuda,.venv/ready-cpu)

.PHONY: demo test env weights ablation

demo: $(READY)
	$(BIN)/uniondet detect demo --output output/demo --overwrite

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

env: $(READY)

.venv/ready-%: environment.yml pyproject.toml
	@test -n "$(CONDA)" || { echo "error: this needs micromamba, mamba or conda. Get one from https://conda-forge.org/download/" >&2; exit 1; }
	mkdir -p build
	sed 's/=cpu\*/=$**/' environment.yml > build/environment.yml
	@test ! -e .venv || test -d .venv/conda-meta || { echo "error: .venv is not a conda environment; move it away" >&2; exit 1; }
	rm -f .venv/ready-*
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true $(CONDA) env $(if $(wildcard .venv/conda-meta),update,create) \
		--quiet --prefix "$(CURDIR)/.venv" --file build/environment.yml
	$(BIN)/pip install --quiet --root-user-action ignore --no-deps --no-build-isolation --editable .
	touch $@

# The shipped model, from the data that docs/model-card.md lists.
PHOTOS ?= $(or $(DETECTRON2_DATASETS),datasets)/people/photos
LABELS := output/weights/people.json

$(LABELS): | $(READY)
	$(BIN)/uniondet label "$(PHOTOS)" --labelled vcoco_minitrain --layout vcoco_trainval --output $@

weights: $(LABELS)
	$(BIN)/python train_net.py --config-file configs/V-COCO/uniondet_detr_R_50.yaml --resume \
		MODEL.WEIGHTS "" DATASETS.TRAIN '("vcoco_minitrain", "$(LABELS)")' OUTPUT_DIR output/weights
	$(BIN)/python tools/pack_weights.py output/weights/model_final.pth uniondet_d2/weights/vcoco_detr_R_50.pth

ablation: $(LABELS)
	$(BIN)/python benchmarks/ablation.py $(LABELS)
