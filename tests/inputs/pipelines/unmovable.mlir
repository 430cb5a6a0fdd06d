// Each op is unused, repeated and invariant in its loop, and must stay as it is.
func.func private @accesses(%p: memref<4xi32>, %i: index, %v: i32) {
  memref.store %v, %p[%i] : memref<4xi32>
  %a = mem.load relaxed device %p[%i] : memref<4xi32> -> i32
  %b = mem.load relaxed device %p[%i] : memref<4xi32> -> i32
  mem.store relaxed device %v, %p[%i] : memref<4xi32> -> i32
  mem.store relaxed device %v, %p[%i] : memref<4xi32> -> i32
  mem.fence seq_cst device
  mem.fence seq_cst device
  %c, %d = mem.cmpxchg relaxed relaxed device %v, %v, %p[%i] : memref<4xi32> -> i32
  %e, %f = mem.cmpxchg relaxed relaxed device %v, %v, %p[%i] : memref<4xi32> -> i32
  memref.store %v, %p[%i] : memref<4xi32>
  %g, %h = atomic.modify relaxed device %p[%i] : memref<4xi32> -> i32 {
  ^bb0(%x: i32):
    %y = arith.addi %x, %v : i32
    atomic.yield %y : i32
  }
  %j = mem.rmw add relaxed device %v, %p[%i] : memref<4xi32> -> i32
  %k, %l = atomic.modify relaxed device %p[%i] : memref<4xi32> -> i32 {
  ^bb0(%x: i32):
    %y = arith.muli %x, %v : i32
    atomic.yield %y : i32
  }
  memref.store %v, %p[%i] : memref<4xi32>
  return
}

func.func @repeat(%p: memref<4xi32>, %i: index, %n: index, %v: i32) {
  scf.for %trip = %i to %n step %n {
    func.call @accesses(%p, %i, %v) : (memref<4xi32>, index, i32) -> ()
  }
  return
}
