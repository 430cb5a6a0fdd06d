// A block for each row and a thread for each column. The weight's and the bias's gradients are
// summed over the rows.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @layer_norm_backward(%dx: memref<?x?xf16>, %dweight: memref<?xf32>, %dbias: memref<?xf32>,
                                  %dy: memref<?x?xf16>, %x: memref<?x?xf16>, %weight: memref<?xf16>,
                                  %means: memref<?xf32>, %variances: memref<?xf32>, %epsilon: f32) kernel {
      %c1 = arith.constant 1 : index
      %row = gpu.block_id x
      %column = gpu.thread_id x
      %width = memref.dim %x, %c1 : memref<?x?xf16>
      %width_int = arith.index_cast %width : index to i64
      %n = arith.sitofp %width_int : i64 to f32
      %mean = memref.load %means[%row] : memref<?xf32>
      %variance = memref.load %variances[%row] : memref<?xf32>
      %padded = arith.addf %variance, %epsilon : f32
      %rstd = math.rsqrt %padded : f32
      %x_half = memref.load %x[%row, %column] : memref<?x?xf16>
      %dy_half = memref.load %dy[%row, %column] : memref<?x?xf16>
      %w_half = memref.load %weight[%column] : memref<?xf16>
      %xv = arith.extf %x_half : f16 to f32
      %dyv = arith.extf %dy_half : f16 to f32
      %w = arith.extf %w_half : f16 to f32
      %centred = arith.subf %xv, %mean : f32
      %xhat = arith.mulf %centred, %rstd : f32
      %wdy = arith.mulf %w, %dyv : f32
      %product = arith.mulf %xhat, %wdy : f32
      %sum1 = gpu.all_reduce add %product uniform {} : (f32) -> f32
      %sum2 = gpu.all_reduce add %wdy uniform {} : (f32) -> f32
      %both = math.fma %xhat, %sum1, %sum2 : f32
      %correction = arith.divf %both, %n : f32
      %difference = arith.subf %wdy, %correction : f32
      %gradient = arith.mulf %difference, %rstd : f32
      %narrow = arith.truncf %gradient : f32 to f16
      memref.store %narrow, %dx[%row, %column] : memref<?x?xf16>
      %dw = arith.mulf %dyv, %xhat : f32
      %0 = memref.atomic_rmw addf %dw, %dweight[%column] : (f32, memref<?xf32>) -> f32
      %1 = memref.atomic_rmw addf %dyv, %dbias[%column] : (f32, memref<?xf32>) -> f32
      gpu.return
    }
  }
}
