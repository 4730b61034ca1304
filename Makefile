PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo app test lint docs bench

demo: $(VENV)/.core
	$(BIN)/swaylab demo $(ARGS)

app: $(VENV)/.app
	$(BIN)/swaylab app $(ARGS)

test: $(VENV)/.test
	@sh tests/support/tools.sh $(BIN)/python
	$(BIN)/python -m pytest -n 3 --dist worksteal $(ARGS)

# mypy and import-linter cannot follow the folders' mapping, so they read links laid out as installed.
lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@rm -rf build/typed && mkdir -p build/typed/swaylab
	@cd build/typed/swaylab && ln -s ../../../swaylab/* . && \
		for name in agents analysis guards pipelines scenarios sim topologies; do ln -s ../../../$$name .; done
	cd build/typed && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml --cache-dir ../mypy
	cd build/typed && $(abspath $(BIN))/lint-imports --no-cache --no-logo ../../pyproject.toml

docs: $(VENV)/.core
	$(BIN)/python tools/reference.py

bench: $(VENV)/.test
	$(BIN)/python benchmarks/run.py $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"swaylab needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check $(PIP_ARGS) --editable .
	@touch $@

$(VENV)/.app $(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check $(PIP_ARGS) --editable '.[$*]'
	@touch $@
