#include "mlir-atomics.h"
#include "mlir-c/RegisterEverything.h"

#include <stdio.h>

static const char SOURCE[] =
    "module {\n"
    "  func.func @add(%p: !llvm.ptr<1>, %v: i64) -> i64 {\n"
    "    %old = mem.rmw add relaxed device %v, %p : !llvm.ptr<1> -> i64\n"
    "    return %old : i64\n"
    "  }\n"
    "}\n";

static void print(MlirStringRef text, void *stream) {
  fwrite(text.data, 1, text.length, stream);
}

/* Usage: lower PIPELINE OPTIONS */
int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mlirRegisterAllDialects(registry);
  mlirRegisterAllPasses();
  mlirAtomicsRegisterDialects(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, true);
  mlirDialectRegistryDestroy(registry);

  MlirOperation module =
      mlirOperationCreateParse(context, mlirStringRefCreateFromCString(SOURCE),
                               mlirStringRefCreateFromCString("add.mlir"));
  MlirPassManager manager = mlirPassManagerCreate(context);
  MlirLogicalResult result =
      mlirAtomicsAddPipeline(mlirPassManagerGetAsOpPassManager(manager),
                             argv[1], argv[2], print, stderr);
  if (mlirLogicalResultIsFailure(result))
    fputs("\n", stderr);
  else
    result = mlirPassManagerRunOnOp(manager, module);
  if (mlirLogicalResultIsSuccess(result))
    mlirOperationPrint(module, print, stdout);

  mlirPassManagerDestroy(manager);
  mlirOperationDestroy(module);
  mlirContextDestroy(context);
  return mlirLogicalResultIsFailure(result);
}
