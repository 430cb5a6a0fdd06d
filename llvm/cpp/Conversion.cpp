// Upstream's lowering patterns, run together. Its passes cannot serve: not all take an index
// width, and their greedy drivers merge blocks, which turns an intrinsic's constants into phis.
// src/lower/patterns.rs declares these.
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

struct AtomicsConversion {
  unsigned indexBits;
  MlirStringRef dataLayout, cpu, intrinsicDialect;
  void (*addTargetPatterns)(LLVMTypeConverter *, RewritePatternSet *, MlirStringRef cpu);
  bool (*prefersCommonPattern)(MlirStringRef op);
  /// The number of a memory space, or a negative one if it has none.
  int64_t (*addressSpace)(MlirAttribute, const void *);
  const void *data;
};

static StringRef rootOf(const std::unique_ptr<RewritePattern> &pattern) {
  std::optional<OperationName> root = pattern->getRootKind();
  return root ? root->getStringRef() : "";
}

static llvm::StringSet<> rootsOf(RewritePatternSet &patterns) {
  llvm::StringSet<> roots;
  for (auto &pattern : patterns.getNativePatterns())
    roots.insert(rootOf(pattern));
  return roots;
}

/// src/lower/patterns.rs has its twin.
enum class PatternGroup : int { General, Masks, Permutations, Transfers, Scales };

static void addGeneralPatterns(RewritePatternSet &patterns) {
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  memref::populateExpandStridedMetadataPatterns(patterns);
  populateGpuGlobalIdPatterns(patterns);
  populateGpuSubgroupIdPatterns(patterns);
  using namespace vector;
  populateVectorToVectorCanonicalizationPatterns(patterns);
  populateVectorBitCastLoweringPatterns(patterns);
  populateVectorBroadcastLoweringPatterns(patterns);
  populateVectorContractLoweringPatterns(patterns, VectorContractLowering::Dot, /*benefit=*/2);
  // Only this way takes a contraction that is no sum.
  populateVectorContractLoweringPatterns(patterns, VectorContractLowering::OuterProduct);
  populateVectorFromElementsUnrollPatterns(patterns);
  populateVectorGatherLoweringPatterns(patterns);
  populateVectorInsertExtractStridedSliceTransforms(patterns);
  populateVectorInterleaveLoweringPatterns(patterns);
  populateVectorMaskMaterializationPatterns(patterns, /*force32BitVectorIndices=*/false);
  populateVectorMaskOpLoweringPatterns(patterns);
  populateVectorMultiReductionLoweringPatterns(patterns,
                                               VectorMultiReductionLowering::InnerReduction);
  populateVectorRankReducingFMAPattern(patterns);
  populateVectorScanLoweringPatterns(patterns);
  populateVectorShapeCastLoweringPatterns(patterns);
  populateVectorStepLoweringPatterns(patterns);
  populateVectorToElementsUnrollPatterns(patterns);
  populateVectorTransferLoweringPatterns(patterns, /*maxTransferRank=*/1);
  populateVectorTransposeLoweringPatterns(patterns, VectorTransposeLowering::EltWise);
}

static void addPatterns(RewritePatternSet &patterns, PatternGroup group) {
  switch (group) {
  case PatternGroup::General:
    return addGeneralPatterns(patterns);
  case PatternGroup::Masks:
    vector::MaskOp::getCanonicalizationPatterns(patterns, patterns.getContext());
    return vector::populateVectorMaskLoweringPatternsForSideEffectingOps(patterns);
  case PatternGroup::Permutations:
    return vector::populateVectorTransferPermutationMapLoweringPatterns(patterns);
  case PatternGroup::Transfers:
    return populateVectorToSCFConversionPatterns(patterns,
                                                 VectorTransferToSCFOptions().enableFullUnroll());
  case PatternGroup::Scales:
    return arith::populateExpandScalingExtTruncPatterns(patterns);
  }
}

extern "C" {
/// Visits the name of each op of a loaded dialect.
void atomicsVisitOpNames(MlirContext context, MlirStringRef dialect, MlirStringCallback visit,
                         void *data) {
  for (RegisteredOperationName name : unwrap(context)->getRegisteredOperations())
    if (name.getDialectNamespace() == unwrap(dialect))
      visit(wrap(name.getStringRef()), data);
}

/// Rewrites these ops, and no others, into simpler ones.
void atomicsSimplifyOps(intptr_t count, const MlirOperation *handles, PatternGroup group) {
  SmallVector<Operation *> ops;
  unwrapList(count, handles, ops);
  RewritePatternSet patterns(ops.front()->getContext());
  addPatterns(patterns, group);
  GreedyRewriteConfig config;
  config.setStrictness(GreedyRewriteStrictness::ExistingAndNewOps);
  (void)applyOpPatternsGreedily(ops, std::move(patterns), config);
}

/// Turns these `scf` ops, none of which holds another, into branches. False if none could be.
bool atomicsLowerToBranches(intptr_t count, const MlirOperation *handles) {
  SmallVector<Operation *> ops;
  unwrapList(count, handles, ops);
  MLIRContext *context = ops.front()->getContext();
  RewritePatternSet patterns(context);
  populateSCFToControlFlowConversionPatterns(patterns);
  FrozenRewritePatternSet frozen(std::move(patterns));
  PatternApplicator applicator(frozen);
  applicator.applyDefaultCostModel();
  PatternRewriter rewriter(context);
  bool changed = false;
  // Splitting a block moves all that follows the op. From the end, each op moves only once.
  for (Operation *op : llvm::reverse(ops))
    changed |= succeeded(applicator.matchAndRewrite(op, rewriter));
  return changed;
}

/// Converts what has a pattern, and leaves the rest.
bool atomicsConvertToLlvm(MlirOperation handle, const AtomicsConversion *how) {
  Operation *code = unwrap(handle);
  MLIRContext *context = code->getContext();
  LowerToLLVMOptions options(context);
  options.overrideIndexBitwidth(how->indexBits);
  options.dataLayout = llvm::DataLayout(unwrap(how->dataLayout));
  LLVMTypeConverter converter(context, options);

  RewritePatternSet own(context);
  if (how->addTargetPatterns)
    how->addTargetPatterns(&converter, &own, how->cpu);
  converter.addTypeAttributeConversion(
      [&](BaseMemRefType, Attribute space) -> TypeConverter::AttributeConversionResult {
        int64_t number = how->addressSpace(wrap(space), how->data);
        if (number < 0)
          return TypeConverter::AttributeConversionResult::na();
        return IntegerAttr::get(IntegerType::get(context, 64), number);
      });

  // Without the cache, each call searches the whole module for its callee.
  SymbolTableCollection symbols;
  RewritePatternSet patterns(context);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateAssertToLLVMConversionPattern(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  index::populateIndexToLLVMConversionPatterns(converter, patterns);
  populateComplexToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns, &symbols);
  populateMathToLLVMConversionPatterns(converter, patterns, /*approximateLog1p=*/true,
                                       /*benefit=*/0);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);

  // An op that both sets can convert goes to one of them. Math keeps its common pattern, at a lower
  // benefit, for the types that the target's leaves to it.
  llvm::StringSet<> common = rootsOf(patterns);
  llvm::erase_if(own.getNativePatterns(), [&](auto &pattern) {
    return common.contains(rootOf(pattern)) && how->prefersCommonPattern(wrap(rootOf(pattern)));
  });
  llvm::StringSet<> taken = rootsOf(own);
  taken.erase("");
  llvm::erase_if(patterns.getNativePatterns(), [&](auto &pattern) {
    return taken.contains(rootOf(pattern)) && !rootOf(pattern).starts_with("math.");
  });
  for (auto &pattern : own.getNativePatterns())
    patterns.add(std::move(pattern));

  ConversionTarget target(*context);
  target.addLegalDialect("llvm", unwrap(how->intrinsicDialect));
  target.addLegalOp<UnrealizedConversionCastOp>();
  if (failed(applyPartialConversion(code, target, std::move(patterns))))
    return false;
  SmallVector<UnrealizedConversionCastOp> casts;
  code->walk([&](UnrealizedConversionCastOp cast) { casts.push_back(cast); });
  reconcileUnrealizedCasts(casts);
  return true;
}
}
