// torch.nonzero without its order, as one host function with a gpu.launch.
func.func @compaction(%x: memref<?xf32>, %count: memref<i32>, %positions: memref<?xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %blocks = index.ceildivu %n, %c64
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %base = index.mul %bx, %sx
    %i = index.add %base, %tx
    %inside = index.cmp ult(%i, %n)
    %keep = scf.if %inside -> i1 {
      %zero = arith.constant 0.0 : f32
      %v = memref.load %x[%i] : memref<?xf32>
      %nonzero = arith.cmpf une, %v, %zero : f32
      scf.yield %nonzero : i1
    } else {
      %false = index.bool.constant false
      scf.yield %false : i1
    }
    scf.if %keep {
      %one = arith.constant 1 : i32
      %place = memref.atomic_rmw addi %one, %count[] : (i32, memref<i32>) -> i32
      %at = index.castu %place : i32 to index
      %position = index.castu %i : index to i64
      memref.store %position, %positions[%at] : memref<?xi64>
    }
    gpu.terminator
  }
  return
}
