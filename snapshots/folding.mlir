// A body that is one operation on the old value becomes one instruction.
// TARGETS: metal-4.1 gfx942 x86-64-v3 sm_90
!global = !llvm.ptr<1>

func.func @new_value(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify relaxed device %p : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.addi %x, %v : i32
    atomic.yield %y : i32
  }
  return %new : i32
}

func.func @old_value_second(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify relaxed device %p : !global -> i32 {
  ^bb0(%x: i32):
    %y = arith.maxui %v, %x : i32
    atomic.yield %y : i32
  }
  return %old : i32
}

func.func @hoisted_operand(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify relaxed device %p : !global -> i32 {
  ^bb0(%x: i32):
    %square = arith.muli %v, %v : i32
    %y = arith.subi %x, %square : i32
    atomic.yield %y : i32
  }
  return %old : i32
}

func.func @exchange(%p: !global, %v: i32) -> i32 {
  %old, %new = atomic.modify relaxed device %p : !global -> i32 {
  ^bb0(%x: i32):
    atomic.yield %v : i32
  }
  return %old : i32
}
