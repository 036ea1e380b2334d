# Each target does its own set-up, in .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet
CYTHON := $(shell find src -name '*.pyx' -o -name '*.pxi' -o -name '*.pxd')
HEADERS := $(shell find src -name '*.h')

# The tests start many processes, which would otherwise each compile every import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test extras lint reference site

demo: .venv/demo-ready .venv/compiled
	@$(BIN)/python examples/demo.py $(if $(DOCS),"$$DOCS")

# A test that needs one of the heavy extras is skipped until `make extras` has installed them.
test: .venv/test-ready .venv/compiled
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

extras: .venv/extras-ready

# cython-lint looks for pycodestyle on the PATH.
lint: .venv/lint-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(CYTHON)
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/test-ready .venv/compiled
	$(BIN)/python -m tests.docs.command_reference > docs/commands.md
	$(BIN)/python -m tests.docs.api_reference > docs/api.md

site: .venv/site-ready
	$(BIN)/mkdocs build --strict --quiet

# Dependency groups need pip 25.1.
.venv/pip-ready:
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) "pip>=25.1"
	@touch $@

# Every install compiles, so the two targets below count as this one too.
.venv/compiled: setup.py $(CYTHON) $(HEADERS) .venv/pip-ready
	$(INSTALL) --no-deps --editable .
	@touch $@

.venv/demo-ready: pyproject.toml .venv/pip-ready
	$(INSTALL) --editable ".[files]"
	@touch $@ .venv/compiled

# A test builds a wheel without the network, so it needs a compiler at hand.
.venv/test-ready: pyproject.toml .venv/pip-ready
	$(INSTALL) --editable ".[files,langchain,mcp]" --group test
	$(BIN)/python -c "import setup; exit(not setup.has_compiler())" || $(INSTALL) ziglang
	@touch $@ .venv/compiled

# torch is pinned, and first, so that a CPU build of that version is kept where there is one.
.venv/extras-ready: .venv/test-ready
	$(INSTALL) torch==2.13.0
	$(INSTALL) --editable ".[cluster,onnx,pretrained]" --group reference
	@touch $@

.venv/lint-ready: .venv/test-ready
	$(INSTALL) --group lint
	@touch $@

.venv/site-ready: pyproject.toml .venv/pip-ready
	$(INSTALL) --group site
	@touch $@
