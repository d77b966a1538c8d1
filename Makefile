PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test checks pytest bench clean

demo: .venv/installed
	$(BIN)/askfill demo

# Side by side, since the checks use only one core.
test: .venv/installed-dev
	$(MAKE) --no-print-directory --jobs 2 checks pytest

checks: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# In the order collected, which ends in short files, so that no core idles.
pytest: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 \
		--dist loadfile --no-loadscope-reorder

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
