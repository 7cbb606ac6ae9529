PYTHON ?= python3
BIN := .venv/bin

# Without cached bytecode, every process would compile its dependencies again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs outputs types

demo: .venv/.demo
	@$(BIN)/python examples/fleet/demo.py

test: .venv/.test
	$(BIN)/pytest -n auto --maxprocesses 4 $(ARGS)

lint: .venv/.test docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.test
	$(BIN)/mkdocs build --strict

outputs: .venv/.test
	HITHERTO_REWRITE_OUTPUTS=1 $(BIN)/pytest -q tests/test_docs.py tests/test_guides.py -k print

types: .venv/.test
	$(BIN)/python -m tests.clients.typescript

$(BIN)/uv:
	$(PYTHON) -c 'import sys; sys.exit("hitherto needs Python 3.11 or later: make PYTHON=..." if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/.demo: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --constraint constraints.txt --editable '.[llm,server]'
	@touch $@

.venv/.test: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --constraint constraints.txt --editable '.[all]' --group dev
	@touch $@
