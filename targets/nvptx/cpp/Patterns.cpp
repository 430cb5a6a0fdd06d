// Upstream's patterns from the gpu dialect to NVVM. src/output.rs declares this.
#include "mlir-c/Support.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"

using namespace mlir;

extern "C" void atomicsAddNvvmPatterns(LLVMTypeConverter *converter, RewritePatternSet *patterns,
                                       MlirStringRef) {
  configureGpuToNVVMTypeConverter(*converter);
  populateGpuToNVVMConversionPatterns(*converter, *patterns);
  populateGpuWMMAToNVVMConversionPatterns(*converter, *patterns);
}
