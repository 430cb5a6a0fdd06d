// A program whose values change if a pass drops, merges or moves an atomic. It prints one value for
// each call of @report, which the call's comment gives.
func.func private @report(i32)

func.func private @add(%cell: memref<i32>, %v: i32) -> i32 {
  %old, %new = atomic.modify relaxed system %cell[] : memref<i32> -> i32 {
  ^bb0(%x: i32):
    %y = arith.addi %x, %v : i32
    atomic.yield %y : i32
  }
  return %old : i32
}

func.func private @multiply_below_100(%cell: memref<i32>, %v: i32) -> i32 {
  %old, %new = atomic.modify relaxed system %cell[] : memref<i32> -> i32 {
  ^bb0(%x: i32):
    %limit = arith.constant 100 : i32
    %y = arith.muli %x, %v : i32
    %fits = arith.cmpi ult, %y, %limit : i32
    atomic.yield %y if %fits : i32
  }
  return %new : i32
}

func.func @updates(%cell: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %two = arith.constant 2 : i32
  memref.store %two, %cell[] : memref<i32>

  // Unused, identical, and between identical plain loads.
  %before = memref.load %cell[] : memref<i32>
  %a = func.call @add(%cell, %two) : (memref<i32>, i32) -> i32
  %b = func.call @add(%cell, %two) : (memref<i32>, i32) -> i32
  %c = func.call @multiply_below_100(%cell, %two) : (memref<i32>, i32) -> i32
  %d = func.call @multiply_below_100(%cell, %two) : (memref<i32>, i32) -> i32
  %after = memref.load %cell[] : memref<i32>
  func.call @report(%before) : (i32) -> ()  // 2
  func.call @report(%after) : (i32) -> ()  // 24

  // Every operand is invariant.
  scf.for %i = %c0 to %c5 step %c1 {
    %e = func.call @multiply_below_100(%cell, %two) : (memref<i32>, i32) -> i32
  }
  affine.for %i = 0 to 5 {
    %f = func.call @add(%cell, %two) : (memref<i32>, i32) -> i32
  }
  %looped = memref.load %cell[] : memref<i32>
  func.call @report(%looped) : (i32) -> ()  // 106

  // Identical atomic loads, around a plain store.
  %first = mem.load relaxed system %cell[] : memref<i32> -> i32
  memref.store %two, %cell[] : memref<i32>
  %second = mem.load relaxed system %cell[] : memref<i32> -> i32
  func.call @report(%first) : (i32) -> ()  // 106
  func.call @report(%second) : (i32) -> ()  // 2
  return
}

func.func @main() -> i32 {
  %cell = memref.get_global @cell : memref<i32>
  func.call @updates(%cell) : (memref<i32>) -> ()

  // The slot would be promoted to a register, but for the atomic.
  %zero = arith.constant 0 : i32
  %seven = arith.constant 7 : i32
  %slot = memref.alloca() : memref<i32>
  memref.store %seven, %slot[] : memref<i32>
  %old = func.call @add(%slot, %seven) : (memref<i32>, i32) -> i32
  %sum = memref.load %slot[] : memref<i32>
  func.call @report(%sum) : (i32) -> ()  // 14
  return %zero : i32
}

memref.global @cell : memref<i32> = dense<0>
