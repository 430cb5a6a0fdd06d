// Reads MLIR's registry of passes and pipelines, which its C API does not show.
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

// src/opt/registry_glue.rs has the twin of this. The registry keeps the text.
struct Text {
  const char *data;
  size_t length;
};

static const PassRegistryEntry *find(StringRef name) {
  if (const PassRegistryEntry *pipeline = PassPipelineInfo::lookup(name))
    return pipeline;
  return PassInfo::lookup(name);
}

static Text text(StringRef string) { return {string.data(), string.size()}; }

extern "C" {
bool atomicsIsRegistered(Text name) { return find(StringRef(name.data, name.length)); }

void atomicsForEachRegistered(void (*take)(Text name, Text description, void *data), void *data) {
  // Nothing else can iterate the registry. This parser makes each name an option of the process.
  static PassNameCLParser parser("", "");
  for (const auto &[name, option] : llvm::cl::getRegisteredOptions())
    if (const PassRegistryEntry *entry = find(name))
      take(text(entry->getPassArgument()), text(entry->getPassDescription()), data);
}

void atomicsPrintPassHelp(Text name) {
  if (const PassRegistryEntry *entry = find(StringRef(name.data, name.length)))
    entry->printHelpStr(/*indent=*/2, /*descIndent=*/58);
}
}
