// An LLVM module that was given as input. src/input/parsed.rs declares the entry points.
#pragma once
#include "Parts.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

namespace atomics {
/// Every target can spell it.
constexpr llvm::StringLiteral helperPrefix = "__atomics_helper_";

/// The helper that stands for an atomic, and what MLIR would drop of that atomic.
struct Site {
  llvm::WeakTrackingVH handle;
  unsigned opcode;
  llvm::Type *type;
  mlir::LocationAttr place;
  llvm::SmallVector<std::pair<unsigned, llvm::MDNode *>> metadata;
  /// Its pointers to workgroup memory may have 32 bits: it is a sink, or was assembly.
  bool suitsShortPointers = false;

  llvm::Function *helper() const { return llvm::dyn_cast_or_null<llvm::Function>(handle); }
};

/// A symbol that is named and external only while helpers may refer to it.
struct Exposed {
  llvm::WeakTrackingVH symbol;
  llvm::GlobalValue::LinkageTypes linkage;
  bool wasUnnamed;
};

struct Input {
  llvm::Module &module;
  mlir::Location file;
  llvm::DenseMap<const llvm::Value *, mlir::LocationAttr> places{0};
  std::vector<Site> sites;
  std::vector<Exposed> exposed;
  /// Metadata that the importer drops, and the attribute that means the same.
  std::vector<std::pair<std::string, std::string>> keptMetadata;
  bool hasSubwordAtomic = false;
  /// Where the text names the module's triple.
  mlir::LocationAttr triplePlace;

  mlir::Location placeOf(const llvm::Value *value) const {
    mlir::LocationAttr place = places.lookup(value);
    return place ? mlir::Location(place) : file;
  }

  bool fail(const llvm::Twine &message, mlir::LocationAttr place = {}) const {
    mlir::emitError(place ? mlir::Location(place) : file, message);
    return false;
  }
};

inline bool isJuliaModify(const llvm::Function *function) {
  return function && function->getName().starts_with("julia.atomicmodify.");
}

/// MLIR's importer needs a name for every symbol.
inline void nameIfUnnamed(llvm::GlobalValue &symbol, unsigned &count) {
  if (!symbol.hasName())
    symbol.setName("__unnamed_" + llvm::Twine(count++));
}

/// Imports a copy of part of the input. `copies` leads from the input's values to the copy's.
/// The result is not verified, as it may hold atomics that are too wide for the llvm dialect.
MlirModule import(Input &input, std::unique_ptr<llvm::Module> copy,
                  llvm::ValueToValueMapTy &copies);
} // namespace atomics
