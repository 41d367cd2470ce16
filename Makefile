# Every developer's task. CI calls these too. `make help` lists them, and ARGS=... goes to pytest.

BIN ?= .venv/bin
PYTEST = $(BIN)/pytest -n auto --dist=worksteal $(ARGS)
CPP_FILES = $(shell git ls-files '*.h' '*.cu' '*.cpp' ':!tests/programs' ':!tests/data' ':!examples')

.PHONY: help setup format lint quick test extras gpusim clang all gpu sanitizers

help:
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile | expand -t 12

setup: ## make .venv, with all that the other tasks need from pip
	python3 -m venv .venv
	$(BIN)/pip install -e ".[dev]"

format: ## rewrite Python and C++ in the project's style
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .
	@$(BIN)/clang-format -i $(CPP_FILES)

lint: ## style, types, and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@$(BIN)/clang-format --dry-run -Werror $(CPP_FILES)
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-cache --no-logo

quick: ## the tests that build no C++: about a minute
	$(PYTEST) -m quick

test: ## the tests on the CPU backends
	$(PYTEST) -m "not gpu and not extras"

extras: ## the tests that need NVRTC, Dask, matplotlib, mypy or torch
	$(PYTEST) -m extras

gpusim: ## the GPU tests on the simulator: all for sm_90, and a subset for sm_75
	tests/gpusim/run $(BIN)/python tests/gpusim/selftest.py
	GPUSIM_NO_POOL=1 tests/gpusim/run $(PYTEST) -m gpu
	GPUSIM_ARCH=75 tests/gpusim/run $(PYTEST) -m "gpu and every_arch"

clang: ## the native tests, built by clang++
	CXX=clang++ $(PYTEST) -m native

all: test extras gpusim clang ## every test that needs no GPU

gpu: ## the tests, stress and bench on a real GPU
	PYTHON=$(BIN)/python sh tests/gpu.sh

sanitizers: ## the native tests under ASan and UBSan
	PATH="$(abspath $(BIN)):$$PATH" sh tests/sanitized.sh $(ARGS)
