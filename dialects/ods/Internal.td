include "mlir/IR/OpBase.td"

// The ops of `atomic` and `mem` are exhaustive public enums in Rust, so a new one would break users.
// New helper ops and attributes go here.
def Internal_Dialect : Dialect {
  let name = "atomic_internal";
  let cppNamespace = "::mlir_atomics::internal";
  let summary = "What the passes tell each other. It is not exported, and may change in any release";
  let discardableAttrs = (ins
      // On an op of the llvm dialect: the atomic that it came from, for the audit.
      "::mlir::IntegerAttr":$tag,
      // On a `mem.fence` that was imported: it orders only workgroup memory.
      "::mlir::UnitAttr":$workgroup_memory_only,
      // On an op of the llvm dialect, while an error of LLVM's is traced: the op's number.
      "::mlir::IntegerAttr":$place,
      // On a `mem.rmw` that was imported: it may flush subnormals only where llc would.
      "::mlir::UnitAttr":$llvm_denormals,
      // On the call in a Julia op's body: each attempt makes it, whatever its effects.
      "::mlir::UnitAttr":$called_as_is,
      // On a helper for LLVM IR input: where each of its parameters may point.
      "::mlir::DenseI64ArrayAttr":$origins,
      // On a helper: why its lanes may not merge. It is empty if they may.
      "::mlir::StringAttr":$merging_obstacle,
      // On a helper or an update: why `reduction` is not acted on there. It is empty if it may be.
      "::mlir::StringAttr":$reduction_obstacle);
}
