// Follows the instructions that came from an atomic through LLVM, to the final assembly.
// A tag starts as an attribute, becomes metadata, and then the line and column of a line table.
#include "Parts.h"
#include "mlir/CAPI/IR.h"
#include "mlir/Target/LLVMIR/LLVMTranslationInterface.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace {
constexpr StringRef tagKind = "atomics.tag";
constexpr unsigned untaggedLine = 1;

struct TagTranslation : mlir::LLVMTranslationDialectInterface {
  using LLVMTranslationDialectInterface::LLVMTranslationDialectInterface;

  mlir::LogicalResult amendOperation(mlir::Operation *, ArrayRef<Instruction *> instructions,
                                     mlir::NamedAttribute attribute,
                                     mlir::LLVM::ModuleTranslation &) const final {
    auto tag = dyn_cast<mlir::IntegerAttr>(attribute.getValue());
    bool isPlace = attribute.getName() == "atomic_internal.place";
    for (Instruction *instruction : instructions)
      if (tag && (isPlace || instruction->mayReadOrWriteMemory())) {
        LLVMContext &context = instruction->getContext();
        auto *value = ConstantAsMetadata::get(ConstantInt::get(context, tag.getValue()));
        instruction->setMetadata(isPlace ? StringRef(atomics::placeKind) : tagKind,
                                 MDNode::get(context, value));
      }
    return mlir::success();
  }
};

/// The code generator may delete such a load, though never the fences around it.
bool isUnusedLoadIntrinsic(const Instruction &instruction) {
  auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  return intrinsic && intrinsic->use_empty() &&
         Intrinsic::getBaseName(intrinsic->getIntrinsicID()).ends_with(".load");
}
} // namespace

extern "C" {
void atomicsTranslateTags(MlirContext context) {
  mlir::Dialect *dialect = unwrap(context)->getOrLoadDialect("atomic_internal");
  if (dialect && !dialect->getRegisteredInterface<mlir::LLVMTranslationDialectInterface>())
    dialect->addInterface(std::make_unique<TagTranslation>(dialect));
}

void atomicsRemoveTags(LLVMModuleRef module) {
  for (Function &function : *unwrap(module))
    for (Instruction &instruction : instructions(function))
      instruction.setMetadata(tagKind, nullptr);
}

/// Replaces all debug info by a line table in which a tag is `line << 16 | column`.
void atomicsTagsToLines(LLVMModuleRef handle) {
  Module &module = *unwrap(handle);
  StripDebugInfo(module);
  if (!module.getModuleFlag("Debug Info Version"))
    module.addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
  // With only directives, LLVM crashes as it writes the tables of version 5.
  if (module.getDwarfVersion() > 4)
    module.setModuleFlag(Module::Max, "Dwarf Version", 4);
  DIBuilder builder(module);
  DIFile *file = builder.createFile("audit", "");
  builder.createCompileUnit(dwarf::DW_LANG_C, file, "", true, "", 0, "",
                            DICompileUnit::DebugDirectivesOnly);
  DISubroutineType *type = builder.createSubroutineType(builder.getOrCreateTypeArray({}));
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    DISubprogram *scope = builder.createFunction(file, "f", "", file, untaggedLine, type, untaggedLine,
                                                 DINode::FlagZero, DISubprogram::SPFlagDefinition);
    function.setSubprogram(scope);
    for (Instruction &instruction : instructions(function)) {
      MDNode *node = instruction.getMetadata(tagKind);
      uint64_t tag = node ? mdconst::extract<ConstantInt>(node->getOperand(0))->getZExtValue()
                          : untaggedLine << 16;
      instruction.setDebugLoc(DILocation::get(module.getContext(), tag >> 16, tag & 0xffff, scope));
    }
  }
  builder.finalize();
  atomicsRemoveTags(handle);
}

/// Visits the tags that optimisation left. A fence may emit nothing, so it gains a comment.
void atomicsVisitTags(LLVMModuleRef module, void (*visit)(unsigned, unsigned, void *), void *data) {
  for (Function &function : *unwrap(module))
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      const DebugLoc &tag = instruction.getDebugLoc();
      auto *call = dyn_cast<CallInst>(&instruction);
      if (!tag || tag.getLine() <= untaggedLine || !instruction.mayReadOrWriteMemory() ||
          !(instruction.isAtomic() || call) || isUnusedLoadIntrinsic(instruction))
        continue;
      visit(tag.getLine(), tag.getCol(), data);
      // A load straight into a float register is selected at its cast, and has that one's line.
      if (isa<LoadInst>(instruction) && instruction.hasOneUse())
        if (auto *cast = dyn_cast<BitCastInst>(instruction.user_back()))
          cast->setDebugLoc(tag);
      if (isa<FenceInst>(instruction) || (call && call->isInlineAsm() && call->arg_empty())) {
        IRBuilder<> builder(instruction.getNextNode());
        builder.SetCurrentDebugLocation(tag);
        auto *type = FunctionType::get(builder.getVoidTy(), false);
        builder.CreateCall(InlineAsm::get(type, "${:comment} end of fence", "", true));
      }
    }
}
}
