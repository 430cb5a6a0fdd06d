// Ends a tool without LLVM's static destructors, once what LLVM has buffered is written.
#include "llvm/Support/raw_ostream.h"

#include <cstdio>
#include <cstdlib>

extern "C" [[noreturn]] void atomicsExit(int status) {
  llvm::outs().flush();
  std::fflush(nullptr);
  std::_Exit(status);
}
