// The spreading step of a non-uniform FFT: each sample is turned by its phase and added to its cell.
gpu.module @kernels {
  gpu.func @gridding(%grid: memref<?xcomplex<f32>>, %samples: memref<?xcomplex<f32>>, %phases: memref<?xf32>,
                     %cells: memref<?xi32>) kernel {
    %i = gpu.global_id x
    %sample = memref.load %samples[%i] : memref<?xcomplex<f32>>
    %phase = memref.load %phases[%i] : memref<?xf32>
    %cos = math.cos %phase : f32
    %sin = math.sin %phase : f32
    %turn = complex.create %cos, %sin : complex<f32>
    %v = complex.mul %sample, %turn : complex<f32>
    %id = memref.load %cells[%i] : memref<?xi32>
    %cell = arith.index_cast %id : i32 to index
    %old, %new = atomic.modify relaxed device per_element %grid[%cell] : memref<?xcomplex<f32>> -> complex<f32> {
    ^bb0(%x: complex<f32>):
      %sum = complex.add %x, %v : complex<f32>
      atomic.yield %sum : complex<f32>
    }
    gpu.return
  }
}
