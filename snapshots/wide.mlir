// 128-bit atomics, whose sequences differ most from one CPU to the next.
// TARGETS: armv8.0 neoverse-n1 neoverse-v2 apple-m1,os=macos x86-64-v3
func.func @load_acquire(%p: !llvm.ptr) -> i128 {
  %value = mem.load acquire system %p : !llvm.ptr -> i128
  return %value : i128
}

// The load may not pass the store.
func.func @store_then_load(%flag: !llvm.ptr, %one: i32, %p: !llvm.ptr) -> i128 {
  mem.store seq_cst system %one, %flag : !llvm.ptr -> i32
  %value = mem.load seq_cst system %p : !llvm.ptr -> i128
  return %value : i128
}

func.func @store_release(%p: !llvm.ptr, %v: i128) {
  mem.store release system %v, %p : !llvm.ptr -> i128
  return
}

func.func @store_seq_cst(%p: !llvm.ptr, %v: i128) {
  mem.store seq_cst system %v, %p : !llvm.ptr -> i128
  return
}

func.func @compare_exchange(%p: !llvm.ptr, %expected: i128, %v: i128) -> i1 {
  %old, %ok = mem.cmpxchg acq_rel acquire system %expected, %v, %p : !llvm.ptr -> i128
  return %ok : i1
}

func.func @add(%p: !llvm.ptr, %v: i128) -> i128 {
  %old = mem.rmw add relaxed system %v, %p : !llvm.ptr -> i128
  return %old : i128
}
