PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench clean

demo: .venv/installed
	$(BIN)/askfill demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile

# ASKFILL_DATA names the data folder; PARTS picks some of the benchmark's parts.
bench: .venv/installed-dev .venv-peers/installed
	$(BIN)/python -m benchmarks --peers .venv-peers/bin/python $(PARTS)

clean:
	rm -rf .venv .venv-peers

%/bin/python:
	$(PYTHON) -m venv $*

.venv/installed: pyproject.toml | .venv/bin/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# pip would compile on one core. Some packages ship templates that are not valid Python.
.venv/installed-dev: pyproject.toml | .venv/bin/python
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	$(BIN)/python -W ignore -m compileall -qq -j 0 .venv/lib src || true
	touch $@ .venv/installed

.venv-peers/installed: benchmarks/peers.txt | .venv-peers/bin/python
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@
