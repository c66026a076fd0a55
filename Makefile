PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test manual lint

demo: $(VENV)/.installed
	$(BIN)/tissuecast examples demo
	$(BIN)/tissuecast skin forecast demo/patient-1.toml --out demo/patient-1-forecast

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile

manual: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -m commands tests/test_manual_commands.py -n 2 --durations 0

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	touch $@ $(VENV)/.installed
