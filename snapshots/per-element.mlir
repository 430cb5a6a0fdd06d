// A vector mask gives one access for each element that is on, and a vector instruction where the
// target has one and all are on. A complex add is two float adds.
// TARGETS: metal-4.1 gfx942 x86-64-v3 sm_90
!global = !llvm.ptr<1>

func.func @masked(%p: !global, %v: vector<2xf32>, %mask: vector<2xi1>) -> vector<2xf32> {
  %old, %new = atomic.modify relaxed device per_element %p if %mask : !global -> vector<2xf32> {
  ^bb0(%x: vector<2xf32>):
    %y = arith.addf %x, %v : vector<2xf32>
    atomic.yield %y : vector<2xf32>
  }
  return %new : vector<2xf32>
}

func.func @complex_add(%p: !global, %re: f32, %im: f32) {
  %v = complex.create %re, %im : complex<f32>
  %old, %new = atomic.modify relaxed device per_element %p : !global -> complex<f32> {
  ^bb0(%x: complex<f32>):
    %y = complex.add %x, %v : complex<f32>
    atomic.yield %y : complex<f32>
  }
  return
}
