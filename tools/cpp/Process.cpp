// What a tool may do to its process, and the library may not.
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/raw_ostream.h"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <unistd.h>

extern "C" {
void atomicsCatchLlvmCrashes() { llvm::CrashRecoveryContext::Enable(); }

void atomicsKeepChildStatuses() { std::signal(SIGCHLD, SIG_DFL); }

/// Ends a tool without LLVM's static destructors, once what LLVM has buffered is written.
[[noreturn]] void atomicsExit(int status) {
  llvm::outs().flush();
  std::fflush(nullptr);
  std::_Exit(status);
}

// Upstream and lld start every back end. With these in place of the real functions, the linker
// leaves out those that no target uses, which build.rs lists.
#define LEAVE_OUT(NAME)                                                                            \
  void LLVMInitialize##NAME##TargetInfo() {}                                                       \
  void LLVMInitialize##NAME##Target() {}                                                           \
  void LLVMInitialize##NAME##TargetMC() {}                                                         \
  void LLVMInitialize##NAME##AsmPrinter() {}                                                       \
  void LLVMInitialize##NAME##AsmParser() {}
#include "UnusedBackEnds.inc"

#ifdef __GLIBC__
/// The only function of glibc 2.36 that LLVM calls. With our own, the tools run on glibc 2.34.
uint32_t arc4random() noexcept {
  uint32_t bits;
  if (getentropy(&bits, sizeof bits) != 0)
    std::abort();
  return bits;
}
#endif
}
