PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
RUST := Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -o -name Cargo.toml)
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

export PYO3_PYTHON := $(BIN)/python
# Trust the system's certificates, as pip does.
export UV_SYSTEM_CERTS ?= true

.PHONY: demo test lint bench wheel

demo: $(VENV)/.built-local
	$(BIN)/bitlore demo

# Compiling the core as one unit takes a third less work than in many. The examples in the
# documentation are too small to repay optimising the core a second time. Without bytecode, each
# process that a test starts would compile torch and scikit-learn again.
test: CARGO_TEST := CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_CODEGEN_UNITS=1 cargo test --locked -p bitlore
test: $(VENV)/.built-local $(VENV)/.dev
	$(CARGO_TEST) --lib
	$(CARGO_TEST) --doc --profile dev
	OMP_WAIT_POLICY=passive PYTHONDONTWRITEBYTECODE= $(BIN)/pytest

lint: $(VENV)/.built-local $(VENV)/.dev
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --no-deps -p bitlore
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest bitlore._core
	$(BIN)/python tests/btn/compile_kernels.py

# ORIGINAL, GREEDY and MERLIN are the paths of a built MinCompSpin_BasisSearch128, MinCompSpin_Greedy
# and Merlin, if at hand, and BRIDGING is that of a worker around bridging-sampler.
bench: $(VENV)/.built-release $(VENV)/.dev
	cargo bench --locked -p bitlore-benches
	$(BIN)/python benches/everything.py
	$(BIN)/python benches/reading.py
	$(BIN)/python benches/basis.py $(if $(ORIGINAL),--original '$(ORIGINAL)')
	$(BIN)/python benches/inference.py $(if $(MERLIN),--merlin '$(MERLIN)')
	$(BIN)/python benches/thorough.py
	$(BIN)/python benches/mcm.py $(if $(GREEDY),--greedy '$(GREEDY)')
	$(BIN)/python benches/assess.py
	$(BIN)/python benches/btn.py $(if $(BAYESIANTN),--original '$(BAYESIANTN)')
	$(BIN)/python benches/btn_tables.py
	$(BIN)/python benches/art1.py
	$(BIN)/python benches/sampler.py $(if $(BRIDGING),--original '$(BRIDGING)')

wheel: $(VENV)/.tools
	$(BIN)/maturin build --release --out dist

$(VENV)/.tools:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'maturin>=1.9.4,<2' 'uv>=0.11'
	touch $@

$(VENV)/.dev: $(VENV)/.tools pyproject.toml
	$(INSTALL) --group dev
	touch $@

# The stem is a Cargo profile. `maturin develop` would install the dev group too, and so torch.
$(VENV)/.built-%: $(VENV)/.tools pyproject.toml $(RUST)
	@echo 'Building the core, which takes a minute or two.'
	rm -f $(VENV)/.built-*
	PATH='$(BIN)':"$$PATH" MATURIN_PEP517_ARGS='--profile $*' \
		$(INSTALL) --no-build-isolation-package bitlore --reinstall-package bitlore --editable .
	touch $@
