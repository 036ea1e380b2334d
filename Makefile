# Each target does its own set-up, in .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet

.PHONY: demo test extras lint reference site

demo: .venv/demo-ready
	@$(BIN)/python examples/demo.py $(if $(DOCS),"$$DOCS")

# A test that needs one of the heavy extras is skipped until `make extras` has installed them.
test: .venv/test-ready
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

extras: .venv/extras-ready

lint: .venv/lint-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/test-ready
	$(BIN)/python -m tests.docs.command_reference > docs/commands.md
	$(BIN)/python -m tests.docs.api_reference > docs/api.md

site: .venv/site-ready
	$(BIN)/mkdocs build --strict --quiet

# Dependency groups need pip 25.1.
.venv/pip-ready:
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) "pip>=25.1"
	@touch $@

.venv/demo-ready: pyproject.toml .venv/pip-ready
	$(INSTALL) --editable ".[files]"
	@touch $@

.venv/test-ready: pyproject.toml .venv/pip-ready
	$(INSTALL) --editable ".[files,langchain,mcp]" --group test
	@touch $@

# torch is pinned, and first, so that a CPU build of that version is kept where there is one.
.venv/extras-ready: .venv/test-ready
	$(INSTALL) torch==2.13.0
	$(INSTALL) --editable ".[cluster,pretrained]" --group reference
	@touch $@

.venv/lint-ready: .venv/test-ready
	$(INSTALL) --group lint
	@touch $@

.venv/site-ready: pyproject.toml .venv/pip-ready
	$(INSTALL) --group site
	@touch $@
