include "Access.td"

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
      // On an update that was a hand-written loop: no instruction for it may flush what the loop kept.
      "::mlir::UnitAttr":$keeps_denormals,
      // On an RMW that was imported: it gave no old value, so no acquire fence pairs with it.
      "::mlir::UnitAttr":$write_only,
      // On the call in a Julia op's body: each attempt makes it, whatever its effects.
      "::mlir::UnitAttr":$called_as_is,
      // On a helper for LLVM IR input: where each of its parameters may point.
      "::mlir::DenseI64ArrayAttr":$origins,
      // On a helper for LLVM IR input: which memory its atomic is in, and where if that is fixed.
      "::mlir::DenseI64ArrayAttr":$whereabouts,
      // On a helper or an update: why its lanes may not merge. It is empty if they may.
      "::mlir::StringAttr":$merging_obstacle,
      // On a helper or an update: why `reduction` is not acted on there. It is empty if it may be.
      "::mlir::StringAttr":$reduction_obstacle,
      // On an atomic: `--combine-updates` made it.
      "::mlir::UnitAttr":$combined,
      // On one such atomic for each combined memory: `--explain` describes this one.
      "::mlir::UnitAttr":$stands_for_site);
}

// These add to the subgroup ops of `mem`, and like those keep their place in the control flow.
class Internal_LaneOp<string mnemonic, string what, dag inputs, dag outputs>
    : Op<Internal_Dialect, mnemonic, [OrdersMemory]> {
  let summary = what;
  let arguments = inputs;
  let results = outputs;
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

def Internal_MatchLanesOp : Internal_LaneOp<"match_lanes",
    "The lanes that have the same key; every lane must take part",
    (ins I32:$key), (outs AnySignlessInteger:$lanes)>;

def Internal_ShuffleUpFromOp : Internal_LaneOp<"shuffle_up_from",
    "The value some lanes down, which counts only from lane `first` on; every lane must take part",
    (ins I32:$value, AnySignlessInteger:$distance, AnySignlessInteger:$first),
    (outs I32:$theirs, I1:$counts)>;

def Internal_ClockOp : Internal_LaneOp<"clock",
    "A count that wraps, and ticks about once in a nanosecond", (ins), (outs I32:$ticks)>;

def Internal_SleepOp : Internal_LaneOp<"sleep",
    "Suspends the thread for about so many nanoseconds", (ins I32:$nanoseconds), (outs)>;
