#include "mlir-atomics.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMPass.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Transforms/Passes.h"

static void printError(MlirStringRef text, void *) { llvm::errs() << unwrap(text) << "\n"; }

// Usage: compiler FILE
int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlirAtomicsRegisterDialects(wrap(&registry));
  mlir::MLIRContext context(registry);

  mlir::PassManager manager(&context);
  mlir::OpPassManager &passes = manager;
  passes.addPass(mlir::createInlinerPass());
  if (mlirLogicalResultIsFailure(
          mlirAtomicsAddPipeline(wrap(&passes), "convert-atomic-to-aarch64,convert-target-to-llvm",
                                 "target=neoverse-v2 deny=cas-loop", printError, nullptr)))
    return 2;
  passes.addPass(mlir::createSCFToControlFlowPass());
  passes.addPass(mlir::createConvertToLLVMPass());

  auto module = mlir::parseSourceFile<mlir::ModuleOp>(argc > 1 ? argv[1] : "-", &context);
  if (!module || mlir::failed(manager.run(*module)))
    return 1;
  module->print(llvm::outs());
}
