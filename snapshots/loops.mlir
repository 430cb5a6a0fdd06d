// A body that is no instruction becomes a loop, which compares bits.
// TARGETS: metal-4.1 gfx942 x86-64-v3 sm_90 armv8.0 neoverse-v2
!global = !llvm.ptr<1>

func.func @multiply(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify relaxed device %p : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.muli %x, %v : i32
    atomic.yield %y : i32
  }
  return %old : i32
}

func.func @reversed_subtract(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify seq_cst device %p : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.subi %v, %x : i32
    atomic.yield %y : i32
  }
  return %old : i32
}

func.func @float_multiply(%p: !global, %v: f32) -> f32 {
  %old, %new = atomic.modify acq_rel device %p : !global -> f32 {
  ^bb0(%x: f32):
    %y = arith.mulf %x, %v : f32
    atomic.yield %y : f32
  }
  return %new : f32
}
