PYTHON ?= $(shell command -v python3.11 || echo python3)
BIN := .venv/bin

.PHONY: demo board test lint docs speed scale lock

demo: .venv/installed
	$(BIN)/evalsite demo

# This repository's own board, from nothing. It needs vLLM: installed here, or named in EVALSITE_VLLM.
board: .venv/installed
	rm -f results.db
	$(BIN)/evalsite run
	$(BIN)/evalsite build

test: lint
	$(BIN)/pytest -n auto --maxprocesses 4

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m tests.manual.references

speed: .venv/installed
	$(BIN)/python -m tests.tools.speed $(ROWS)

scale: .venv/installed
	$(BIN)/python -m tests.tools.scale

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	$(BIN)/pip check
	touch $@

# Pins the newest versions that fit. torch's GPU libraries differ by platform, and it pins them itself.
# The numpy, scipy and torch of Python 3.11 have no wheels for 3.15, where pip picks newer ones.
lock:
	$(PYTHON) -m venv --clear build/lock
	build/lock/bin/pip install --quiet torch==2.13.0 hatchling editables --editable '.[transformers,test]'
	build/lock/bin/pip list --format freeze --exclude-editable --exclude pip \
		| grep -Eiv '^(nvidia|cuda|triton)' | sed 's/+.*//' \
		| sed '/^backports/s/$$/; python_version < "3.14"/' \
		| sed -E '/^(numpy|scipy|torch)==/s/$$/; python_version < "3.15"/' > requirements.lock
	rm -r build/lock
