// One pass of a radix top-k: counts the second byte of the keys whose first byte is `prefix`.
// As in IREE, workgroup memory is a memref.alloc.
!digit_counts = memref<256xi32, #gpu.address_space<workgroup>>
gpu.module @topk_dispatch_0 {
  gpu.func @radix_histogram(%histogram: memref<256xi32>, %scores: memref<?xf32>, %prefix: i32) kernel {
    %c0 = arith.constant 0 : index
    %c256 = arith.constant 256 : index
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %c16 = arith.constant 16 : i32
    %c24 = arith.constant 24 : i32
    %c31 = arith.constant 31 : i32
    %sign = arith.constant 0x80000000 : i32
    %thread = gpu.thread_id x
    %threads = gpu.block_dim x
    %block = gpu.block_id x
    %blocks = gpu.grid_dim x
    %counts = memref.alloc() : !digit_counts
    scf.for %digit = %thread to %c256 step %threads {
      memref.store %zero, %counts[%digit] : !digit_counts
    }
    gpu.barrier
    %n = memref.dim %scores, %c0 : memref<?xf32>
    %share = arith.ceildivui %n, %blocks : index
    %start = affine.apply affine_map<()[b, s, t] -> (b * s + t)>()[%block, %share, %thread]
    %end = affine.min affine_map<()[b, s, n] -> (b * s + s, n)>()[%block, %share, %n]
    scf.for %i = %start to %end step %threads {
      %score = memref.load %scores[%i] : memref<?xf32>
      %bits = arith.bitcast %score : f32 to i32
      %negative = arith.shrsi %bits, %c31 : i32
      %flip = arith.ori %negative, %sign : i32
      %key = arith.xori %bits, %flip : i32
      %first = arith.shrui %key, %c24 : i32
      %matches = arith.cmpi eq, %first, %prefix : i32
      %upper = arith.shrui %key, %c16 : i32
      %second = arith.trunci %upper : i32 to i8
      %digit = arith.index_castui %second : i8 to index
      scf.if %matches {
        %old = memref.atomic_rmw addi %one, %counts[%digit] : (i32, !digit_counts) -> i32
      }
    }
    gpu.barrier
    scf.for %digit = %thread to %c256 step %threads {
      %count = memref.load %counts[%digit] : !digit_counts
      %old = memref.atomic_rmw addi %count, %histogram[%digit] : (i32, memref<256xi32>) -> i32
    }
    memref.dealloc %counts : !digit_counts
    gpu.return
  }
}
