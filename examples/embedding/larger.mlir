func.func @keep_larger(%p: !llvm.ptr, %v: i32) {
  %old, %new = atomic.modify relaxed system %p : !llvm.ptr -> i32 {
  ^bb0(%x: i32):
    %is_larger = arith.cmpi sgt, %v, %x : i32
    %larger = arith.select %is_larger, %v, %x : i32
    atomic.yield %larger : i32
  }
  return
}
