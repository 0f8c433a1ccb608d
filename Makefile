PYTHON ?= python3
BIN := .venv/bin

.PHONY: test e2e soak bench lint demo picture format generated

test: lint
	$(BIN)/pytest -q -n auto --dist loadgroup -m "not slow"

e2e: .venv/ready
	.ci/with-tools $(BIN)/pytest -q -n 3 --dist loadgroup -m slow

soak: .venv/ready
	$(BIN)/python tests/soak.py $(ARGS)

bench: .venv/ready
	npm install --silent --no-audit --no-fund --prefix .e2e/ralphy ralphy-cli@4.7.2
	PYTHONPATH=tests $(BIN)/python -m bench $(ARGS)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

demo: .venv/ready
	$(BIN)/nightcrew demo

picture: .venv/ready
	PYTHONPATH=tests $(BIN)/python -m support.picture

format: .venv/ready
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# Rewrites the files that are made from the code. The tests fail while one is out of date.
generated: .venv/ready
	$(BIN)/python tests/support/generated.py

.venv/ready: pyproject.toml tests/requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r tests/requirements.txt
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --editable .
	touch $@
