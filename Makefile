PYTHON ?= python3
BIN := .venv/bin
OLDEST ?= .venv/oldest
DATA ?= ../shared/data
TRAIN = $(DATA)/refcoco/train.jsonl $(DATA)/refcoco/train-without-photos.jsonl.gz $(DATA)/flickr30k-entities
INSTANCES = --instances $(DATA)/refcoco/instances.json.gz
# The photos, and the words of the unseen third, of benchmarks/descriptions.py.
UNSEEN = --hold-out-photos 0.3 \
	--hold-out '\b(swim|climb|lying|laying|stand|sunglasses|dress\b|green|yellow|blond|child|baby|backpack)'
# On Linux, PyPI's torch is a CUDA build of several GB. Take a CPU build where one can be had.
TORCH := torch==2.13.0
CPU_TORCH := --retries 0 --no-deps --index-url https://download.pytorch.org/whl/cpu $(TORCH) 2>/dev/null || true
# Python compiles the few modules that are imported, once. Compiling all that is installed would take minutes.
INSTALL := pip install --quiet --no-compile
WORKERS ?= 2
# Each worker has one core, which it shares with the processes that it starts.
ONE_THREAD := ORT_INTRA_OP_NUM_THREADS=1 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 TOKENIZERS_PARALLELISM=false
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint test-install test-oldest benchmark weights text-weights recogniser-weights matcher-weights verifier-weights \
	paraphrase-weights

demo: .venv/core
	$(BIN)/deixis find tests/photos/astronaut.jpg --draw demo.png --overwrite \
		"the flag behind the woman" "the model shuttle right of her head" "the helmet in front of the woman" "a dog"
	@echo "Wrote demo.png"

test: .venv/dev
	$(ONE_THREAD) $(BIN)/pytest -n $(WORKERS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy

test-install: .venv/dev
	$(BIN)/pytest tests/installation.py

test-oldest: $(OLDEST)/ready
	$(ONE_THREAD) $(OLDEST)/bin/pytest -n $(WORKERS) $(TESTS)

benchmark: .venv/dev
	$(BIN)/$(INSTALL) --editable '.[benchmark]'
	for name in speed many_classes interfaces serving boxes accuracy absence descriptions detection several masks tracking behaviour paraphrases fine_tuning \
		training_scale; do $(BIN)/python benchmarks/$$name.py $(DATA) || exit; done

weights: .venv/dev
	$(BIN)/deixis train $(TRAIN) $(INSTANCES) \
		--val $(DATA)/refcoco/val.jsonl --threads 1 --out runs/$(or $(RECIPE),shipped) \
		$(if $(RECIPE),--config recipes/$(RECIPE).toml)

text-weights: .venv/dev
	$(BIN)/python scripts/padding_model.py $(DATA)/refcoco/train.jsonl
	$(BIN)/python -m deixis.training.verification.captions $(TRAIN)

matcher-weights: .venv/dev
	$(BIN)/python -m deixis.training.matcher.run $(TRAIN) $(INSTANCES) $(UNSEEN) --out runs/matcher

verifier-weights: .venv/dev
	$(BIN)/python -m deixis.training.verification.colour_head $(TRAIN) --hold-out-photos 0.3
	$(BIN)/python -m deixis.training.verification.run $(TRAIN) $(INSTANCES) $(UNSEEN) \
		--val $(DATA)/refcoco/val.jsonl --val $(DATA)/flickr30k-entities --out runs/verifier

# It leaves out the classes that benchmarks/detection.py reports apart. Train the verifier again after it.
recogniser-weights: .venv/dev
	$(BIN)/python -m deixis.training.recognition $(DATA)/refcoco/train.jsonl $(DATA)/flickr30k-entities \
		$(INSTANCES) --hold-out-photos 0.3 --out runs/recogniser --hold-out \
		'\b(zebra|elephant|cow|bus|train|pizza|donut|banana|laptop|couch|bottle|vase|backpack|sunglasses|dress)\b'

# Needs `make weights RECIPE=held-out` first.
paraphrase-weights: .venv/dev
	$(BIN)/deixis train $(DATA)/flickr30k-entities --task paraphrases --finder runs/held-out --threads 1 \
		--out runs/paraphrases

.venv/core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/$(INSTALL) --editable .
	touch $@

.venv/dev: .venv/core
	$(BIN)/$(INSTALL) $(CPU_TORCH)
	$(BIN)/$(INSTALL) --editable '.[dev]' $(TORCH)
	touch $@

# Each lower bound of the core and the users' extras becomes a pin, so one that cannot be installed fails too.
# uv finds test tools that suit the pins in seconds, and keeps the torch that pip chose.
$(OLDEST)/ready: pyproject.toml
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/$(INSTALL) $(CPU_TORCH)
	$(OLDEST)/bin/$(INSTALL) --no-deps uv $(TORCH)
	sed -n '/^dependencies/,/^study/p' $< | grep -oE '[][a-z0-9-]+>=[0-9.]+' | sed 's/>=/==/' > $(OLDEST)/pins.txt
	$(OLDEST)/bin/uv pip install --quiet --python $(OLDEST) --constraint $(OLDEST)/pins.txt --editable '.[dev]'
	touch $@
