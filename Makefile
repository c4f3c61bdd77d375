PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
STUBS ?= proto

.PHONY: demo test bench check format stubs lock

demo: $(INSTALLED)
	$(BIN)/placebits demo

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto --dist loadfile

bench: $(INSTALLED)
	$(BIN)/uv pip install -q --python $(BIN)/python -c requirements.lock --group bench
	$(BIN)/python -m benchmarks $(BENCH)

check: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry . proto core edge cloud sim scenarios
	$(BIN)/buf lint proto
	fresh=$$(mktemp -d) && $(MAKE) -s stubs STUBS=$$fresh && \
		diff -r -x __pycache__ -x __init__.py -x py.typed $$fresh/placebits_proto proto/placebits_proto

format: $(INSTALLED)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# Mapped to placebits_proto, since the stubs cannot share the name of the placebits package.
stubs: $(INSTALLED)
	PATH=$(CURDIR)/$(BIN):$$PATH python -m grpc_tools.protoc -Iplacebits_proto=proto/placebits/v1 \
		--python_out=$(STUBS) --grpc_python_out=$(STUBS) \
		--mypy_out=quiet:$(STUBS) --mypy_grpc_out=quiet:$(STUBS) proto/placebits/v1/*.proto
	rm $(STUBS)/placebits_proto/codebook_pb2_grpc.*

lock: $(INSTALLED)
	$(BIN)/uv pip compile -q pyproject.toml --extra neural --group dev --universal \
		--python-version 3.11 --no-header --no-annotate -o requirements.lock

$(INSTALLED): pyproject.toml requirements.lock
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install -q uv; }
	$(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	touch $@
