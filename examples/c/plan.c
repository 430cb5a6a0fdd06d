#include "mlir-atomics.h"

#include <stdio.h>

static void print(MlirStringRef text, void *stream) {
  fprintf(stream, "%.*s\n", (int)text.length, text.data);
}

int main(void) {
  MlirAtomicsOutcome outcome = mlirAtomicsPlan(
      "gfx1100", "fadd", "f32", "scope=device unused", print, stdout);
  puts(outcome == MlirAtomicsOutcomeLoop ? "=> a loop" : "=> no loop");
  return outcome == MlirAtomicsOutcomeError;
}
