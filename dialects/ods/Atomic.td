include "Portable.td"

def Atomic_Dialect : Dialect {
  let name = "atomic";
  let cppNamespace = "::mlir_atomics::atomic";
  let summary = "What an atomic update computes";
  let description = [{
    A front end writes an update as a region, with an ordering and a scope.
    `--convert-atomic-to-mem` finds the instruction that it is.
  }];
}

def Atomic_ModifyOp : Op<Atomic_Dialect, "modify",
    [AttrSizedOperandSegments, OrdersMemory, AllTypesMatch<["old", "updated"]>]> {
  let summary = "Reads, runs the body and writes, as one indivisible step";
  let description = [{
    ```mlir
    %old, %new = atomic.modify relaxed device %buf[%i] : memref<?xf32> -> f32 {
    ^bb0(%x: f32):
      %sum = arith.addf %x, %v : f32
      atomic.yield %sum : f32
    }
    ```

    The results are the value replaced and the value written. Unless the body ends in
    `yield … if`, the op always writes, even an unchanged value.

    The body may run any number of times, on any value that the location held, so it has no side
    effects and reads no memory. It may capture values, branch, call functions of the module that
    obey the same rule, and call external functions marked `memory(none)`. A path that ends in a
    failed `cf.assert`, a trap or a `noreturn` call may do anything, and writes nothing.

    The address is a memref with indices, or an `!llvm.ptr`, aligned to the size of the whole type.
    A vector type on a memref of scalars covers adjacent elements. The op is indivisible over its
    whole type. With `per_element` it is so over each element of a vector, or each part of a complex
    number, and the body must treat each alone.

    With `if %mask`, a false mask touches no memory, runs none of the body and gives zero bits. A
    `per_element` op may have a vector mask, which does the same for each element. `assume(…)`
    lists promises.
  }];
  let arguments = !con(accessOperands, accessAttributes);
  let results = (outs AnyType:$old, AnyType:$updated);
  let regions = (region MinSizedRegion<1>:$body);
  let assemblyFormat = !strconcat("$ordering $scope (`per_element` $per_element^)?", accessFormat,
      accessTypes, "type($old)) $body attr-dict");
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

def Atomic_YieldOp : Op<Atomic_Dialect, "yield", [Pure, Terminator, HasParent<"ModifyOp">]> {
  let summary = "Gives the value to write";
  let description = [{
    With a false `if`, nothing is written and `%new` is `%old`. The op is then an atomic load at
    its scope: relaxed for `relaxed` and `release`, acquire for `acquire` and `acq_rel`, else
    `seq_cst`.
  }];
  let arguments = yieldOperands;
  let assemblyFormat = yieldFormat;
}
