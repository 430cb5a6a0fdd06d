// The updates that threads.c races. Each takes the address of its own counter.
func.func @add_i8(%p: !llvm.ptr) {
  %one = arith.constant 1 : i8
  %old = mem.rmw add relaxed system %one, %p : !llvm.ptr -> i8
  return
}

func.func @add_i32(%p: !llvm.ptr) {
  %one = arith.constant 1 : i32
  %old = mem.rmw add seq_cst system %one, %p : !llvm.ptr -> i32
  return
}

// Adds 1 to each half.
func.func @add_i128(%p: !llvm.ptr) {
  %ones = arith.constant 0x10000000000000001 : i128
  %old = mem.rmw add acq_rel system %ones, %p : !llvm.ptr -> i128
  return
}

func.func @load_i128(%p: !llvm.ptr) -> i128 {
  %value = mem.load seq_cst system %p : !llvm.ptr -> i128
  return %value : i128
}

func.func @add_f32(%p: !llvm.ptr) {
  %one = arith.constant 1.0 : f32
  %old = mem.rmw fadd relaxed system %one, %p : !llvm.ptr -> f32
  return
}

func.func @triple_i64(%p: !llvm.ptr) {
  %three = arith.constant 3 : i64
  %old, %new = atomic.modify release system %p : !llvm.ptr -> i64 {
  ^bb0(%x: i64):
    %y = arith.muli %x, %three : i64
    atomic.yield %y : i64
  }
  return
}

func.func @try_lock(%p: !llvm.ptr) -> i32 {
  %free = arith.constant 0 : i32
  %held = arith.constant 1 : i32
  %old, %ok = mem.cmpxchg acquire relaxed system %free, %held, %p : !llvm.ptr -> i32
  %result = arith.extui %ok : i1 to i32
  return %result : i32
}

func.func @unlock(%p: !llvm.ptr) {
  %free = arith.constant 0 : i32
  mem.store release system %free, %p : !llvm.ptr -> i32
  return
}

// The control, which does lose updates.
func.func @racy_add_i32(%p: !llvm.ptr) {
  %one = arith.constant 1 : i32
  %old = mem.load relaxed system %p : !llvm.ptr -> i32
  %new = arith.addi %old, %one : i32
  mem.store relaxed system %new, %p : !llvm.ptr -> i32
  return
}
