PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
RUST := Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -o -name Cargo.toml)

export PYO3_PYTHON := $(BIN)/python

.PHONY: demo test lint bench wheel

demo: $(VENV)/.built
	$(BIN)/bitlore demo

test: $(VENV)/.built $(VENV)/.dev
	cargo test --locked -p bitlore
	$(BIN)/pytest

lint: $(VENV)/.built $(VENV)/.dev
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --no-deps -p bitlore
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest bitlore._core

# ORIGINAL, GREEDY and MERLIN are the paths of a built MinCompSpin_BasisSearch128, MinCompSpin_Greedy
# and Merlin, if at hand, and BRIDGING is that of a worker around bridging-sampler.
bench: $(VENV)/.built $(VENV)/.dev
	cargo bench --locked -p bitlore
	$(BIN)/python benches/everything.py
	$(BIN)/python benches/basis.py $(if $(ORIGINAL),--original '$(ORIGINAL)')
	$(BIN)/python benches/inference.py $(if $(MERLIN),--merlin '$(MERLIN)')
	$(BIN)/python benches/thorough.py
	$(BIN)/python benches/mcm.py $(if $(GREEDY),--greedy '$(GREEDY)')
	$(BIN)/python benches/btn.py $(if $(BAYESIANTN),--original '$(BAYESIANTN)')
	$(BIN)/python benches/art1.py
	$(BIN)/python benches/sampler.py $(if $(BRIDGING),--original '$(BRIDGING)')

wheel: $(VENV)/.created
	$(BIN)/maturin build --release --out dist

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1' 'maturin>=1.9.4,<2'
	touch $@

$(VENV)/.dev: $(VENV)/.created pyproject.toml
	$(BIN)/python -m pip install --quiet --group dev
	touch $@

$(VENV)/.built: $(VENV)/.created pyproject.toml $(RUST)
	VIRTUAL_ENV='$(abspath $(VENV))' $(BIN)/maturin develop --release
	touch $@
