PYTHON ?= python3
BIN := .venv/bin
PORT ?= 8470

.PHONY: run demo test test-stories packages test-installers test-clients lint lock docs screenshot

run: .venv/run.stamp
	@$(BIN)/mcp-roster-collector up --port $(PORT)

demo: .venv/run.stamp
	@$(BIN)/python examples/demo.py

# These tell long stories with many processes, and would double the time of `make test`.
STORIES := tests/docs/test_tutorial.py tests/end_to_end tests/faults tests/upgrade

test: .venv/dev.stamp
	$(BIN)/pytest -n auto --dist loadfile $(addprefix --ignore=,$(STORIES) tests/clients tests/installers)

test-stories: .venv/dev.stamp
	$(BIN)/pytest -n auto --dist loadfile $(STORIES)

test-clients: .venv/dev.stamp
	$(BIN)/pytest -n 4 tests/clients

packages test-installers: export PATH := $(CURDIR)/.programs/bin:$(PATH)

packages: .venv/dev.stamp
	$(BIN)/python packaging/build.py

test-installers: packages
	$(BIN)/pytest tests/installers

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes \
	--no-header --no-annotate pyproject.toml --group build

lock:
	$(COMPILE) --group dev --extra postgres -o locks/dev.txt
	$(COMPILE) --constraint locks/dev.txt -o locks/run.txt
	$(BIN)/python packaging/lock.py agent

docs: .venv/dev.stamp
	$(BIN)/python -m tools.reference

screenshot: .venv/dev.stamp
	$(BIN)/python -m docs.screenshot

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"mcp-roster needs Python 3.11 or newer. Name one with: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/%.stamp: locks/%.txt pyproject.toml | $(BIN)/python
	@echo "Installing the locked dependencies into .venv (about a minute, once)..."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --require-hashes -r $<
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation -e .
	@$(BIN)/python -m compileall -q agent audit cli collector_api inventory signing
	@touch $@
