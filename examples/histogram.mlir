// Counts bytes: bins[data[t]] += 1, one byte for each thread.
//
// The body folds to one native add. Only the end of the kernel publishes the counts, so `relaxed`
// is enough. All workgroups share the bins, so the scope is `device`. `reduction` promises that
// the kernel does nothing else with them, so on sm_90 a workgroup counts in a copy of its own.
// TARGETS: metal-4.1 gfx942 sm_90
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @histogram(%bins: memref<256xi32, #gpu.address_space<global>>,
                        %data: memref<1048576xi8, #gpu.address_space<global>>) kernel {
      %block = gpu.block_id x
      %size = gpu.block_dim x
      %lane = gpu.thread_id x
      %base = arith.muli %block, %size : index
      %t = arith.addi %base, %lane : index
      %byte = memref.load %data[%t] : memref<1048576xi8, #gpu.address_space<global>>
      %bin = arith.index_castui %byte : i8 to index
      %one = arith.constant 1 : i32
      %old, %new = atomic.modify relaxed device %bins[%bin] assume(reduction)
          : memref<256xi32, #gpu.address_space<global>> -> i32 {
      ^bb0(%count: i32):
        %next = arith.addi %count, %one : i32
        atomic.yield %next : i32
      }
      gpu.return
    }
  }
}
