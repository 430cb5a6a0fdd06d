// TARGETS: metal-4.1 gfx942 sm_90
// out[index[t]] += value[t], one update for each thread. The same file compiles for every GPU target.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @scatter_add(%out: memref<1048576xf32, #gpu.address_space<global>>,
                          %index: memref<16777216xi32, #gpu.address_space<global>>,
                          %value: memref<16777216xf32, #gpu.address_space<global>>) kernel {
      %block = gpu.block_id x
      %size = gpu.block_dim x
      %lane = gpu.thread_id x
      %base = arith.muli %block, %size : index
      %t = arith.addi %base, %lane : index
      %k = memref.load %index[%t] : memref<16777216xi32, #gpu.address_space<global>>
      %i = arith.index_cast %k : i32 to index
      %v = memref.load %value[%t] : memref<16777216xf32, #gpu.address_space<global>>
      %old, %new = atomic.modify relaxed device %out[%i] : memref<1048576xf32, #gpu.address_space<global>> -> f32 {
      ^bb0(%x: f32):
        %sum = arith.addf %x, %v : f32
        atomic.yield %sum : f32
      }
      gpu.return
    }
  }
}
