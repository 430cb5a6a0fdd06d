#!/bin/sh
# Builds the shared library that is both the C API and the mlir-opt plugin.
# Usage: link.sh OUTPUT [CARGO_PROFILE]
set -eu
mkdir -p "$(dirname "$1")"
output=$(realpath "$1")
profile=${2:-dev}
cd "$(dirname "$0")/../.."
llvm=$(scripts/llvm-prefix.sh)

# With --workspace the dependencies have the features of the ordinary build, which is then reused.
"${CARGO:-cargo}" build --workspace --lib --profile "$profile"
built=${CARGO_TARGET_DIR:-target}/$profile
[ "$profile" != dev ] || built=${built%dev}debug

scratch=$(mktemp -d "$output.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
echo 'extern crate mlir_atomics_capi;' |
  "${RUSTC:-rustc}" - --crate-type staticlib -o "$scratch/all.a" -L "dependency=$built/deps" \
    --extern "mlir_atomics_capi=$built/libmlir_atomics_capi.rlib"

# The archive holds a static MLIR too, but the library must share its host's. With libMLIR and
# libLLVM named first, the archive gives only what they lack: our code, and MLIR's C API.
"$llvm/bin/clang++" -shared -fuse-ld=lld -o "$scratch/library.so" \
  -L"$llvm/lib" -Wl,-rpath,"$llvm/lib" -lMLIR -lLLVM "$scratch/all.a" -ldl -lpthread \
  -Wl,--undefined-glob='mlirAtomics*',-u,mlirGetDialectPluginInfo,-u,mlirGetPassPluginInfo \
  -Wl,--version-script=tools/capi/exports.map,-soname,libmlir_atomics.so \
  -Wl,--gc-sections,--strip-debug,-z,defs
# A host that has the old library loaded keeps it.
mv "$scratch/library.so" "$output"
