# Every goal that needs LLVM first installs what it lacks: see scripts/setup.sh.

# Looked up when a recipe runs, which is after the set-up.
LLVM_PREFIX = $$(scripts/llvm-prefix.sh)
WITH_TOOLS = PATH="$$PATH:$${CARGO_HOME:-$$HOME/.cargo}/bin" \
	MLIR_SYS_220_PREFIX="$(LLVM_PREFIX)" TABLEGEN_220_PREFIX="$(LLVM_PREFIX)"
CARGO = $(WITH_TOOLS) cargo
PYTEST = $(WITH_TOOLS) "$$(scripts/python-env.sh)/bin/python" -m pytest
PYTEST_OLDEST_TRITON = "$$(scripts/python-env.sh python/tests/requirements-oldest.txt)/bin/python" \
	-m pytest python/tests/test_triton.py python/tests/test_triton_processes.py
DIALECT_OPT = $${CARGO_TARGET_DIR:-target}/debug/dialect-opt

.PHONY: bench-compile install run test lint review docs bench bench-gpu gpu-kernels ptx build setup

# Lowers an example to AIR.
run: build
	$(DIALECT_OPT) --convert-atomic-to-air examples/histogram.mlir

test: setup
	@$(CARGO) test --workspace
	@$(PYTEST)
	@$(PYTEST_OLDEST_TRITON)

# Only the tests of the Python package.
.PHONY: test-python wheel test-wheel
test-python: build
	@$(PYTEST)
	@$(PYTEST_OLDEST_TRITON)

# Writes the Python package to dist/. It is a release build, so the first takes minutes.
wheel: setup
	@$(WITH_TOOLS) scripts/wheel.sh

# Installs that wheel, and then the last commit through its git URL, and tests each.
test-wheel: wheel
	@INSTALL_FROM="$$(realpath dist/mlir_atomics-*.whl)" $(PYTEST) python/tests/test_install.py
	@INSTALL_FROM="git+file://$(CURDIR)" $(PYTEST) python/tests/test_install.py

# The second step needs an NVIDIA GPU, and Python with CuPy.
.PHONY: test-gpu
test-gpu: build
	python3 tests/gpu/compile.py $(DIALECT_OPT) build/gpu-tests --clang "$(LLVM_PREFIX)/bin/clang"
	python3 tests/gpu/run.py build/gpu-tests

# Runs kernels through the Triton hook. Needs an sm_90 GPU, and Python with PyTorch and pytest.
.PHONY: test-triton-gpu bench-triton
test-triton-gpu: build
	python3 -m pytest python/tests/test_triton_gpu.py

# Times the hook on a release build. Needs an sm_90 GPU, and Python with PyTorch.
bench-triton: export PYTHONPATH = python
bench-triton: export MLIR_ATOMICS_DIALECT_OPT = $(or $(CARGO_TARGET_DIR),target)/release/dialect-opt
bench-triton: setup
	@$(CARGO) build --release --workspace --bin dialect-opt
	python3 benches/triton_compile_time.py
	python3 benches/gpu/measure_torch_compile.py

# The Metal tests for a Mac, which metal-bundle writes on Linux. See docs/metal-testing.md.
METAL_BUNDLE ?= build/metal-tests
.PHONY: metal-bundle test-metal
metal-bundle: setup
	@METAL_BUNDLE="$(METAL_BUNDLE)" $(CARGO) test --workspace --test suite -- --ignored write_for_a_mac

# Needs a Mac with Apple's command line tools, and no LLVM or Rust.
test-metal: build/launch-metal
	python3 tests/metal/run.py "$(METAL_BUNDLE)" build/launch-metal

build/launch-metal: tests/metal/launch.swift
	@[ "$$(uname)" = Darwin ] || { echo "test-metal needs a Mac; here, run make metal-bundle" >&2; exit 1; }
	@mkdir -p build
	swiftc -o $@ tests/metal/launch.swift

# The C API and the mlir-opt plugin, in one library. PROFILE=release optimises it.
.PHONY: plugin
plugin: setup
	@$(WITH_TOOLS) tools/capi/link.sh build/libmlir_atomics.so $(PROFILE)

lint: setup
	@$(WITH_TOOLS) scripts/lint.sh

# Shows each changed snapshot, to accept or reject.
review: setup
	@$(CARGO) insta --version >/dev/null 2>&1 || $(CARGO) install --locked cargo-insta
	-@INSTA_UPDATE=new $(CARGO) test --workspace --test snapshots -- --quiet >/dev/null
	@$(CARGO) insta review --workspace

# The snapshot changes since the git revision BASE as Markdown, weaker atomics first. Needs no LLVM.
.PHONY: snapshot-summary
snapshot-summary:
	@PATH="$$PATH:$${CARGO_HOME:-$$HOME/.cargo}/bin" \
		cargo run --quiet --package mlir-atomics-summary -- -- "$${BASE:-HEAD}"

# Rewrites the generated parts of the docs, and the listings and output that they quote.
docs: setup
	@INSTA_UPDATE=always $(CARGO) test --workspace --test suite -- docs:: manual_is_current

# The x86 benchmark times generated code, so it needs no release build.
bench: setup
	@$(CARGO) bench --workspace --profile dev --bench x86
	@$(CARGO) bench --workspace --bench convert

# Needs an sm_90 GPU, nvcc, and Python with CuPy, PyTorch, Triton, JAX, torch-geometric,
# scikit-image and Matplotlib.
bench-gpu: gpu-kernels
	python3 benches/gpu/measure.py
	python3 benches/gpu/measure_real.py
	python3 benches/gpu/report.py build/gpu/times.json --real build/gpu/real.json
	python3 benches/gpu/chart.py build/gpu/times.json build/gpu/performance.png

# Times a release build of dialect-opt beside mlir-opt and mlir-translate.
bench-compile: setup
	@$(CARGO) build --release --workspace --bin dialect-opt
	python3 benches/compile_speed.py $${CARGO_TARGET_DIR:-target}/release/dialect-opt "$(LLVM_PREFIX)/bin"
	python3 benches/compile_growth.py $${CARGO_TARGET_DIR:-target}/release/dialect-opt

# The only step of bench-gpu that needs LLVM. It needs no GPU.
gpu-kernels: build
	python3 benches/gpu/compile.py --dialect-opt $(DIALECT_OPT) --llvm-bin "$(LLVM_PREFIX)/bin"

# The input of benches/gpu/scatter_add.py.
ptx: build
	@mkdir -p build
	$(DIALECT_OPT) --convert-atomic-to-nvptx --emit=asm -o build/scatter-add.ptx snapshots/scatter-add.mlir

# Puts dialect-opt and dialect-check in Cargo's bin folder.
install: setup
	@$(CARGO) install --locked --path tools

build: setup
	@$(CARGO) build --workspace

setup:
	@scripts/setup.sh
