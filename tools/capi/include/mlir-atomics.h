/* The C API of mlir-atomics. See docs/embedding-c.md.
 *
 * No function prints, exits or unwinds. Strings are NUL-terminated UTF-8, and
 * are not kept after the call. A null argument other than `userData` is an
 * error, and so is a string that is not UTF-8.
 *
 * `options` is a list of `name=value` and of flags, separated by spaces, such
 * as "target=sm_80 assume=reassoc,no_nan explain". It may be empty.
 *
 * A callback is called at most once, before the function returns. Its text is
 * not NUL-terminated, and lasts until the callback returns.
 */
#ifndef MLIR_ATOMICS_H
#define MLIR_ATOMICS_H

#include "mlir-c/IR.h"
#include "mlir-c/Pass.h"
#include "mlir-c/Support.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The library's version, such as "0.1.0". The string is static. */
const char *mlirAtomicsVersion(void);

/* Adds atomic, mem and the targets' dialects to a registry. */
MlirLogicalResult mlirAtomicsRegisterDialects(MlirDialectRegistry registry);

/* Makes the passes known by name to MLIR's own pipeline parser. It may be
 * called more than once. mlirAtomicsAddPipeline does not need it. */
MlirLogicalResult mlirAtomicsRegisterPasses(void);

/* Appends one pass by its name, or a textual pipeline of any registered passes.
 * Our passes start from `options`, and their own braces override those.
 *
 * On failure `onError` gets the reason, and the manager may hold the passes
 * before the wrong one. When the manager runs, errors in the IR go to the
 * context's diagnostic handlers, with their locations. */
MlirLogicalResult mlirAtomicsAddPipeline(MlirOpPassManager manager,
                                         const char *pipeline,
                                         const char *options,
                                         MlirStringCallback onError,
                                         void *userData);

/* What an operation ends as. Those that a target can do are positive. */
typedef enum MlirAtomicsOutcome {
  /* The question is wrong. */
  MlirAtomicsOutcomeError = -1,
  /* The target cannot do it. */
  MlirAtomicsOutcomeRefused = 0,
  /* Plain accesses, on memory that no other thread can reach. */
  MlirAtomicsOutcomePlain = 1,
  /* Atomic instructions, with no retry. */
  MlirAtomicsOutcomeNative = 2,
  /* A compare-exchange loop. */
  MlirAtomicsOutcomeLoop = 3
} MlirAtomicsOutcome;

/* Says what `target` would do with an operation, without any IR. `onReason`
 * gets the explanation, the refusal or the error.
 *
 * `operation` is "load", "store", "cmpxchg", "fence", "update" (a body that is
 * no single instruction), or a kind of mem.rmw such as "fadd". `type` is
 * spelled as in MLIR, and is "" for a fence.
 *
 * `options` takes those of the passes, and also:
 *   ordering=    default relaxed, and seq_cst for a fence
 *   scope=       default device
 *   space=       default global
 *   unused       nothing reads the results
 *   per-element  indivisible only over each element of a vector */
MlirAtomicsOutcome mlirAtomicsPlan(const char *target, const char *operation,
                                   const char *type, const char *options,
                                   MlirStringCallback onReason, void *userData);

#ifdef __cplusplus
}
#endif

#endif
