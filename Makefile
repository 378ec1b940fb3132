PYTHON ?= $(shell command -v python3.11 || echo python3)
BIN := .venv/bin

.PHONY: demo board test quick lint docs speed scale lock

demo: .venv/installed
	$(BIN)/evalsite demo

# This repository's own board, from nothing. It needs vLLM: installed here, or named in EVALSITE_VLLM.
board: .venv/installed
	rm -f results.db
	$(BIN)/evalsite run
	$(BIN)/evalsite build

test: lint
	$(BIN)/pytest -n auto --maxprocesses 4

# A little of every test file, and the whole job once. It needs no download and no browser.
quick: lint
	$(BIN)/pytest -n auto --maxprocesses 4 --quick

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m tests.manual.references
	$(BIN)/mkdocs build --config-file docs/mkdocs/mkdocs.yml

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

# Keeps the pinned versions that still fit. `make lock UV_FLAGS=--upgrade` takes the newest.
# torch's GPU libraries are left out: a GPU build of torch pins them itself, and a CPU build needs none.
# The numpy, scipy and torch of Python 3.11 have no wheels for 3.15, where pip picks newer ones.
lock:
	$(PYTHON) -m venv build/lock
	build/lock/bin/pip install --quiet uv==0.14.0
	cp requirements.lock build/lock/pins.txt
	printf '%s\n' editables torch==2.13.0 | build/lock/bin/uv pip compile - pyproject.toml \
		--extra transformers --extra test --universal --python-version 3.11 \
		--quiet --no-header --no-annotate --output-file build/lock/pins.txt $(UV_FLAGS)
	sed -E -e '/^(nvidia-|cuda-|triton==)/d' \
		-e "s/^(numpy|scipy|torch)==[^ ]+$$/& ; python_full_version < '3.15'/" \
		build/lock/pins.txt > requirements.lock
