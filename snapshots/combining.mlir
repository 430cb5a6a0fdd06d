// Under `reduction`, a small memref gets a copy in workgroup memory, and any other a cache.
// TARGETS: metal-4.1 gfx942 sm_90
// FLAGS: --combine=on
module attributes {gpu.container_module} {
  gpu.module @kernels {
    // Its barrier keeps blocks from folding. Every thread reaches it, so another may follow.
    gpu.func @copy(%counts: memref<64xi32>, %i: index, %v: i32) kernel {
      gpu.barrier
      %old = mem.rmw add relaxed device %v, %counts[%i] assume(reduction) : memref<64xi32> -> i32
      gpu.return
    }

    // Here some threads may have returned, so the last ones to leave flush.
    gpu.func @cache(%highest: memref<?xf32>, %i: index, %v: f32, %on: i1) kernel {
      scf.if %on {
        gpu.barrier
        %old = mem.rmw fmaximum relaxed system %v, %highest[%i] assume(reduction) : memref<?xf32> -> f32
      }
      gpu.return
    }
  }
}
