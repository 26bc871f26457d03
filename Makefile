PYTHON ?= python3
BIN := .venv/bin
SELECTED ?= not slow
TESTS ?= --numprocesses=auto --maxprocesses=8 --dist=loadfile

.PHONY: demo test test-all test-lowest

demo: .venv/installed
	$(BIN)/python launch.py --config=configs/quickstart.py
	$(BIN)/python examples/make_pulse.py runs/example.npy
	$(BIN)/radmod classify runs/example.npy --model runs/quickstart

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	GLIBC_TUNABLES=glibc.malloc.hugetlb=1 $(BIN)/pytest $(TESTS) -m "$(SELECTED)"

test-all:
	$(MAKE) test SELECTED=

# The tests, on the lowest version that pyproject.toml allows of each direct dependency.
test-lowest: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct --editable ".[dev]"
	.venv-lowest/bin/pytest $(TESTS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt --editable

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) ".[dev]"
	touch $@
