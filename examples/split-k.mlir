// c += a × b, with the long dimension split among workgroups. Launch 64 × 16 workgroups, a row and a
// slice each, of 64 threads, a column each.
//
// A thread sums its slice privately and adds once. Slices arrive in any order, so the rounding may
// differ from run to run. Nothing reads `c` until the kernel ends, so `relaxed` is enough, and the
// slices are in different workgroups, so the scope is `device`. The promises say that `c` is
// ordinary memory of this GPU, as from hipMalloc; without them gfx90a needs a loop.
// TARGETS: metal-4.1 gfx90a sm_90
!c = memref<64x64xf32, #gpu.address_space<global>>
!a = memref<64x4096xf32, #gpu.address_space<global>>
!b = memref<4096x64xf32, #gpu.address_space<global>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @split_k(%c: !c, %a: !a, %b: !b) kernel {
      %one = arith.constant 1 : index
      %length = arith.constant 256 : index
      %zero = arith.constant 0.0 : f32
      %row = gpu.block_id x
      %slice = gpu.block_id y
      %column = gpu.thread_id x
      %begin = arith.muli %slice, %length : index
      %end = arith.addi %begin, %length : index
      %partial = scf.for %k = %begin to %end step %one iter_args(%sum = %zero) -> f32 {
        %left = memref.load %a[%row, %k] : !a
        %right = memref.load %b[%k, %column] : !b
        %next = math.fma %left, %right, %sum : f32
        scf.yield %next : f32
      }
      %old, %new = atomic.modify relaxed device %c[%row, %column]
          assume(coarse_grained, not_remote) : !c -> f32 {
      ^bb0(%x: f32):
        %total = arith.addf %x, %partial : f32
        atomic.yield %total : f32
      }
      gpu.return
    }
  }
}
