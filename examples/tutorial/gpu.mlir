!bins = memref<256xi32>
!data = memref<16777216xi8>

gpu.module @kernels {
  gpu.func @histogram(%bins: !bins, %data: !data) kernel {
    // Each thread takes the bytes at first, first + step, and so on.
    %first = gpu.global_id x
    %blocks = gpu.grid_dim x
    %threads = gpu.block_dim x
    %step = arith.muli %blocks, %threads : index
    %end = arith.constant 16777216 : index
    %one = arith.constant 1 : i32
    scf.for %i = %first to %end step %step {
      %byte = memref.load %data[%i] : !data
      %bin = arith.index_castui %byte : i8 to index
      %old, %new = atomic.modify seq_cst system %bins[%bin] : !bins -> i32 {
      ^bb0(%count: i32):
        %next = arith.addi %count, %one : i32
        atomic.yield %next : i32
      }
    }
    gpu.return
  }
}
