// What lets an error about a whole LLVM module be traced to one part of it.
#pragma once
#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/Module.h"

namespace atomics {
/// The metadata by which an instruction names the op that it was translated from.
constexpr llvm::StringLiteral placeKind = "atomics.place";

/// The variables, and then each function followed by its instructions.
std::vector<llvm::User *> partsOf(llvm::Module &module);

/// Makes declarations of the symbols from `count` on, and drops the instructions that it can.
void keepFirstParts(llvm::Module &module, size_t count);

/// Finds the types that a module's own data layout and its target's lay out differently.
class LayoutComparison {
public:
  LayoutComparison(const llvm::DataLayout &own, const llvm::DataLayout &target)
      : own(own), target(target) {}

  /// An error message if the part depends on such a type. Otherwise it is empty.
  std::string conflictIn(llvm::User &part);

private:
  llvm::Type *differing(llvm::Type *type, bool isInMemory);
  llvm::Type *differing(llvm::User &user);

  const llvm::DataLayout &own, &target;
  llvm::DenseSet<std::pair<llvm::Type *, unsigned>> seenTypes;
  llvm::DenseSet<llvm::Value *> seenConstants;
};

/// The first part whose types or constants share their pieces so often that, written out, they
/// would be out of all proportion to the module. With `countsEveryUse`, their sum counts too.
llvm::User *firstOversizedPart(llvm::Module &module, bool countsEveryUse);
} // namespace atomics
