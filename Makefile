PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick

demo: .venv/installed
	$(BIN)/fullgrid demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadgroup

quick: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/pytest -q -n 2 --dist loadfile -m "not slow"

$(BIN)/python:
	$(PYTHON) -m venv .venv
	sh tools/install-cpu-torch.sh $(BIN)/python

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
