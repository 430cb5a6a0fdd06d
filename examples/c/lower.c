/* Asks what targets would do, lowers a function to PTX instructions, and
 * handles both kinds of error. docs/embedding-c.md says how to link it. */
#include "mlir-atomics.h"
#include "mlir-c/Diagnostics.h"
#include "mlir-c/RegisterEverything.h"

#include <stdbool.h>
#include <stdio.h>

static const char SOURCE[] =
    "module {\n"
    "  func.func @add(%p: !llvm.ptr<1>, %v: i64) -> i64 {\n"
    "    %old, %new = atomic.modify relaxed device %p : !llvm.ptr<1> -> i64 {\n"
    "    ^bb0(%x: i64):\n"
    "      %sum = arith.addi %x, %v : i64\n"
    "      atomic.yield %sum : i64\n"
    "    }\n"
    "    return %old : i64\n"
    "  }\n"
    "}\n";

static void print(MlirStringRef text, void *stream) {
  fwrite(text.data, 1, text.length, (FILE *)stream);
}

static MlirLogicalResult printDiagnostic(MlirDiagnostic diagnostic,
                                         void *stream) {
  mlirLocationPrint(mlirDiagnosticGetLocation(diagnostic), print, stream);
  fputs(": ", (FILE *)stream);
  mlirDiagnosticPrint(diagnostic, print, stream);
  fputs("\n", (FILE *)stream);
  return mlirLogicalResultSuccess();
}

static bool addsFloatsNatively(const char *target) {
  MlirAtomicsOutcome outcome =
      mlirAtomicsPlan(target, "fadd", "f32", "scope=device", print, stdout);
  puts("");
  return outcome == MlirAtomicsOutcomeNative;
}

/* Prints SOURCE after the pipeline, or what went wrong. */
static bool lower(MlirContext context, const char *pipeline,
                  const char *options) {
  MlirOperation module =
      mlirOperationCreateParse(context, mlirStringRefCreateFromCString(SOURCE),
                               mlirStringRefCreateFromCString("add.mlir"));
  if (mlirOperationIsNull(module))
    return false;
  MlirPassManager manager = mlirPassManagerCreate(context);
  bool lowered =
      mlirLogicalResultIsSuccess(
          mlirAtomicsAddPipeline(mlirPassManagerGetAsOpPassManager(manager),
                                 pipeline, options, print, stdout)) &&
      mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, module));
  if (lowered)
    mlirOperationPrint(module, print, stdout);
  puts("");
  mlirPassManagerDestroy(manager);
  mlirOperationDestroy(module);
  return lowered;
}

int main(void) {
  printf("mlir-atomics %s\n", mlirAtomicsVersion());
  bool asExpected = addsFloatsNatively("sm_80");
  asExpected &= !addsFloatsNatively("gfx1100");

  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mlirRegisterAllDialects(registry);
  mlirRegisterAllPasses();
  if (mlirLogicalResultIsFailure(mlirAtomicsRegisterDialects(registry)))
    return 1;
  MlirContext context = mlirContextCreateWithRegistry(registry, true);
  mlirDialectRegistryDestroy(registry);
  mlirContextAttachDiagnosticHandler(context, printDiagnostic, stdout, NULL);

  asExpected &= lower(context, "convert-atomic-to-nvptx,cse", "target=sm_80");
  /* A wrong option comes back through the callback. */
  asExpected &= !lower(context, "convert-atomic-to-nvptx", "assume=luck");
  /* Metal has no 64-bit add, which is a diagnostic at the op. */
  asExpected &= !lower(context, "convert-atomic-to-air", "");

  mlirContextDestroy(context);
  return asExpected ? 0 : 1;
}
