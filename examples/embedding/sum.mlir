memref.global "private" @total : memref<f32> = dense<0.0>

func.func @main() -> f32 {
  %total = memref.get_global @total : memref<f32>
  %half = arith.constant 0.5 : f32
  affine.for %i = 0 to 100 {
    %old = memref.atomic_rmw addf %half, %total[] : (f32, memref<f32>) -> f32
  }
  %sum = memref.load %total[] : memref<f32>
  return %sum : f32
}
