// lld, so that a tool can write an hsaco on a machine with no LLVM.
#include "lld/Common/Driver.h"
#include "llvm/Support/raw_ostream.h"

LLD_HAS_DRIVER(elf)

extern "C" int atomicsLink(const char *const *arguments, size_t count) {
  return lld::lldMain({arguments, count}, llvm::outs(), llvm::errs(), {{lld::Gnu, &lld::elf::link}})
      .retCode;
}
