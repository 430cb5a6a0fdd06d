// y += transpose(A) * x for a CSR matrix of f64, as the sparsifier writes it: a gather of four
// entries at a time, and index arrays of `index`.
gpu.module @sparse_kernels {
  gpu.func @sparse_transpose(%y: memref<?xf64>, %starts: memref<?xindex>, %columns: memref<?xindex>,
                             %values: memref<?xf64>, %x: memref<?xf64>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %zeros = arith.constant dense<0.0> : vector<4xf64>
    %lanes = arith.constant dense<[0, 1, 2, 3]> : vector<4xi32>
    %row = gpu.global_id x
    %next = arith.addi %row, %c1 : index
    %start = memref.load %starts[%row] : memref<?xindex>
    %end = memref.load %starts[%next] : memref<?xindex>
    %factor = memref.load %x[%row] : memref<?xf64>
    %factors = vector.broadcast %factor : f64 to vector<4xf64>
    scf.for %at = %start to %end step %c4 {
      %size = affine.min affine_map<(end, at) -> (4, end - at)>(%end, %at)
      %mask = vector.create_mask %size : vector<4xi1>
      %entries = vector.gather %values[%at] [%lanes], %mask, %zeros : memref<?xf64>, vector<4xi32>, vector<4xi1>, vector<4xf64> into vector<4xf64>
      %products = arith.mulf %entries, %factors : vector<4xf64>
      scf.for %lane = %c0 to %size step %c1 {
        %entry = arith.addi %at, %lane : index
        %column = memref.load %columns[%entry] : memref<?xindex>
        %product = vector.extract %products[%lane] : f64 from vector<4xf64>
        %old = memref.atomic_rmw addf %product, %y[%column] : (f64, memref<?xf64>) -> f64
      }
    }
    gpu.return
  }
}
