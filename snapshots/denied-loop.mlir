// x86 has no float add, so it refuses what the others take.
// TARGETS: x86-64-v3 sm_90
// FLAGS: --deny=cas-loop
!global = !llvm.ptr<1>

func.func @float_add(%p: !global, %v: f32) -> f32 {
  %old, %new = atomic.modify relaxed device %p : !global -> f32 {
  ^bb0(%x: f32):
    %y = arith.addf %x, %v : f32
    atomic.yield %y : f32
  }
  return %old : f32
}
