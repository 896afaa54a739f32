PYTHON ?= python3
BIN := .venv/bin
# Without this, Google's client probes a metadata address when it looks for credentials.
export NO_GCE_CHECK := true
EMULATORS := .venv/emulators

.PHONY: demo test test-emulators lint

demo: .venv/installed
	$(BIN)/gapwatch demo

test: .venv/installed-dev
	@tests/install-chromium.sh
	$(BIN)/pytest -q -n auto --dist worksteal

test-emulators: .venv/installed-dev $(EMULATORS)/installed
	$(BIN)/pytest -q tests/emulators

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	@touch $@ .venv/installed

# With no spatial extension in its home, the BigQuery emulator would try to download one.
$(EMULATORS)/installed: tests/emulators/requirements.txt | $(BIN)/python
	$(PYTHON) -m venv $(EMULATORS)
	$(EMULATORS)/bin/pip install -q -r $<
	HOME=$(abspath $(EMULATORS)) $(EMULATORS)/bin/python -c "import duckdb_extensions as d; d.import_extension('spatial')"
	@touch $@
