// Lowers single affine ops, which upstream's pass cannot. src/affine.rs declares this.
#include "mlir/CAPI/IR.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;
using namespace mlir::affine;

extern "C" void atomicsLowerAffine(MlirOperation op) {
  MLIRContext *context = unwrap(op)->getContext();
  ConversionTarget target(*context);
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  target.addIllegalOp<AffineApplyOp, AffineForOp, AffineIfOp, AffineLoadOp, AffineMaxOp,
                      AffineMinOp, AffineParallelOp, AffineStoreOp, AffineYieldOp>();
  RewritePatternSet patterns(context);
  populateAffineToStdConversionPatterns(patterns);
  // A failure is reported at its op, and leaves the IR as it was.
  (void)applyPartialConversion(unwrap(op), target, std::move(patterns));
}
