#!/bin/sh
# Prints the prefix of a complete LLVM and MLIR 22, or fails if there is none.

is_complete() {
  for file in bin/mlir-tblgen bin/clang++ bin/ld.lld include/mlir-c/IR.h include/llvm-c/Core.h; do
    [ -e "$1/$file" ] || return 1
  done
  case $("$1/bin/llvm-config" --version 2>/dev/null) in
    22.*) ;;
    *) return 1 ;;
  esac
}

for prefix in "${MLIR_SYS_220_PREFIX:-}" /usr/lib/llvm-22 \
  "$(llvm-config-22 --prefix 2>/dev/null)" "$(llvm-config --prefix 2>/dev/null)"; do
  if [ -n "$prefix" ] && is_complete "$prefix"; then
    echo "$prefix"
    exit 0
  fi
done
exit 1
