// Every ordering, on a native add.
// TARGETS: metal-4.1 gfx942 x86-64-v3 sm_90 armv8.0 neoverse-v2
!global = !llvm.ptr<1>

func.func @relaxed(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify relaxed device %p : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.addi %x, %v : i32
    atomic.yield %y : i32
  }
  return %old : i32
}

func.func @acquire(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify acquire device %p : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.addi %x, %v : i32
    atomic.yield %y : i32
  }
  return %old : i32
}

func.func @release(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify release device %p : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.addi %x, %v : i32
    atomic.yield %y : i32
  }
  return %old : i32
}

func.func @acq_rel(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify acq_rel device %p : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.addi %x, %v : i32
    atomic.yield %y : i32
  }
  return %old : i32
}

func.func @seq_cst(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify seq_cst device %p : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.addi %x, %v : i32
    atomic.yield %y : i32
  }
  return %old : i32
}
