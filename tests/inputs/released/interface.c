/* A C program written against version 0.1.0 of the header, which must keep
 * working. It prints only what went wrong. */
#include "mlir-atomics.h"
#include "mlir-c/RegisterEverything.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

_Static_assert(MlirAtomicsOutcomeError == -1, "renumbered");
_Static_assert(MlirAtomicsOutcomeRefused == 0, "renumbered");
_Static_assert(MlirAtomicsOutcomePlain == 1, "renumbered");
_Static_assert(MlirAtomicsOutcomeNative == 2, "renumbered");
_Static_assert(MlirAtomicsOutcomeLoop == 3, "renumbered");
_Static_assert(sizeof(enum MlirAtomicsOutcome) == sizeof(int), "resized");

/* Calls go through these, so that a changed signature does not compile. */
static const char *(*const version)(void) = mlirAtomicsVersion;
static MlirLogicalResult (*const registerDialects)(MlirDialectRegistry) =
    mlirAtomicsRegisterDialects;
static MlirLogicalResult (*const registerPasses)(void) =
    mlirAtomicsRegisterPasses;
static MlirLogicalResult (*const addPipeline)(MlirOpPassManager, const char *,
                                              const char *, MlirStringCallback,
                                              void *) = mlirAtomicsAddPipeline;
static MlirAtomicsOutcome (*const plan)(const char *, const char *,
                                        const char *, const char *,
                                        MlirStringCallback,
                                        void *) = mlirAtomicsPlan;

static char text[8192];
static int failures;

#define CHECK(condition)                                                       \
  do {                                                                         \
    text[0] = '\0';                                                            \
    if (!(condition)) {                                                        \
      fprintf(stderr, "line %d: %s\n%s\n", __LINE__, #condition, text);        \
      failures++;                                                              \
    }                                                                          \
  } while (0)

#define EACH(word, ...)                                                        \
  for (const char *list[] = {__VA_ARGS__, NULL}, **next = list, *word;         \
       (word = *next); next++)

static void append(MlirStringRef part, void *buffer) {
  size_t used = strlen(buffer);
  snprintf((char *)buffer + used, sizeof text - used, "%.*s", (int)part.length,
           part.data);
}

static bool says(const char *part) { return strstr(text, part) != NULL; }

static MlirAtomicsOutcome ask(const char *target, const char *operation,
                              const char *type, const char *options) {
  return plan(target, operation, type, options, append, text);
}

static void checkOperations(void) {
  EACH(operation, "load", "store", "cmpxchg", "xchg", "add", "sub", "and",
       "nand", "or", "xor", "max", "min", "umax", "umin", "uinc_wrap",
       "udec_wrap", "usub_cond", "usub_sat")
    CHECK(ask("sm_90", operation, "i32", "") > 0);
  EACH(operation, "fadd", "fsub", "fmax", "fmin", "fmaximum", "fminimum")
    CHECK(ask("sm_90", operation, "f32", "") > 0);
  CHECK(ask("sm_90", "update", "i32", "") == MlirAtomicsOutcomeLoop);
  CHECK(ask("metal-4.1", "add", "i64", "") == MlirAtomicsOutcomeRefused);
  CHECK(ask("sm_90", "luck", "i32", "") == MlirAtomicsOutcomeError &&
        says("luck"));
  CHECK(ask("luck", "add", "i32", "") == MlirAtomicsOutcomeError);
  CHECK(ask("sm_90", "add", "luck", "") == MlirAtomicsOutcomeError);
  CHECK(ask("sm_90", "add", "i32", "luck") == MlirAtomicsOutcomeError);
  CHECK(ask("sm_90", "add", "i32", NULL) == MlirAtomicsOutcomeError);
}

static void checkPlanOptions(void) {
  const MlirAtomicsOutcome native = MlirAtomicsOutcomeNative,
                           loop = MlirAtomicsOutcomeLoop;
  EACH(option, "ordering=relaxed", "ordering=acquire", "ordering=release",
       "ordering=acq_rel", "ordering=seq_cst", "scope=thread", "scope=subgroup",
       "scope=workgroup", "scope=cluster", "scope=device", "scope=system",
       "space=generic", "space=global", "space=workgroup", "space=buffer",
       "unused=true", "unused=false", "per-element=true", "per-element=false")
    CHECK(ask("gfx942", "add", "i32", option) > 0);
  CHECK(ask("gfx942", "add", "i32", "space=private") ==
        MlirAtomicsOutcomePlain);
  CHECK(ask("gfx942", "add", "i32", "space=other") ==
        MlirAtomicsOutcomeRefused);

  CHECK(ask("sm_90", "or", "i32", "") == native && says("relaxed device-scope or of i32 in global"));
  CHECK(ask("sm_90", "or", "i32", "ordering=release scope=workgroup") ==
            native &&
        says("release workgroup-scope"));
  CHECK(ask("sm_90", "fence", "", "") == native && says("seq_cst device-scope"));
  CHECK(ask("x86-64-v3", "or", "i32", "") == loop);
  CHECK(ask("x86-64-v3", "or", "i32", "unused") == native);
  CHECK(ask("sm_90", "fadd", "vector<2xf16>", "") == loop);
  CHECK(ask("sm_90", "fadd", "vector<2xf16>", "per-element") == native);
  CHECK(ask("gfx1100", "fadd", "f32", "") == loop);
  CHECK(ask("gfx1100", "fadd", "f32", "assume=coarse_grained") == native);
  CHECK(ask("sm_90", "fadd", "f32", "") == native);
  CHECK(ask("sm_90", "fadd", "f32", "exact-denormals") == loop);
}

static bool adds(MlirContext context, const char *pipeline,
                 const char *options) {
  MlirPassManager manager = mlirPassManagerCreate(context);
  MlirLogicalResult added = addPipeline(
      mlirPassManagerGetAsOpPassManager(manager), pipeline, options, append, text);
  mlirPassManagerDestroy(manager);
  return mlirLogicalResultIsSuccess(added);
}

static void checkPasses(MlirContext context) {
  EACH(pass, "import-atomics", "convert-atomic-to-mem", "legalize-mem",
       "convert-mem-to-target", "convert-target-to-llvm",
       "convert-atomic-to-air", "convert-atomic-to-amdgpu",
       "convert-atomic-to-x86", "convert-atomic-to-nvptx")
    CHECK(adds(context, pass, ""));
  EACH(option, "target=sm_80", "assume=reassoc,no_nan,skip_unchanged",
       "assume=float_neighbour,coarse_grained,not_remote", "exact-denormals",
       "explain", "deny=cas-loop", "audit", "merge-lanes=auto",
       "merge-lanes=on", "merge-lanes=off", "index-bitwidth=32",
       "index-bitwidth=64", "import-ordering=relaxed", "import-scope=device") {
    CHECK(adds(context, "legalize-mem", option));
    CHECK(ask("sm_80", "add", "i32", option) == MlirAtomicsOutcomeNative);
  }
  CHECK(!adds(context, "luck", "") && says("luck"));
  CHECK(!adds(context, "legalize-mem", "assume=luck") && says("luck"));
  CHECK(!adds(context, NULL, ""));
}

static void checkLowering(MlirContext context) {
  MlirModule module = mlirModuleCreateParse(
      context, mlirStringRefCreateFromCString(
                   "func.func @f() { mem.fence acquire device return }"));
  MlirOperation root = mlirModuleGetOperation(module);
  MlirPassManager manager = mlirPassManagerCreate(context);
  MlirOpPassManager passes = mlirPassManagerGetAsOpPassManager(manager);
  /* MLIR's own parser knows a registered pass. */
  CHECK(mlirLogicalResultIsSuccess(mlirOpPassManagerAddPipeline(
      passes, mlirStringRefCreateFromCString("import-atomics"), append, text)));
  /* Braces override the options. */
  CHECK(mlirLogicalResultIsSuccess(
      addPipeline(passes, "convert-atomic-to-nvptx{target=sm_80}",
                  "target=sm_70", append, text)));
  CHECK(mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, root)));
  CHECK((mlirOperationPrint(root, append, text),
         says("ptx.fence") && says("sm_80")));
  mlirPassManagerDestroy(manager);
  mlirModuleDestroy(module);
}

int main(void) {
  unsigned major, minor, patch;
  CHECK(sscanf(version(), "%u.%u.%u", &major, &minor, &patch) == 3);
  checkOperations();
  checkPlanOptions();

  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mlirRegisterAllDialects(registry);
  CHECK(mlirLogicalResultIsSuccess(registerDialects(registry)));
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  mlirDialectRegistryDestroy(registry);
  EACH(dialect, "atomic", "mem", "air", "gcn", "x64", "ptx")
    CHECK(!mlirDialectIsNull(mlirContextGetOrLoadDialect(
        context, mlirStringRefCreateFromCString(dialect))));

  CHECK(mlirLogicalResultIsSuccess(registerPasses()));
  CHECK(mlirLogicalResultIsSuccess(registerPasses()));
  checkLowering(context);
  checkPasses(context);
  mlirContextDestroy(context);
  return failures != 0;
}
