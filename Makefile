PYTHON ?= python3
BIN := .venv/bin
GENERATE := .tools/generate/bin
PROTOC := $(GENERATE)/python -m grpc_tools.protoc -I protos fitcontext/v1/context_service.proto
CLIENTS := typescript go java

.PHONY: demo test lint test-clients test-deploy test-install test-browser generate check-generated bench

$(BIN)/.ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

demo: $(BIN)/.ready
	$(BIN)/python -m examples.demo

test: lint
	$(BIN)/pytest --quiet --numprocesses auto

lint: $(BIN)/.ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check --quiet
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

test-clients: $(BIN)/.ready
	set -e; for client in $(CLIENTS); do $(MAKE) -C clients/$$client test; done
	bash tests/adapters/run.sh

test-deploy: $(BIN)/.ready
	bash tests/deploy/install-tools.sh
	PATH="$(CURDIR)/.tools/conda/bin:$$PATH" $(BIN)/pytest --quiet tests/deploy

test-install: $(BIN)/.ready
	$(BIN)/pytest --quiet tests/install

test-browser: $(BIN)/.ready
	bash tests/browser/install-tools.sh
	$(BIN)/pip install --quiet --editable '.[browser]'
	$(BIN)/pytest --quiet tests/browser

bench: $(BIN)/.ready
	bash benchmarks/run.sh $(if $(RUNS),--runs '$(RUNS)') $(SECTIONS)

$(GENERATE)/.ready: pyproject.toml
	$(PYTHON) -m venv .tools/generate
	$(GENERATE)/pip install --quiet $$($(PYTHON) -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["generate"])')
	touch $@

generate: $(GENERATE)/.ready
	$(GENERATE)/buf format --write
	$(PROTOC) $(foreach kind,python pyi grpc_python,--$(kind)_out=clients/python)

check-generated: $(GENERATE)/.ready
	$(GENERATE)/buf lint
	$(GENERATE)/buf format --diff --exit-code
	set -e; fresh=$$(mktemp -d); trap 'rm -r $$fresh' EXIT; \
	$(PROTOC) $(foreach kind,python pyi grpc_python,--$(kind)_out=$$fresh); \
	diff --exclude=__init__.py --exclude=__pycache__ $$fresh/fitcontext/v1 clients/python/fitcontext/v1
