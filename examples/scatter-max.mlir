// out[index[t]] = max(out[index[t]], values[t]), one value for each thread. `out` starts at -inf.
//
// `reduction` promises that the kernel does nothing else with `out`. That turns a compare-exchange
// loop into a load and an integer min or max, which still keep NaNs, and on sm_90 a workgroup first
// finds its own maxima. Nothing synchronises through `out`, so the op is `relaxed`. All workgroups
// share it, so the scope is `device`.
// TARGETS: metal-4.1 gfx942 sm_90
!out = memref<1024xf32, #gpu.address_space<global>>
!index = memref<1048576xi32, #gpu.address_space<global>>
!values = memref<1048576xf32, #gpu.address_space<global>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @scatter_max(%out: !out, %index: !index, %values: !values) kernel {
      %t = gpu.global_id x
      %slot = memref.load %index[%t] : !index
      %i = arith.index_castui %slot : i32 to index
      %value = memref.load %values[%t] : !values
      %old, %new = atomic.modify relaxed device %out[%i] assume(reduction) : !out -> f32 {
      ^bb0(%x: f32):
        %larger = arith.maximumf %x, %value : f32
        atomic.yield %larger : f32
      }
      gpu.return
    }
  }
}
