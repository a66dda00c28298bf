PYTHON ?= python3
VENV ?= .venv
SHARED ?= ../shared
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal

.PHONY: demo quick test lint bench

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: $(VENV)/.installed
	@$(BIN)/python examples/demo.py build/demo

# Lint, types, and the tests that start no process, server or Beam job.
quick: lint
	$(PYTEST) --quick -q -rfE

test: lint
	$(PYTEST)

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p querysim
	$(BIN)/lint-imports

# Run nothing else meanwhile. The serving benchmark needs wrk.
bench: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	for name in build scoring join scale formats sketches results commands shuffle \
			rewrites teacher intents corrections rule_gains clustering; do \
		$(BIN)/python -m benchmarks.$$name $(SHARED) && echo || exit; \
	done
	$(BIN)/python -m benchmarks.catalogue
	$(BIN)/python -m benchmarks.logs
	$(BIN)/python -m benchmarks.serving $(SHARED) rates
	$(BIN)/python -m benchmarks.serving $(SHARED) updates

-include engines.mk
-include search.mk
