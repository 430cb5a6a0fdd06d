#!/bin/sh
# Checks the format and the lints of the Rust and the Python. `make lint` sets up what it needs.
set -eu
cd "$(dirname "$0")/.."

cargo clippy --version >/dev/null 2>&1 && cargo fmt --version >/dev/null 2>&1 ||
  rustup component add clippy rustfmt
cargo fmt --all --check
# A macro declares these modules, so cargo fmt does not find them.
find targets -path 'targets/*/reading*' -name '*.rs' -exec rustfmt --edition 2024 --check {} +
cargo clippy --workspace --all-targets -- -D warnings

venv=target/lint-venv
if [ ! -x $venv/bin/mypy ]; then
  python3 -c 'import ensurepip' 2>/dev/null || scripts/setup.sh python3-venv
  python3 -m venv $venv
  $venv/bin/pip install --quiet ruff==0.14.0 mypy==1.18.2
fi
$venv/bin/ruff format --no-cache --check benches examples python tests/gpu tests/metal
$venv/bin/ruff check --no-cache benches examples python tests/gpu tests/metal
# CuPy and NumPy are only on the machine with the GPU.
$venv/bin/mypy --strict --ignore-missing-imports --cache-dir target/mypy benches
$venv/bin/mypy --strict --ignore-missing-imports --cache-dir target/mypy tests/gpu
$venv/bin/mypy --strict --ignore-missing-imports --cache-dir target/mypy examples/tutorial
$venv/bin/mypy --strict --cache-dir target/mypy tests/metal
# Triton and maturin are only in the tests' environment.
$venv/bin/mypy --strict --ignore-missing-imports --cache-dir target/mypy python/mlir_atomics python/packaging
