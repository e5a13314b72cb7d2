# PYTHON creates .venv; gpu-check runs on it directly. ARGS is passed on, as in
# `make bench ARGS=--quick` or `make test ARGS='-k resume'`.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check -c constraints.txt --editable
REQUIREMENTS := pyproject.toml constraints.txt

.PHONY: demo test test-slow test-all lint bench accuracy gpu-check lowest

demo: .venv/.demo
	$(BIN)/convpgds explore data.path=examples/rail_survey.csv out=runs/demo-themes overwrite=true
	$(BIN)/convpgds train data=demo model.filters=100 trainer.max_steps=700 \
		out=runs/demo overwrite=true $(ARGS)

test: .venv/.dev
	$(BIN)/python -m pytest -n 2 -m "not slow" $(ARGS)

test-slow: .venv/.dev
	$(BIN)/python -m pytest -n 2 -m slow $(ARGS)

test-all: test test-slow

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

bench: .venv/.demo .venv/.peers
	$(BIN)/python scripts/benchmark.py $(ARGS)

accuracy: .venv/.demo .venv/.peers
	$(BIN)/python scripts/accuracy.py $(or $(ARGS),--help)

gpu-check:
	$(PYTHON) scripts/gpu_check.py $(ARGS)

# The main job, with each dependency at its lower bound. On Linux, that torch takes about 3 GB.
lowest: $(BIN)/python
	$(BIN)/python -m pip install --disable-pip-version-check uv
	$(BIN)/uv venv --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --python .venv/lowest --resolution lowest-direct -r pyproject.toml
	PYTHONPATH=$(CURDIR)/src .venv/lowest/bin/python scripts/main_job.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

# An empty file records that an extra is installed.
.venv/.demo .venv/.dev .venv/.peers: .venv/.%: $(REQUIREMENTS) | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@
