PYTHON ?= python3
BIN := .venv/bin
SETUP := .venv/.installed
TYPES := build/types

.PHONY: demo test lint types histories bench

demo: $(SETUP)
	$(BIN)/redraft demo

test: lint types
	$(BIN)/pytest -n 2

lint: $(SETUP)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow pyproject.toml's package-dir, so it reads links that are laid out like the installed package.
types: $(SETUP)
	@mkdir -p $(TYPES)/redraft
	@find -L $(TYPES)/redraft -maxdepth 1 -type l -exec rm {} +
	@for part in src/redraft/* activities workflows; do ln -sf ../../../$$part $(TYPES)/redraft/; done
	MYPYPATH=$(TYPES) $(BIN)/mypy -p redraft

histories: $(SETUP)
	$(BIN)/python -m tests.record_histories

bench: $(SETUP)
	$(BIN)/python -m benchmarks

$(SETUP): pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --editable ".[dev]"
	@touch $@

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "redraft needs Python 3.11+: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv
