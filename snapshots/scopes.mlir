// Every scope, on a native add that acquires and releases.
// TARGETS: metal-4.1 gfx942 x86-64-v3 sm_90 neoverse-v2
!global = !llvm.ptr<1>

func.func @thread(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify acq_rel thread %p : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.addi %x, %v : i32
    atomic.yield %y : i32
  }
  return %old : i32
}

func.func @subgroup(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify acq_rel subgroup %p : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.addi %x, %v : i32
    atomic.yield %y : i32
  }
  return %old : i32
}

func.func @workgroup(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify acq_rel workgroup %p : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.addi %x, %v : i32
    atomic.yield %y : i32
  }
  return %old : i32
}

func.func @cluster(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify acq_rel cluster %p : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.addi %x, %v : i32
    atomic.yield %y : i32
  }
  return %old : i32
}

func.func @device(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify acq_rel device %p : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.addi %x, %v : i32
    atomic.yield %y : i32
  }
  return %old : i32
}

func.func @system(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify acq_rel system %p : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.addi %x, %v : i32
    atomic.yield %y : i32
  }
  return %old : i32
}
