// A false `yield ... if` writes nothing, so the op is then an atomic load.
// TARGETS: metal-4.1 gfx942 x86-64-v3 sm_90 neoverse-v2
!global = !llvm.ptr<1>

func.func @relaxed(%p: !global, %v: f32) -> f32 {
  %old, %new = atomic.modify relaxed device %p : !global -> f32 {
  ^bb0(%x: f32):
    %less = arith.cmpf olt, %x, %v : f32
    atomic.yield %v if %less : f32
  }
  return %old : f32
}

func.func @acq_rel(%p: !global, %v: f32) -> f32 {
  %old, %new = atomic.modify acq_rel device %p : !global -> f32 {
  ^bb0(%x: f32):
    %less = arith.cmpf olt, %x, %v : f32
    atomic.yield %v if %less : f32
  }
  return %new : f32
}
