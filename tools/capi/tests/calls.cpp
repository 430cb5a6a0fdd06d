// Calls the C API from C++, rightly and wrongly. It prints only the checks that fail.
#include "mlir-atomics.h"

#include <cstdio>
#include <string>

#define CHECK(condition)                                                                           \
  if (!(condition))                                                                                \
  std::printf("line %d: %s, after '%s'\n", __LINE__, #condition, message.c_str())

namespace {
std::string message;

void append(MlirStringRef text, void *) { message.append(text.data, text.length); }

bool said(const char *part) { return message.find(part) != std::string::npos; }

MlirAtomicsOutcome plan(const char *target, const char *operation, const char *type,
                        const char *options) {
  message.clear();
  return mlirAtomicsPlan(target, operation, type, options, append, nullptr);
}

bool add(MlirOpPassManager manager, const char *pipeline, const char *options) {
  message.clear();
  return mlirAtomicsAddPipeline(manager, pipeline, options, append, nullptr).value;
}

void checkPlans() {
  CHECK(plan("sm_90", "add", "i32", "") == MlirAtomicsOutcomeNative);
  CHECK(plan("sm_90", "update", "i32", "") == MlirAtomicsOutcomeLoop);
  CHECK(plan("sm_90", "add", "i32", "space=private") == MlirAtomicsOutcomePlain);
  CHECK(plan("sm_90", "fence", "", "scope=system") == MlirAtomicsOutcomeNative);
  CHECK(plan("sm_90", "load", "i64", "ordering=acquire") == MlirAtomicsOutcomeNative);
  CHECK(plan("sm_90", "fadd", "vector<2xf16>", "per-element") == MlirAtomicsOutcomeNative);
  CHECK(plan("x86-64", "or", "i32", "unused=false") == MlirAtomicsOutcomeLoop);
  CHECK(plan("x86-64", "or", "i32", "unused") == MlirAtomicsOutcomeNative);
  CHECK(plan("gfx1100", "fadd", "f32", "") == MlirAtomicsOutcomeLoop && said("coarse_grained"));
  CHECK(plan("gfx1100", "fadd", "f32", "assume=coarse_grained") == MlirAtomicsOutcomeNative);
  CHECK(plan("metal-4.1", "add", "i64", "") == MlirAtomicsOutcomeRefused && said("i64"));
}

void checkWrongPlans() {
  const MlirAtomicsOutcome error = MlirAtomicsOutcomeError;
  CHECK(plan("z80", "add", "i32", "") == error && said("z80"));
  CHECK(plan("sm_90", "mul", "i32", "") == error && said("unknown operation 'mul'"));
  CHECK(plan("sm_90", "fadd", "i32", "") == error && said("no fadd of i32"));
  CHECK(plan("sm_90", "fence", "i32", "") == error && said("no type"));
  CHECK(plan("sm_90", "load", "i32", "ordering=release") == error && said("cannot be release"));
  CHECK(plan("sm_90", "add", "i32", "scope=galaxy") == error && said("unknown scope"));
  CHECK(plan("sm_90", "add", "i32", "unused=maybe") == error && said("maybe"));
  CHECK(plan(nullptr, "add", "i32", "") == error && said("`target` is null"));
  CHECK(plan("sm_90", nullptr, "i32", "") == error && said("`operation` is null"));
  CHECK(plan("sm_90", "add", "\xff", "") == error && said("`type` is not UTF-8"));
  CHECK(plan("sm_90", "add", "i32", nullptr) == error && said("`options` is null"));
  CHECK(mlirAtomicsPlan("sm_90", "add", "i32", "", nullptr, nullptr) == error);
}

void checkPipelines(MlirOpPassManager manager) {
  CHECK(mlirAtomicsRegisterPasses().value && mlirAtomicsRegisterPasses().value);
  MlirStringRef byName = mlirStringRefCreateFromCString("import-atomics");
  CHECK(mlirOpPassManagerAddPipeline(manager, byName, append, nullptr).value);
  CHECK(add(manager, "legalize-mem{target=sm_70}", "target=sm_80 explain") && message.empty());
  mlirPrintPassPipeline(manager, append, nullptr);
  CHECK(said("import-atomics") && said("target=sm_70") && said("explain=true"));
  CHECK(add(manager, "legalize-mem", "deny=order-dependent deny=cas-loop"));
  mlirPrintPassPipeline(manager, append, nullptr);
  CHECK(said("cas-loop,order-dependent"));
  CHECK(!add(manager, "legalize-mem", "link=device.bc") && said("no pass takes 'link'"));

  CHECK(!add(manager, "no-such-pass", "") && said("no-such-pass"));
  CHECK(!add(manager, "legalize-mem{target=z80}", "") && said("z80"));
  CHECK(!add(manager, "legalize-mem{colour=red}", "") && said("colour"));
  CHECK(!add(manager, "legalize-mem", "explain=maybe") && said("maybe"));
  CHECK(!add(manager, "legalize-mem", "colour=red") && said("unknown option 'colour'"));
  CHECK(!add({nullptr}, "legalize-mem", "") && said("`manager` is null"));
  CHECK(!add(manager, nullptr, "") && said("`pipeline` is null"));
  CHECK(!add(manager, "legalize-mem", "\xff") && said("`options` is not UTF-8"));
  CHECK(!mlirAtomicsAddPipeline(manager, "legalize-mem", "", nullptr, nullptr).value);
}
} // namespace

int main() {
  checkPlans();
  checkWrongPlans();
  CHECK(!mlirAtomicsRegisterDialects({nullptr}).value);
  MlirContext context = mlirContextCreate();
  MlirPassManager manager = mlirPassManagerCreate(context);
  checkPipelines(mlirPassManagerGetAsOpPassManager(manager));
  mlirPassManagerDestroy(manager);
  mlirContextDestroy(context);
}
