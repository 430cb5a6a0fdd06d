#!/bin/sh
# Builds the Python wheel into dist/. `make wheel` sets up what it needs.
set -eu
cd "$(dirname "$0")/.."
MAX_BYTES=55000000

fail() {
  echo "wheel: $*" >&2
  exit 1
}

[ -e "$(scripts/llvm-prefix.sh)/lib/liblldELF.a" ] ||
  fail "the wheel must contain its linker, but this LLVM has no liblldELF.a (liblld-22-dev)"
venv=$(scripts/python-env.sh python/packaging/requirements.txt)
rm -f dist/mlir_atomics-*.whl
MATURIN_NO_MISSING_BUILD_BACKEND_WARNING=1 "$venv/bin/maturin" build --release --out dist

set -- dist/mlir_atomics-*.whl
bytes=$(wc -c <"$1")
if [ "$bytes" -ge $MAX_BYTES ]; then
  rm "$1"
  fail "it has $bytes bytes, and must stay under $MAX_BYTES"
fi
echo "$1: $bytes bytes"
