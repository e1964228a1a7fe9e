PYTHON ?= python3
BIN := .venv/bin
NATIVE_SOURCES := $(shell find kconc_lab/native kernel/abi kernel/model -name '*.[ch]' -o -name 'build_*.py')
INSTALL_PACKAGES := $(PYTHON) scripts/install_packages.py
PYTEST_ARGS ?= --numprocesses 2 --dist loadfile --no-loadscope-reorder
APT := $(if $(filter 0,$(shell id -u)),,sudo )apt-get

.PHONY: lab test test-fast lint bench python packages packages-lab packages-test
# Packages must be there before anything is compiled.
.NOTPARALLEL:
# The tests start Python often, and should compile the package only once.
unexport PYTHONDONTWRITEBYTECODE

lab: packages-lab .venv/installed
	$(BIN)/kconc lab $(LAB_ARGS)

test: packages-test lint
	$(BIN)/kconc build
	$(BIN)/pytest $(PYTEST_ARGS)

test-fast: lint
	$(BIN)/pytest $(PYTEST_ARGS) -m 'not live and not toolchain'

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: packages .venv/installed
	set -e; for benchmark in benchmarks/*.py; do $(BIN)/python $$benchmark; done

python:
	@command -v $(PYTHON) >/dev/null || { \
		echo 'Missing: $(PYTHON). Installing it with: $(APT) install -y python3'; \
		$(APT) update; $(APT) install -y python3; }
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo 'kconc-lab needs Python 3.11 or later. Name one with: make PYTHON=...'; exit 2; }

packages: python
	@$(INSTALL_PACKAGES)

packages-lab: python
	@$(INSTALL_PACKAGES) --guest try

packages-test: python
	@$(INSTALL_PACKAGES) --tests

# pip comes last in a new environment, so an interrupted one is made again.
$(BIN)/pip: | python
	@$(INSTALL_PACKAGES) --guest skip
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml setup.py $(NATIVE_SOURCES) | $(BIN)/pip
	@echo 'Installing kconc-lab and its Python dependencies into .venv.'
	$(BIN)/pip install --quiet --editable .
	@touch $@

# Warnings are errors here, but not for users, whose compilers may know new ones.
.venv/installed-dev: pyproject.toml setup.py $(NATIVE_SOURCES) | $(BIN)/pip
	CFLAGS='-O2 -Wall -Wextra -Wno-unused-parameter -Werror' $(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ .venv/installed
