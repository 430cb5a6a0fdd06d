// Other dialects' atomics come in with all that they carry.
// TARGETS: metal-4.1 gfx942 x86-64-v3 sm_90 neoverse-v2
!buffer = memref<4xi32, 1>

func.func @rmw(%buffer: !buffer, %i: index, %v: i32) -> i32 {
  %old = memref.atomic_rmw maxu %v, %buffer[%i] : (i32, !buffer) -> i32
  return %old : i32
}

func.func @generic(%buffer: !buffer, %i: index, %v: i32) -> i32 {
  %old = memref.generic_atomic_rmw %buffer[%i] : !buffer {
  ^bb0(%x: i32):
    %y = arith.addi %v, %x : i32
    memref.atomic_yield %y : i32
  }
  return %old : i32
}

func.func @compare_exchange(%p: !llvm.ptr<1>, %expected: i32, %v: i32) -> i1 {
  %pair = llvm.cmpxchg weak %p, %expected, %v syncscope("agent-one-as") acquire monotonic : !llvm.ptr<1>, i32
  %ok = llvm.extractvalue %pair[1] : !llvm.struct<(i32, i1)>
  return %ok : i1
}
