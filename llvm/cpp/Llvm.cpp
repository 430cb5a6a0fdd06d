// What LLVM's C API lacks. src/module/ffi.rs declares these.
#include "mlir/CAPI/IR.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/TargetSelect.h"
#include <csetjmp>
#include <mutex>
#include <utility>

using namespace llvm;

namespace {
thread_local std::string fatalReason;
/// Where this thread's guarded call began, if it is in one.
thread_local std::jmp_buf *guardedCall = nullptr;

void leaveGuardedCall(void *, const char *reason, bool) {
  fatalReason = reason;
  if (guardedCall)
    std::longjmp(*guardedCall, 1);
  errs() << "LLVM ERROR: " << reason << "\n";
}

/// Without a handler LLVM ends the process. It has only one, so ours is there only while needed.
struct FatalErrorHandler {
  static inline std::mutex lock;
  static inline unsigned users = 0;

  FatalErrorHandler() {
    std::lock_guard guard(lock);
    if (users++ == 0)
      install_fatal_error_handler(leaveGuardedCall);
  }
  ~FatalErrorHandler() {
    std::lock_guard guard(lock);
    if (--users == 0)
      remove_fatal_error_handler();
  }
};
} // namespace

extern "C" {
void atomicsInitializeTargets() {
  static std::once_flag once;
  std::call_once(once, [] {
    InitializeAllTargetInfos();
    InitializeAllTargets();
    InitializeAllTargetMCs();
    InitializeAllAsmPrinters();
    InitializeAllAsmParsers();
  });
}

/// Null if `call` returned, and otherwise why it did not.
const char *atomicsRunGuarded(void (*call)(void *), void *data) {
  FatalErrorHandler handler;
  fatalReason = "it crashed";
  std::jmp_buf start, *outer = std::exchange(guardedCall, &start);
  bool returned = false;
  // This catches signals only in a process that has itself enabled crash recovery, as the tools do.
  CrashRecoveryContext().RunSafely([&] {
    if (setjmp(start) == 0) {
      call(data);
      returned = true;
    }
  });
  guardedCall = outer;
  return returned ? nullptr : fatalReason.c_str();
}

/// Unlike the C API's, it leaves verifying to the caller, and so prints nothing.
LLVMModuleRef atomicsTranslate(MlirOperation code, LLVMContextRef context) {
  return wrap(mlir::translateModuleToLLVMIR(::unwrap(code), *llvm::unwrap(context), "mlir-atomics",
                                            /*disableVerification=*/true)
                  .release());
}

const char *atomicsOpcodeName(LLVMValueRef instruction) {
  return unwrap<Instruction>(instruction)->getOpcodeName();
}

unsigned atomicsArgumentNumber(LLVMValueRef argument) {
  return unwrap<Argument>(argument)->getArgNo();
}

/// 1 or 0, and -1 for an unknown CPU.
int atomicsCpuHas(const char *tripleName, const char *cpu, const char *feature) {
  atomicsInitializeTargets();
  Triple triple(tripleName);
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  if (!target)
    return -1;
  // Asking for an unknown CPU or feature by name would print a warning.
  std::unique_ptr<MCSubtargetInfo> info(target->createMCSubtargetInfo(triple, "", ""));
  if (!info || !info->isCPUStringValid(cpu))
    return -1;
  info.reset(target->createMCSubtargetInfo(triple, cpu, ""));
  return any_of(info->getAllProcessorFeatures(), [&](const SubtargetFeatureKV &known) {
    return StringRef(known.Key) == feature && info->hasFeature(known.Value);
  });
}
}
