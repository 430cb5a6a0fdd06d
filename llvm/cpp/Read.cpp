// Reads LLVM IR, and imports it into MLIR with the place of each instruction.
#include "Input.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMIRToLLVMTranslation.h"
#include "mlir/Target/LLVMIR/Import.h"
#include "llvm/AsmParser/LLParser.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/AutoUpgrade.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace atomics;
using mlir::FileLineColLoc;

namespace {
constexpr StringLiteral indexFile = "<index>";

std::unique_ptr<Module> parseText(std::unique_ptr<MemoryBuffer> buffer, LLVMContext &context,
                                  FileLineColLoc file, AsmParserContext &positions) {
  auto module = std::make_unique<Module>(buffer->getBufferIdentifier(), context);
  StringRef text = buffer->getBuffer();
  SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(buffer), SMLoc());
  SMDiagnostic error;
  LLParser parser(text, sources, error, module.get(), nullptr, context, nullptr, &positions);
  // Upgrading debug info would abort on an invalid module.
  if (!parser.Run(/*UpgradeDebugInfo=*/false))
    return module;
  mlir::emitError(FileLineColLoc::get(file.getFilename(), std::max(error.getLineNo(), 1),
                                      std::max(error.getColumnNo(), 0) + 1),
                  error.getMessage());
  // The parser still refers to it. The context frees it.
  module.release();
  return nullptr;
}

mlir::LocationAttr placeOf(Instruction &instruction, FileLineColLoc file,
                           const AsmParserContext &positions) {
  mlir::MLIRContext *context = file.getContext();
  if (auto range = positions.getInstructionLocation(&instruction))
    return FileLineColLoc::get(file.getFilename(), range->Start.Line + 1, range->Start.Col + 1);
  if (DILocation *debug = instruction.getDebugLoc(); debug && debug->getLine())
    return FileLineColLoc::get(context, debug->getFilename(), debug->getLine(), debug->getColumn());
  return mlir::NameLoc::get(mlir::StringAttr::get(
      context, file.getFilename().getValue() + ", in @" + instruction.getFunction()->getName()));
}

/// The importer keeps nothing of an instruction's identity but its debug location. So each gets
/// one whose line is its index in the result.
std::vector<const Instruction *> numberInstructions(Input &input, Module &copy,
                                                    ValueToValueMapTy &copies) {
  std::vector<const Instruction *> originals{nullptr};
  StripDebugInfo(copy);
  DIBuilder builder(copy);
  DIFile *file = builder.createFile(indexFile, "");
  builder.createCompileUnit(dwarf::DW_LANG_C, file, "", false, "", 0);
  DISubroutineType *type = builder.createSubroutineType(builder.getOrCreateTypeArray({}));
  for (Function &function : input.module) {
    auto *twin = dyn_cast_or_null<Function>(copies.lookup(&function));
    if (!twin || twin->isDeclaration())
      continue;
    unsigned first = originals.size();
    DISubprogram *scope = builder.createFunction(file, twin->getName(), "", file, first, type, first,
                                                 DINode::FlagZero, DISubprogram::SPFlagDefinition);
    twin->setSubprogram(scope);
    for (Instruction &original : instructions(function))
      if (auto *copied = dyn_cast_or_null<Instruction>(copies.lookup(&original))) {
        copied->setDebugLoc(DILocation::get(copy.getContext(), originals.size(), 1, scope));
        originals.push_back(&original);
      }
  }
  builder.finalize();
  return originals;
}
} // namespace

MlirModule atomics::import(Input &input, std::unique_ptr<Module> copy, ValueToValueMapTy &copies) {
  std::vector<const Instruction *> originals = numberInstructions(input, *copy, copies);
  mlir::MLIRContext *context = input.file.getContext();
  mlir::registerLLVMDialectImport(*context);
  for (StringRef dialect : {"llvm", "dlti"})
    context->getOrLoadDialect(dialect);

  auto originalAt = [&](mlir::Location location) -> const Instruction * {
    auto index = location->findInstanceOf<FileLineColLoc>();
    bool isIndex = index && index.getFilename() == indexFile && index.getLine() < originals.size();
    return isIndex ? originals[index.getLine()] : nullptr;
  };
  auto place = [&](mlir::Location location) -> mlir::Location {
    mlir::LocationAttr found = input.places.lookup(originalAt(location));
    return found ? mlir::Location(found) : input.file;
  };

  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<std::pair<mlir::Location, std::string>> errors;
  {
    mlir::ScopedDiagnosticHandler collect(context, [&](mlir::Diagnostic &diagnostic) {
      if (diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error)
        errors.emplace_back(place(diagnostic.getLocation()), diagnostic.str());
    });
    module = mlir::translateLLVMIRToModule(std::move(copy), context, /*emitExpensiveWarnings=*/false,
                                           /*dropDICompositeTypeElements=*/true,
                                           /*loadAllDialects=*/false);
  }
  for (auto &[location, message] : errors)
    mlir::emitError(location, "MLIR cannot import this: " + message);
  if (!module)
    return {};

  module->walk([&](mlir::Operation *op) {
    if (const Instruction *original = originalAt(op->getLoc()))
      for (auto &[metadata, attribute] : input.keptMetadata)
        if (op->getName().getStringRef() == "llvm.atomicrmw" && original->getMetadata(metadata))
          op->setAttr(attribute, mlir::UnitAttr::get(context));
    op->setLoc(place(op->getLoc()));
    for (mlir::Region &region : op->getRegions())
      for (mlir::Block &block : region)
        for (mlir::BlockArgument argument : block.getArguments())
          argument.setLoc(op->getLoc());
  });
  return failed(mlir::verify(*module)) ? MlirModule{} : ::wrap(module.release());
}

extern "C" {
/// Null after a diagnostic. `context` owns the module.
Input *atomicsInputParse(MlirContext diagnostics, LLVMContextRef context, MlirStringRef name,
                         MlirStringRef bytes, LLVMModuleRef *parsed) {
  auto file = FileLineColLoc::get(::unwrap(diagnostics), ::unwrap(name), 1, 1);
  auto buffer = MemoryBuffer::getMemBufferCopy(::unwrap(bytes), ::unwrap(name));
  AsmParserContext positions;
  std::unique_ptr<Module> module;
  if (!isBitcode(buffer->getBuffer().bytes_begin(), buffer->getBuffer().bytes_end()) ||
      bytes.length < 4)
    module = parseText(std::move(buffer), *llvm::unwrap(context), file, positions);
  else if (Error error = parseBitcodeFile(*buffer, *llvm::unwrap(context)).moveInto(module))
    mlir::emitError(file, "the bitcode is invalid: " + toString(std::move(error)));
  if (!module)
    return nullptr;

  std::string problems;
  raw_string_ostream stream(problems);
  bool hasBrokenDebugInfo;
  if (verifyModule(*module, &stream, &hasBrokenDebugInfo)) {
    mlir::emitError(file, "the LLVM IR is invalid: " + StringRef(problems).trim());
    return nullptr;
  }
  auto *input = new Input{*module, file};
  UpgradeDebugInfo(*module);
  for (Function &function : *module)
    for (Instruction &instruction : instructions(function))
      input->places[&instruction] = placeOf(instruction, file, positions);
  *parsed = llvm::wrap(module.release());
  return input;
}

void atomicsInputDestroy(Input *input) { delete input; }

void atomicsInputKeepMetadata(Input *input, const char *metadata, const char *attribute) {
  input->keptMetadata.emplace_back(metadata, attribute);
}

MlirLocation atomicsInputPlace(Input *input, LLVMValueRef instruction) {
  mlir::LocationAttr place = input->places.lookup(llvm::unwrap(instruction));
  return ::wrap(place ? mlir::Location(place) : input->file);
}

MlirModule atomicsInputImport(Input *input) {
  ValueToValueMapTy copies;
  std::unique_ptr<Module> copy = CloneModule(input->module, copies);
  unsigned count = 0;
  for (GlobalValue &symbol : copy->global_values())
    nameIfUnnamed(symbol, count);
  return import(*input, std::move(copy), copies);
}
}
