PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test check bench

demo: .venv/.product
	$(BIN)/taac simulate --out runs/demo-data --rows 50000 --overwrite
	$(BIN)/taac run runs/demo-data --out runs/demo --overwrite

test: .venv/.dev
	$(BIN)/pytest

check: .venv/.dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench BENCH=--quick, or BENCH="quality scale"
bench: .venv/.peers .venv-evidently/.ready
	$(BIN)/python -m benchmarks $(BENCH)

.venv/.product: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --editable ".[train]"
	touch $@

.venv/.dev: .venv/.product
	$(INSTALL) --editable ".[train,dev]"
	touch $@

.venv/.peers: .venv/.dev benchmarks/requirements.txt
	$(INSTALL) --requirement benchmarks/requirements.txt
	touch $@

.venv-evidently/.ready: benchmarks/requirements-evidently.txt
	$(PYTHON) -m venv .venv-evidently
	.venv-evidently/bin/python -m pip install --quiet --requirement $<
	touch $@
