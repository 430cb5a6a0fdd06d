// TARGETS: gfx942 x86-64-v3 sm_90
// Hand-written compare-exchange loops.

func.func @add(%m: memref<?xi32, 1>, %i: index, %v: i32) {
  %true = arith.constant true
  %first = mem.load relaxed device %m[%i] : memref<?xi32, 1> -> i32
  scf.while (%guess = %first) : (i32) -> i32 {
    %new = arith.addi %guess, %v : i32
    %found, %ok = mem.cmpxchg weak relaxed relaxed device %guess, %new, %m[%i] : memref<?xi32, 1> -> i32
    %again = arith.xori %ok, %true : i1
    scf.condition(%again) %found : i32
  } do {
  ^bb0(%found: i32):
    scf.yield %found : i32
  }
  return
}

// PTX's add would flush subnormals, so there it is a loop again.
llvm.func @add_floats(%p: !llvm.ptr<1>, %v: f32) -> f32 {
  %first = llvm.load %p : !llvm.ptr<1> -> i32
  llvm.br ^try(%first : i32)
^try(%guess: i32):
  %old = llvm.bitcast %guess : i32 to f32
  %sum = llvm.fadd %old, %v : f32
  %new = llvm.bitcast %sum : f32 to i32
  %pair = llvm.cmpxchg %p, %guess, %new syncscope("device") monotonic monotonic : !llvm.ptr<1>, i32
  %found = llvm.extractvalue %pair[0] : !llvm.struct<(i32, i1)>
  %same = llvm.icmp "eq" %found, %guess : i32
  llvm.cond_br %same, ^done, ^try(%found : i32)
^done:
  llvm.return %old : f32
}
