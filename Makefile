PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PYTEST := $(BIN)/python -m pytest --numprocesses auto --dist worksteal --quiet

# Hundreds of tests start a Python of their own, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-all test-hosts faults promises docs lint lock

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

demo: setup
	$(BIN)/python examples/demo.py

test: setup
	$(PYTEST) -m "not slow"

test-all: test
	$(PYTEST) -m slow

# In a network namespace with nothing but loopback, so on Linux only.
test-hosts: setup .hosts/installed
	unshare --map-root-user --net sh -c 'ip link set lo up && $(PYTEST) tests/real_hosts'

.hosts/installed: tests/real_hosts/package.json
	mkdir -p .hosts
	cp $< .hosts
	npm install --prefix .hosts --ignore-scripts --no-audit --no-fund --no-package-lock
	touch $@

faults: setup
	PYTHONPATH=tests $(BIN)/python -m faults

promises: setup
	$(BIN)/python -m pytest --quiet tests/promises/recording.py

docs: setup
	$(BIN)/python -m pytest --quiet tests/promises/recording.py -k references

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: setup
	$(BIN)/uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock
