// What MLIR's C API lacks for a driver: diagnostics that quote the source, and buffered output.
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

#include <optional>

using namespace mlir;

// src/driver/source.rs has the twin of this.
enum class Reporting : uint8_t { ToContext, Printed, Verified };

/// One buffer of input, and what handles the context's diagnostics while it lives.
struct AtomicsSource {
  MLIRContext *context;
  std::shared_ptr<llvm::SourceMgr> manager = std::make_shared<llvm::SourceMgr>();
  std::optional<SourceMgrDiagnosticHandler> printer;
  std::optional<SourceMgrDiagnosticVerifierHandler> verifier;
  std::optional<ScopedDiagnosticHandler> noteDropper;
};

/// Takes our notes off a diagnostic, and passes it on. Only ours have metadata.
static LogicalResult dropOurNotes(Diagnostic &diagnostic) {
  if (!diagnostic.getMetadata().empty()) {
    Diagnostic bare(diagnostic.getLocation(), diagnostic.getSeverity());
    bare << diagnostic.str();
    diagnostic = std::move(bare);
  }
  return failure();
}

extern "C" {
AtomicsSource *atomicsSourceCreate(MlirContext context, MlirStringRef name, MlirStringRef bytes,
                                   Reporting reporting) {
  auto *source = new AtomicsSource{unwrap(context)};
  source->context->printOpOnDiagnostic(false);
  source->manager->AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(unwrap(bytes), unwrap(name)), llvm::SMLoc());
  if (reporting == Reporting::Verified)
    source->verifier.emplace(*source->manager, source->context);
  else if (reporting == Reporting::Printed)
    source->printer.emplace(*source->manager, source->context);
  // A test that expects a remark need not list its notes, unless it expects some note.
  if (reporting == Reporting::Verified && !unwrap(bytes).contains("expected-note"))
    source->noteDropper.emplace(source->context, dropOurNotes);
  return source;
}

void atomicsSourceDestroy(AtomicsSource *source) { delete source; }

MlirModule atomicsSourceParse(AtomicsSource *source) {
  ModuleOp module =
      parseSourceFile<ModuleOp>(source->manager, ParserConfig(source->context)).release();
  // An implicit module is at line 0, which no editor can show.
  if (auto file = module ? dyn_cast<FileLineColLoc>(module.getLoc()) : nullptr)
    if (file.getLine() == 0)
      module->setLoc(FileLineColLoc::get(file.getFilename(), 1, 1));
  return wrap(module);
}

bool atomicsSourceMetExpectations(AtomicsSource *source) {
  return !source->verifier || succeeded(source->verifier->verify());
}

void atomicsPrintText(MlirModule module, MlirOpPrintingFlags flags, MlirStringCallback take,
                      void *data) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  stream.SetBuffered();
  // The parser and the pass manager have verified it.
  unwrap(module)->print(stream, OpPrintingFlags(*unwrap(flags)).assumeVerified());
  stream.flush();
  take(wrap(llvm::StringRef(text)), data);
}

bool atomicsWriteBytecode(MlirModule module, MlirStringCallback take, void *data) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  if (failed(writeBytecodeToFile(unwrap(module), stream)))
    return false;
  take(wrap(llvm::StringRef(bytes)), data);
  return true;
}
}
