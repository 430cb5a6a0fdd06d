// What LLVM's C API lacks. src/module/ffi.rs declares these.
#include "mlir/CAPI/IR.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/TargetSelect.h"
#include <mutex>

using namespace llvm;

namespace {
thread_local std::string fatalReason;

void leaveGuardedCall(void *, const char *reason, bool) {
  fatalReason = reason;
  if (CrashRecoveryContext *recovery = CrashRecoveryContext::GetCurrent())
    recovery->HandleExit(1);
  errs() << "LLVM ERROR: " << reason << "\n";
}

/// The handlers belong to the whole process, so they are there only while a thread needs them.
struct Handlers {
  static inline std::mutex lock;
  static inline unsigned users = 0;

  Handlers() {
    std::lock_guard guard(lock);
    if (users++ == 0) {
      CrashRecoveryContext::Enable();
      install_fatal_error_handler(leaveGuardedCall);
    }
  }
  ~Handlers() {
    std::lock_guard guard(lock);
    if (--users == 0) {
      remove_fatal_error_handler();
      CrashRecoveryContext::Disable();
    }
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
  Handlers handlers;
  fatalReason = "it crashed";
  CrashRecoveryContext recovery;
  return recovery.RunSafely([&] { call(data); }) ? nullptr : fatalReason.c_str();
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
