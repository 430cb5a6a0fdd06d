// Looks at a module part by part. src/module/parts.rs declares the entry points.
#include "Parts.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Support/Error.h"
#include "llvm-c/Core.h"

using namespace llvm;
using namespace atomics;

namespace {
/// The type whose place in memory the user relies on, if there is one.
Type *typeInMemory(User &user) {
  if (auto *variable = dyn_cast<GlobalVariable>(&user))
    return variable->getValueType();
  if (auto *offset = dyn_cast<GEPOperator>(&user))
    return offset->getSourceElementType();
  if (auto *slot = dyn_cast<AllocaInst>(&user))
    return slot->getAllocatedType();
  return isa<LoadInst, StoreInst>(user) ? getLoadStoreType(&user) : nullptr;
}

bool isRemovable(Instruction &instruction) {
  return !instruction.isTerminator() && !instruction.isEHPad() && !isa<PHINode>(instruction) &&
         (instruction.use_empty() || instruction.getType()->isSized());
}

/// Counts the nodes of types and constants as trees, in time linear in the distinct ones.
class TreeSizes {
public:
  /// The nodes that the module really holds, of those seen so far.
  uint64_t distinct = 0;

  uint64_t of(Type *type) {
    return measure(type, type->subtypes(), [&](Type *part) { return of(part); });
  }

  uint64_t of(Value *value) {
    auto *constant = dyn_cast_or_null<Constant>(value);
    if (!constant || isa<GlobalObject>(constant))
      return 1;
    return measure(constant, constant->operand_values(), [&](Value *part) { return of(part); });
  }

private:
  template <typename Parts, typename Size> uint64_t measure(void *node, Parts parts, Size sizeOf) {
    if (auto [known, isNew] = sizes.try_emplace(node, 1); !isNew)
      return known->second;
    uint64_t size = 1;
    for (auto *part : parts) {
      size = SaturatingAdd(size, sizeOf(part));
      ++distinct;
    }
    return sizes[node] = size;
  }

  DenseMap<void *, uint64_t> sizes;
};

/// The types that the attributes of a function or a call name, as `byval` does.
SmallVector<Type *> attributeTypes(User &user) {
  AttributeList list;
  if (auto *function = dyn_cast<Function>(&user))
    list = function->getAttributes();
  else if (auto *call = dyn_cast<CallBase>(&user))
    list = call->getAttributes();
  SmallVector<Type *> types;
  for (AttributeSet set : list)
    for (Attribute attribute : set)
      if (attribute.isTypeAttribute() && attribute.getValueAsType())
        types.push_back(attribute.getValueAsType());
  return types;
}
} // namespace

std::vector<User *> atomics::partsOf(Module &module) {
  std::vector<User *> parts;
  for (GlobalVariable &variable : module.globals())
    parts.push_back(&variable);
  for (Function &function : module) {
    parts.push_back(&function);
    for (Instruction &instruction : instructions(function))
      parts.push_back(&instruction);
  }
  return parts;
}

void atomics::keepFirstParts(Module &module, size_t count) {
  // An alias needs a definition.
  for (GlobalAlias &alias : make_early_inc_range(module.aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
  std::vector<User *> parts = partsOf(module);
  SmallVector<WeakVH> operands;
  for (User *part : reverse(drop_begin(parts, count))) {
    if (auto *instruction = dyn_cast<Instruction>(part)) {
      if (!isRemovable(*instruction))
        continue;
      for (Value *operand : instruction->operand_values())
        operands.push_back(operand);
      if (!instruction->use_empty())
        instruction->replaceAllUsesWith(Constant::getNullValue(instruction->getType()));
      instruction->eraseFromParent();
      continue;
    }
    auto *symbol = cast<GlobalObject>(part);
    if (auto *function = dyn_cast<Function>(symbol))
      function->deleteBody();
    else
      cast<GlobalVariable>(symbol)->setInitializer(nullptr);
    symbol->setLinkage(GlobalValue::ExternalLinkage);
    symbol->setComdat(nullptr);
    if (symbol->use_empty() && !symbol->isUsedByMetadata())
      symbol->eraseFromParent();
  }
  // Without a user, the optimiser would drop what is kept.
  Constant *nowhere = ConstantPointerNull::get(PointerType::getUnqual(module.getContext()));
  for (Value *operand : operands)
    if (auto *kept = dyn_cast_or_null<Instruction>(operand))
      if (kept->use_empty() && isRemovable(*kept) && kept->getType()->isSized())
        new StoreInst(kept, nowhere, /*isVolatile=*/true, std::next(kept->getIterator()));
}

Type *LayoutComparison::differing(Type *type, bool isInMemory) {
  if (!type || !seenTypes.insert({type, isInMemory}).second)
    return nullptr;
  for (Type *part : type->subtypes())
    if (Type *found = differing(part, isInMemory))
      return found;
  if (type->isPointerTy() && (own.getTypeSizeInBits(type) != target.getTypeSizeInBits(type)))
    return type;
  if (!isInMemory || !type->isSized())
    return nullptr;
  auto *record = dyn_cast<StructType>(type);
  bool agrees = own.isBigEndian() == target.isBigEndian() &&
                own.getTypeAllocSize(type) == target.getTypeAllocSize(type) &&
                (!record || own.getStructLayout(record)->getMemberOffsets() ==
                                target.getStructLayout(record)->getMemberOffsets());
  return agrees ? nullptr : type;
}

Type *LayoutComparison::differing(User &user) {
  SmallVector<Type *> inMemory = attributeTypes(user);
  inMemory.push_back(typeInMemory(user));
  for (Type *type : inMemory)
    if (Type *found = differing(type, true))
      return found;
  for (Value *operand : user.operand_values()) {
    if (!operand)
      continue;
    if (Type *found = differing(operand->getType(), false))
      return found;
    if (isa<ConstantExpr, ConstantAggregate>(operand) && seenConstants.insert(operand).second)
      if (Type *found = differing(*cast<User>(operand)))
        return found;
  }
  return differing(user.getType(), false);
}

std::string LayoutComparison::conflictIn(User &part) {
  Type *type = differing(part);
  if (!type)
    return "";
  std::string message;
  raw_string_ostream stream(message);
  stream << "the module's data layout and the target's lay out `";
  type->print(stream, /*IsForDebug=*/false, /*NoDetails=*/true);
  stream << "` differently; compile the source with the target's, which is \""
         << target.getStringRepresentation() << '"';
  return message;
}

User *atomics::firstOversizedPart(Module &module, bool countsEveryUse) {
  constexpr uint64_t freeInOne = 1 << 18, freeInAll = 1 << 22, growth = 256;
  TreeSizes sizes;
  uint64_t total = 0;
  std::vector<User *> parts = partsOf(module);
  for (GlobalAlias &alias : module.aliases())
    parts.push_back(&alias);
  for (User *part : parts) {
    SmallVector<Type *> types = attributeTypes(*part);
    types.append({part->getType(), typeInMemory(*part)});
    if (auto *symbol = dyn_cast<GlobalValue>(part))
      types.push_back(symbol->getValueType());
    uint64_t size = 0;
    for (Value *operand : part->operand_values()) {
      size = SaturatingAdd(size, sizes.of(operand));
      types.push_back(operand ? operand->getType() : nullptr);
      if (auto *expression = dyn_cast_or_null<ConstantExpr>(operand))
        types.push_back(typeInMemory(*expression));
    }
    for (Type *type : types)
      size = SaturatingAdd(size, type ? sizes.of(type) : 0);
    sizes.distinct += types.size();
    total = SaturatingAdd(total, size);
    uint64_t allowed = growth * sizes.distinct;
    if (size > freeInOne + allowed || (countsEveryUse && total > freeInAll + allowed))
      return part;
  }
  return nullptr;
}

extern "C" {
/// Gives each part's symbol, and the number in its place metadata or else -1.
void atomicsVisitParts(LLVMModuleRef module, void (*visit)(LLVMValueRef, int64_t, void *),
                       void *data) {
  for (User *part : partsOf(*unwrap(module))) {
    auto *instruction = dyn_cast<Instruction>(part);
    MDNode *place = instruction ? instruction->getMetadata(placeKind) : nullptr;
    visit(wrap(instruction ? instruction->getFunction() : part),
          place ? mdconst::extract<ConstantInt>(place->getOperand(0))->getSExtValue() : -1, data);
  }
}

void atomicsKeepFirstParts(LLVMModuleRef module, size_t count) {
  keepFirstParts(*unwrap(module), count);
}

/// Null, or a message about the first part that `own` and `target` lay out differently.
char *atomicsLayoutConflict(LLVMModuleRef module, const char *own, const char *target,
                            size_t *part) {
  Expected<DataLayout> ownLayout = DataLayout::parse(own);
  if (!ownLayout) {
    std::string message = "the data layout is invalid: " + toString(ownLayout.takeError());
    return LLVMCreateMessage(message.c_str());
  }
  DataLayout targetLayout(target);
  if (*ownLayout == targetLayout)
    return nullptr;
  LayoutComparison comparison(*ownLayout, targetLayout);
  for (auto [index, user] : enumerate(partsOf(*unwrap(module))))
    if (std::string message = comparison.conflictIn(*user); !message.empty()) {
      *part = index;
      return LLVMCreateMessage(message.c_str());
    }
  return nullptr;
}
}
