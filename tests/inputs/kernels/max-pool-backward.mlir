// The gradient of a max pool, as convert-parallel-loops-to-gpu leaves it: a gpu.launch that captures
// its bounds, constants and views from the host function.
#pool_id = affine_map<(id)[step, start] -> (id * step + start)>
func.func @max_pool_backward(%dinput: memref<3x9x9xbf16>, %doutput: memref<3x4x4xbf16>, %argmax: memref<3x4x4xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %planes = memref.collapse_shape %dinput [[0], [1, 2]] : memref<3x9x9xbf16> into memref<3x81xbf16>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c3, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c4, %sz = %c1) {
    %channel = affine.apply #pool_id(%bx)[%c1, %c0]
    %h = affine.apply #pool_id(%ty)[%c1, %c0]
    %w = affine.apply #pool_id(%tx)[%c1, %c0]
    %position = memref.load %argmax[%channel, %h, %w] : memref<3x4x4xi64>
    %at = arith.index_cast %position : i64 to index
    %g = memref.load %doutput[%channel, %h, %w] : memref<3x4x4xbf16>
    %old = memref.atomic_rmw addf %g, %planes[%channel, %at] : (bf16, memref<3x81xbf16>) -> bf16
    gpu.terminator
  } {SCFToGPU_visited}
  return
}
