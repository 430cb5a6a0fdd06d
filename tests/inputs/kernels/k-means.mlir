// One step of k-means on points of 4 coordinates. A block sums its points in dynamic workgroup memory.
!bytes = memref<?xi8, #gpu.address_space<workgroup>>
!partial_sums = memref<?x4xf32, #gpu.address_space<workgroup>>
!flat_sums = memref<?xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @k_means(%sums: memref<?x4xf32>, %points: memref<?x4xf32>, %centres: memref<?x4xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %zero = arith.constant 0.0 : f32
    %far = arith.constant 0x7F800000 : f32
    %unknown = ub.poison : index
    %thread = gpu.thread_id x
    %threads = gpu.block_dim x
    %i = gpu.global_id x
    %k = memref.dim %centres, %c0 : memref<?x4xf32>
    %bytes = gpu.dynamic_shared_memory : !bytes
    %partial = memref.view %bytes[%c0][%k] : !bytes to !partial_sums
    %flat = memref.collapse_shape %partial [[0, 1]] : !partial_sums into !flat_sums
    %size = memref.dim %flat, %c0 : !flat_sums
    scf.for %j = %thread to %size step %threads {
      memref.store %zero, %flat[%j] : !flat_sums
    }
    gpu.barrier
    %nearest, %least = scf.for %c = %c0 to %k step %c1 iter_args(%best = %unknown, %shortest = %far) -> (index, f32) {
      %square = scf.parallel (%d) = (%c0) to (%c4) step (%c1) init (%zero) -> f32 {
        %p = memref.load %points[%i, %d] : memref<?x4xf32>
        %q = memref.load %centres[%c, %d] : memref<?x4xf32>
        %gap = arith.subf %p, %q : f32
        %two = arith.constant 2 : i32
        %term = math.fpowi %gap, %two : f32, i32
        scf.reduce(%term : f32) {
        ^bb0(%a: f32, %b: f32):
          %both = arith.addf %a, %b : f32
          scf.reduce.return %both : f32
        }
      }
      %distance = math.sqrt %square : f32
      %is_nearer = arith.cmpf olt, %distance, %shortest : f32
      %which = arith.select %is_nearer, %c, %best : index
      %shorter = arith.minimumf %distance, %shortest : f32
      scf.yield %which, %shorter : index, f32
    }
    scf.for %d = %c0 to %c4 step %c1 {
      %p = memref.load %points[%i, %d] : memref<?x4xf32>
      %old = memref.atomic_rmw addf %p, %partial[%nearest, %d] : (f32, !partial_sums) -> f32
    }
    gpu.barrier
    %out = memref.collapse_shape %sums [[0, 1]] : memref<?x4xf32> into memref<?xf32>
    scf.for %j = %thread to %size step %threads {
      %v = memref.load %flat[%j] : !flat_sums
      %old = memref.atomic_rmw addf %v, %out[%j] : (f32, memref<?xf32>) -> f32
    }
    gpu.return
  }
}
