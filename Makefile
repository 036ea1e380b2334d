# Each target does its own set-up, in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint reference

demo: .venv/demo-ready
	@$(BIN)/python examples/demo.py $(if $(DOCS),"$$DOCS")

test: .venv/test-ready
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/lint-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/test-ready
	$(BIN)/python -m tests.docs.reference > docs/commands.md

# Dependency groups need pip 25.1.
.venv/pip-ready:
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	@touch $@

.venv/demo-ready: pyproject.toml .venv/pip-ready
	$(BIN)/python -m pip install --quiet --editable ".[files]"
	@touch $@

# torch is pinned, and first: on Linux a plain requirement can bring a CUDA build of several gigabytes.
.venv/test-ready: pyproject.toml .venv/pip-ready
	$(BIN)/python -m pip install --quiet torch==2.13.0
	$(BIN)/python -m pip install --quiet --editable ".[files,cluster,langchain,mcp,pretrained]" --group test --group reference
	@touch $@

.venv/lint-ready: .venv/test-ready
	$(BIN)/python -m pip install --quiet --group lint
	@touch $@
