// Upstream's patterns from the gpu and amdgpu dialects to ROCDL. src/output.rs declares this.
#include "mlir/CAPI/Support.h"
#include "mlir/Conversion/AMDGPUToROCDL/AMDGPUToROCDL.h"
#include "mlir/Conversion/GPUToROCDL/GPUToROCDLPass.h"
#include "mlir/Dialect/AMDGPU/Utils/Chipset.h"

using namespace mlir;

extern "C" void atomicsAddRocdlPatterns(LLVMTypeConverter *converter, RewritePatternSet *patterns,
                                        MlirStringRef chip) {
  amdgpu::Chipset chipset = amdgpu::Chipset::parse(unwrap(chip)).value_or(amdgpu::Chipset());
  populateAMDGPUToROCDLConversionPatterns(*converter, *patterns, chipset);
  populateGpuToROCDLConversionPatterns(*converter, *patterns, gpu::amd::Runtime::HIP, chipset);
}
