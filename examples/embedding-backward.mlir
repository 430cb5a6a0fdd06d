// The gradient of an embedding table: table[tokens[n], :] += gradients[n, :]. Launch 32 threads
// for each token, in workgroups of 256; each thread adds four columns.
//
// `per_element` asks only that each column be indivisible, so sm_90 uses one vector instruction and
// the others four scalar ones. The table must be aligned to 16 bytes. Nothing reads it until the
// kernel ends, so `relaxed` is enough, and any workgroup may hold the same token, so the scope is
// `device`. `reduction` and `reassoc` allow summing a frequent token's gradients on chip first, as
// sm_90 does. The other promises say that the table is ordinary memory of this GPU, as from hipMalloc.
// TARGETS: metal-4.1 gfx942 sm_90
!table = memref<1024x128xf32, #gpu.address_space<global>>
!tokens = memref<4096xi32, #gpu.address_space<global>>
!gradients = memref<4096x128xf32, #gpu.address_space<global>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @embedding_backward(%table: !table, %tokens: !tokens, %gradients: !gradients) kernel {
      %four = arith.constant 4 : index
      %per_token = arith.constant 32 : index
      %t = gpu.global_id x
      %n = arith.divui %t, %per_token : index
      %part = arith.remui %t, %per_token : index
      %column = arith.muli %part, %four : index
      %token = memref.load %tokens[%n] : !tokens
      %row = arith.index_castui %token : i32 to index
      %gradient = vector.load %gradients[%n, %column] : !gradients, vector<4xf32>
      %old, %new = atomic.modify relaxed device per_element %table[%row, %column]
          assume(reduction, reassoc, coarse_grained, not_remote) : !table -> vector<4xf32> {
      ^bb0(%x: vector<4xf32>):
        %sum = arith.addf %x, %gradient : vector<4xf32>
        atomic.yield %sum : vector<4xf32>
      }
      gpu.return
    }
  }
}
