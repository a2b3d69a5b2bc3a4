PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lint test-bounds test-install benchmarks reference lock

demo: .venv/installed  ## The main job, on the bundled sample.
	$(BIN)/python -m featmatrix build
	$(BIN)/python -m featmatrix train --model lambdamart
	./trec_eval_wrapper.sh qrels/sample.qrels output/runs/lambdamart.test.run

test: lint  ## Lint, types and tests.
	$(BIN)/pytest -q -n auto

lint: .venv/developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test-bounds: .venv/developing  ## The tests that reach the compiled loops, with every index checked.
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n auto tests/text tests/documents tests/index tests/retrieval tests/features tests/fuzz

test-install: .venv/developing  ## A wheel and a git install, on the oldest and newest Python and dependencies.
	bash tests/install.sh

benchmarks: .venv/developing
	$(BIN)/python benchmarks

reference: .venv/developing  ## Write docs/reference.md from the registries.
	{ printf '# Reference\n\nWhat `featmatrix features` lists, with each parameter at its default.\n\n'; \
	  $(BIN)/python -m featmatrix features scorers features sets learners measures fusion --format markdown; } > docs/reference.md

lock: .venv/developing
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --all-extras --group dev --no-header --no-annotate pyproject.toml -o requirements.lock

.venv/installed: pyproject.toml requirements.lock
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c requirements.lock -e .
	touch $@

.venv/developing: .venv/installed
	$(BIN)/pip install -q -r requirements.lock
	touch $@
