# Each target sets up what it needs in .venv, and does so again only when the dependencies change.
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --only-binary :all: --constraint constraints.txt --editable

# Python 3.14 if it is installed, since onnxruntime has no build for 3.15, else a later one. The search also runs
# outside the clone, because inside it pyenv refuses to start any version but the one in .python-version.
PRINT_EXECUTABLE := import sys; assert sys.version_info >= (3, 14); print(sys.executable)
PYTHON ?= $(shell for name in python3.14 python3 python3.15; do for directory in . /; do \
	(cd $$directory && $$name -c '$(PRINT_EXECUTABLE)' 2>/dev/null) && exit; done; done)

.PHONY: demo test lint bytecode

demo: .venv/installed bytecode
	$(BIN)/python examples/demo.py

test: .venv/installed-dev bytecode
	$(BIN)/python -m pytest --numprocesses 2

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# An editable install compiles nothing, and where Python may not write bytecode each command would start slowly.
bytecode: .venv/created
	@$(BIN)/python -m compileall -q fuzzydsl

.venv/created: .python-version
	"$(or $(PYTHON),$(error Python 3.14 or later is not on the PATH; install it, or set PYTHON to its path))" -m venv --clear .venv
	@touch $@

.venv/installed: pyproject.toml constraints.txt .venv/created
	$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt .venv/created
	$(INSTALL) '.[dev]'
	@touch $@ .venv/installed
