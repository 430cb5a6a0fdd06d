// The bias gradient behind a GELU, in the style of Triton lowered through linalg: a block is a
// reinterpret_cast of a flat buffer, copied to a scratch buffer up to the row's end.
!gelu_block = memref<8xf32, strided<[1], offset: ?>>
!gelu_part = memref<?xf32, strided<[1], offset: ?>>
#each = affine_map<(i) -> (i)>
gpu.module @kernels {
  gpu.func @bias_gradient(%dbias: memref<?xf32>, %x: memref<?xf32>, %width: i32) kernel {
    %c8 = arith.constant 8 : index
    %zero = arith.constant 0.0 : f32
    %half = arith.constant 0.5 : f32
    %minus_half = arith.constant -0.5 : f32
    %root_half = arith.constant 0.707106769 : f32
    %peak = arith.constant 0.398942292 : f32
    %row = gpu.thread_id x
    %block = gpu.block_id x
    %n = arith.index_cast %width : i32 to index
    %column = arith.muli %block, %c8 : index
    %start = arith.muli %row, %n : index
    %offset = arith.addi %start, %column : index
    %left = arith.subi %n, %column : index
    %size = arith.minsi %left, %c8 : index
    %from = memref.reinterpret_cast %x to offset: [%offset], sizes: [8], strides: [1] : memref<?xf32> to !gelu_block
    %to = memref.reinterpret_cast %dbias to offset: [%column], sizes: [8], strides: [1] : memref<?xf32> to !gelu_block
    %scratch = memref.alloc() : memref<8xf32>
    linalg.fill ins(%zero : f32) outs(%scratch : memref<8xf32>)
    %from_part = memref.subview %from[0] [%size] [1] : !gelu_block to !gelu_part
    %scratch_part = memref.subview %scratch[0] [%size] [1] : memref<8xf32> to memref<?xf32, strided<[1]>>
    memref.copy %from_part, %scratch_part : !gelu_part to memref<?xf32, strided<[1]>>
    linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
        ins(%scratch : memref<8xf32>) outs(%scratch : memref<8xf32>) {
    ^bb0(%v: f32, %unused: f32):
      %scaled = arith.mulf %v, %root_half : f32
      %erf = math.erf %scaled : f32
      %cdf = math.fma %erf, %half, %half : f32
      %square = arith.mulf %v, %v : f32
      %exponent = arith.mulf %square, %minus_half : f32
      %bell = math.exp %exponent : f32
      %pdf = arith.mulf %bell, %peak : f32
      %slope = math.fma %v, %pdf, %cdf : f32
      linalg.yield %slope : f32
    }
    linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%scratch_part : memref<?xf32, strided<[1]>>) {
    ^bb0(%slope: f32):
      %i = linalg.index 0 : index
      %old = memref.atomic_rmw addf %slope, %to[%i] : (f32, !gelu_block) -> f32
      linalg.yield %slope : f32
    }
    memref.dealloc %scratch : memref<8xf32>
    gpu.return
  }
}
