// What a tool may do to its process, and the library may not.
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/raw_ostream.h"

#include <cstdio>
#include <cstdlib>

extern "C" {
void atomicsCatchLlvmCrashes() { llvm::CrashRecoveryContext::Enable(); }

/// Ends a tool without LLVM's static destructors, once what LLVM has buffered is written.
[[noreturn]] void atomicsExit(int status) {
  llvm::outs().flush();
  std::fflush(nullptr);
  std::_Exit(status);
}
}
