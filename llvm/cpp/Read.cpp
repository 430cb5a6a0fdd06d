// Reads LLVM IR, and imports it into MLIR with the place of each instruction.
#include "Input.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMIRToLLVMTranslation.h"
#include "mlir/Target/LLVMIR/Import.h"
#include "llvm/ADT/StringExtras.h"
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

/// What to add to a syntax error at a word that LLVM's lexer does not have.
std::string adviceOnNewWord(const SMDiagnostic &error, LLVMContext &context) {
  StringRef rest = error.getLineContents().substr(std::max(error.getColumnNo(), 0));
  std::string word = rest.take_while([](char c) { return isAlnum(c) || c == '_'; }).str();
  if (word.empty() || !isLower(word.front()))
    return "";
  SourceMgr sources;
  sources.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(word), SMLoc());
  SMDiagnostic ignored;
  if (LLLexer(word, sources, ignored, context).Lex() != lltok::Error)
    return "";
  return "; unless '" + word + "' is misspelt, this looks newer than LLVM 22";
}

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
                  error.getMessage() + adviceOnNewWord(error, context));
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

/// LLVM's parser records no place for a variable, a declaration or the triple.
void notePlaces(Input &input, StringRef text, FileLineColLoc file,
                const AsmParserContext &positions) {
  for (GlobalValue &symbol : input.module.global_values())
    input.places[&symbol] = mlir::NameLoc::get(mlir::StringAttr::get(
        file.getContext(), file.getFilename().getValue() + ", in @" + symbol.getName()));
  unsigned number = 0;
  for (StringRef line : split(text, '\n')) {
    ++number;
    StringRef code = line.ltrim();
    auto here = [&](size_t column) { return FileLineColLoc::get(file.getFilename(), number, column); };
    if (code.starts_with("target triple"))
      input.triplePlace = here(line.find("triple") + 1);
    if (!code.starts_with("@") && !code.starts_with("declare ") && !code.starts_with("define "))
      continue;
    StringRef rest = code.split('@').second;
    StringRef name = rest.consume_front("\"") ? rest.split('"').first
                                              : rest.substr(0, rest.find_first_of(" \t=("));
    if (GlobalValue *symbol = input.module.getNamedValue(name))
      input.places[symbol] = here(line.find('@') + 1);
  }
  for (Function &function : input.module)
    for (Instruction &instruction : instructions(function))
      input.places[&instruction] = placeOf(instruction, file, positions);
}

/// Searches by halves for the part from which on a copy of the module's beginning `fails`.
User *firstFailingPart(Module &module, function_ref<bool(std::unique_ptr<Module>)> fails) {
  auto passesWithFirst = [&](size_t count) {
    std::unique_ptr<Module> copy = CloneModule(module);
    keepFirstParts(*copy, count);
    return !fails(std::move(copy));
  };
  if (!passesWithFirst(0))
    return nullptr;
  std::vector<User *> parts = partsOf(module);
  auto counts = seq<size_t>(1, parts.size() + 1);
  auto first = partition_point(counts, passesWithFirst);
  return first == counts.end() ? nullptr : parts[*first - 1];
}

/// Empty for a valid module. Broken debug info is dropped later, so it does not count.
std::string problemsOf(const Module &module) {
  std::string problems;
  raw_string_ostream stream(problems);
  bool hasBrokenDebugInfo;
  return verifyModule(module, &stream, &hasBrokenDebugInfo) ? problems : "";
}

/// The verifier only prints what its first complaint is about, and two instructions may print
/// alike. So this spoils the module, by giving each instruction metadata that shows its number.
Value *invalidPart(Module &module) {
  constexpr StringLiteral mark = "atomics.part.";
  std::vector<User *> parts = partsOf(module);
  MDNode *empty = MDNode::get(module.getContext(), {});
  for (auto [index, part] : enumerate(parts))
    if (auto *instruction = dyn_cast<Instruction>(part))
      instruction->setMetadata((mark + Twine(index)).str(), empty);
  std::string problems = problemsOf(module);
  auto [complaint, rest] = StringRef(problems).split('\n');
  // This complaint shows the definition, and then the use that is at fault.
  bool skipsOne = complaint.starts_with("Instruction does not dominate");
  for (StringRef line : split(rest, '\n')) {
    size_t index;
    if (!line.empty() && line.front() >= 'A' && line.front() <= 'Z')
      break;
    if (StringRef number = line.rsplit(mark).second; !number.consumeInteger(10, index)) {
      if (index < parts.size() && !std::exchange(skipsOne, false))
        return parts[index];
    } else if (line.starts_with("ptr ") && line.contains('@')) {
      if (GlobalValue *symbol = module.getNamedValue(line.split('@').second.trim('"')))
        return symbol;
    }
  }
  // Some complaints show only metadata or a type.
  StringRef wanted = complaint;
  return firstFailingPart(module, [&](std::unique_ptr<Module> copy) {
    return StringRef(problemsOf(*copy)).contains(wanted);
  });
}

bool refusesOversized(Input &input, bool countsEveryUse) {
  User *part = firstOversizedPart(input.module, countsEveryUse);
  if (part)
    input.fail("written out, the types or constants here are too large, as their pieces repeat at "
               "every level; use arrays, or flatten them",
               input.placeOf(part));
  return part;
}

mlir::OwningOpRef<mlir::ModuleOp> translate(std::unique_ptr<Module> module,
                                            mlir::MLIRContext *context) {
  return mlir::translateLLVMIRToModule(std::move(module), context, /*emitExpensiveWarnings=*/false,
                                       /*dropDICompositeTypeElements=*/true,
                                       /*loadAllDialects=*/false);
}

/// The importer gives no place for a constant or a variable.
mlir::Location placeOfUnimportable(Input &input) {
  mlir::MLIRContext *context = input.file.getContext();
  mlir::ScopedDiagnosticHandler ignore(context, [](mlir::Diagnostic &) {});
  return input.placeOf(firstFailingPart(input.module, [&](std::unique_ptr<Module> copy) {
    StripDebugInfo(*copy);
    unsigned unnamed = 0;
    for (GlobalValue &symbol : copy->global_values())
      nameIfUnnamed(symbol, unnamed);
    return !translate(std::move(copy), context);
  }));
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
  auto place = [&](mlir::Location location) { return input.placeOf(originalAt(location)); };

  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<std::pair<mlir::Location, std::string>> errors;
  {
    mlir::ScopedDiagnosticHandler collect(context, [&](mlir::Diagnostic &diagnostic) {
      if (diagnostic.getSeverity() == mlir::DiagnosticSeverity::Error)
        errors.emplace_back(place(diagnostic.getLocation()), diagnostic.str());
    });
    module = translate(std::move(copy), context);
  }
  for (auto &[location, message] : errors)
    input.fail("MLIR cannot import this: " + message,
               location == input.file ? placeOfUnimportable(input) : location);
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
  for (mlir::Operation &symbol : *module->getBody())
    if (auto name = symbol.getAttrOfType<mlir::StringAttr>("sym_name")) {
      mlir::Location own = input.placeOf(input.module.getNamedValue(name));
      symbol.walk([&](mlir::Operation *op) {
        if (op == &symbol ? own != input.file : op->getLoc() == input.file)
          op->setLoc(own);
      });
    }
  // LLVM's defaults are no choice of the module's.
  if (input.module.getDataLayoutStr().empty())
    (*module)->removeAttr("dlti.dl_spec");
  return ::wrap(module.release());
}

extern "C" {
/// Null after a diagnostic. `context` owns the module.
Input *atomicsInputParse(MlirContext diagnostics, LLVMContextRef context, MlirStringRef name,
                         MlirStringRef bytes, LLVMModuleRef *parsed) {
  auto file = FileLineColLoc::get(::unwrap(diagnostics), ::unwrap(name), 1, 1);
  auto buffer = MemoryBuffer::getMemBufferCopy(::unwrap(bytes), ::unwrap(name));
  AsmParserContext positions;
  std::unique_ptr<Module> module;
  bool isText = bytes.length < 4 ||
                !isBitcode(buffer->getBuffer().bytes_begin(), buffer->getBuffer().bytes_end());
  if (isText)
    module = parseText(std::move(buffer), *llvm::unwrap(context), file, positions);
  else if (Error error = parseBitcodeFile(*buffer, *llvm::unwrap(context)).moveInto(module))
    mlir::emitError(file, "the bitcode is invalid: " + toString(std::move(error)));
  if (!module)
    return nullptr;

  std::unique_ptr<Input> input(new Input{*module, file});
  notePlaces(*input, isText ? ::unwrap(bytes) : "", file, positions);
  if (refusesOversized(*input, /*countsEveryUse=*/false))
    return nullptr;
  if (std::string problems = problemsOf(*module); !problems.empty()) {
    input->fail("the LLVM IR is invalid: " + StringRef(problems).trim(),
                input->placeOf(invalidPart(*module)));
    return nullptr;
  }
  UpgradeDebugInfo(*module);
  *parsed = llvm::wrap(module.release());
  return input.release();
}

void atomicsInputDestroy(Input *input) { delete input; }

void atomicsInputKeepMetadata(Input *input, const char *metadata, const char *attribute) {
  input->keptMetadata.emplace_back(metadata, attribute);
}

MlirLocation atomicsInputPlace(Input *input, LLVMValueRef instruction) {
  return ::wrap(input->placeOf(llvm::unwrap(instruction)));
}

void atomicsInputVisitPlaces(Input *input, void (*visit)(MlirLocation, void *), void *data) {
  for (User *part : partsOf(input->module))
    visit(::wrap(input->placeOf(part)), data);
}

MlirModule atomicsInputImport(Input *input) {
  if (refusesOversized(*input, /*countsEveryUse=*/true))
    return {};
  ValueToValueMapTy copies;
  std::unique_ptr<Module> copy = CloneModule(input->module, copies);
  unsigned count = 0;
  for (GlobalValue &symbol : copy->global_values())
    nameIfUnnamed(symbol, count);
  return import(*input, std::move(copy), copies);
}
}
