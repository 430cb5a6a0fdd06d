// Folds 3x3 patches, with stride 2 and padding 1, back into 2 images of 11x11. Written with affine ops.
#in_image = affine_set<(kh, kw)[oh, ow] : (oh * 2 + kh - 1 >= 0, 11 - oh * 2 - kh >= 0,
                                           ow * 2 + kw - 1 >= 0, 11 - ow * 2 - kw >= 0)>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @col2im(%image: memref<2x11x11xf32>, %columns: memref<18x36xf32>) kernel {
      %channel = gpu.block_id x
      %patch = gpu.thread_id x
      %oh, %ow = affine.delinearize_index %patch into (6, 6) : index, index
      %patches = memref.expand_shape %columns [[0, 1, 2], [3, 4]] output_shape [2, 3, 3, 6, 6]
          : memref<18x36xf32> into memref<2x3x3x6x6xf32>
      affine.for %kh = 0 to 3 {
        affine.for %kw = 0 to 3 {
          affine.if #in_image(%kh, %kw)[%oh, %ow] {
            %v = affine.load %patches[symbol(%channel), %kh, %kw, symbol(%oh), symbol(%ow)] : memref<2x3x3x6x6xf32>
            %h = affine.apply affine_map<(k)[o] -> (o * 2 + k - 1)>(%kh)[%oh]
            %w = affine.apply affine_map<(k)[o] -> (o * 2 + k - 1)>(%kw)[%ow]
            %old = memref.atomic_rmw addf %v, %image[%channel, %h, %w] : (f32, memref<2x11x11xf32>) -> f32
          }
        }
      }
      gpu.return
    }
  }
}
