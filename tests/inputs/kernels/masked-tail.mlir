// index_add of rows of f16, four columns to a thread, as Triton would block it. Rows are 24 apart,
// and only their first `width` columns count.
gpu.module @kernels {
  gpu.func @masked_tail(%out: memref<?x24xf16>, %index: memref<?xi32>, %source: memref<?x24xf16>, %width: index) kernel {
    %c4 = arith.constant 4 : index
    %zeros = arith.constant dense<0.0> : vector<4xf16>
    %thread = gpu.thread_id x
    %row = gpu.global_id y
    %column = arith.muli %thread, %c4 : index
    %left = arith.subi %width, %column : index
    %mask = vector.create_mask %left : vector<4xi1>
    %v = vector.maskedload %source[%row, %column], %mask, %zeros : memref<?x24xf16>, vector<4xi1>, vector<4xf16> into vector<4xf16>
    %id = memref.load %index[%row] : memref<?xi32>
    %target = arith.index_cast %id : i32 to index
    %old, %new = atomic.modify relaxed device per_element %out[%target, %column] if %mask : memref<?x24xf16> -> vector<4xf16> {
    ^bb0(%x: vector<4xf16>):
      %sum = arith.addf %x, %v : vector<4xf16>
      atomic.yield %sum : vector<4xf16>
    }
    gpu.return
  }
}
