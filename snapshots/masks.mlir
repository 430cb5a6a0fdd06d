// A masked-off op touches no memory, and gives zero bits.
// TARGETS: metal-4.1 gfx942 x86-64-v3 sm_90
!global = !llvm.ptr<1>

func.func @native(%p: !global, %v: i32, %mask: i1) -> i32 {
  %old, %new = atomic.modify relaxed device %p if %mask : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.addi %x, %v : i32
    atomic.yield %y : i32
  }
  return %old : i32
}

func.func @loop(%p: !global, %v: i32, %mask: i1) -> i32 {
  %old, %new = atomic.modify relaxed device %p if %mask : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.muli %x, %v : i32
    atomic.yield %y : i32
  }
  return %new : i32
}
