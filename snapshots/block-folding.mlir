// Under `reduction`, one block does the work of several, and a thread's adjacent adds are packed.
// TARGETS: sm_90
// FLAGS: --explain
module attributes {gpu.container_module} {
  gpu.module @kernels {
    // The loads of a batch of blocks come before its updates.
    gpu.func @folded(%counts: memref<64xi32>, %keys: memref<?xi8>, %n: index) kernel {
      %t = gpu.global_id x
      %is_inside = arith.cmpi ult, %t, %n : index
      scf.if %is_inside {
        %key = memref.load %keys[%t] : memref<?xi8>
        %i = arith.index_castui %key : i8 to index
        %one = arith.constant 1 : i32
        %old = mem.rmw add relaxed device %one, %counts[%i] assume(reduction) : memref<64xi32> -> i32
      }
      gpu.return
    }

    // Packing regroups no sum, so it needs no `reassoc`.
    gpu.func @packed(%points: memref<?x2xf32>, %i: index, %dx: f32, %dy: f32) kernel {
      %x = arith.constant 0 : index
      %y = arith.constant 1 : index
      %old_x = mem.rmw fadd relaxed device %dx, %points[%i, %x] assume(reduction) : memref<?x2xf32> -> f32
      %old_y = mem.rmw fadd relaxed device %dy, %points[%i, %y] assume(reduction) : memref<?x2xf32> -> f32
      gpu.return
    }
  }
}
