// The denominators of a split softmax, in IREE's style: vector reads, a subgroup reduction, and
// one atomic for each subgroup.
!logits = memref<3x512xf16, #gpu.address_space<global>>
!row_values = memref<3xf32, #gpu.address_space<global>>
gpu.module @softmax_dispatch_0 {
  gpu.func @softmax_denominator(%arg0: !logits, %maxima: !row_values, %sums: !row_values) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %zero = arith.constant 0.0 : f32
    %pad = ub.poison : f16
    %logits = memref.assume_alignment %arg0, 64 : !logits
    %thread = gpu.thread_id x upper_bound 64
    %tile = gpu.block_id x upper_bound 2
    %row = gpu.block_id y upper_bound 3
    %column = affine.linearize_index disjoint [%tile, %thread, %c0] by (2, 64, 4) : index
    %halves = vector.transfer_read %logits[%row, %column], %pad {in_bounds = [true, true]} : !logits, vector<1x4xf16>
    %x = arith.extf %halves : vector<1x4xf16> to vector<1x4xf32>
    %max = vector.load %maxima[%row] : !row_values, vector<1xf32>
    %maxes = vector.broadcast %max : vector<1xf32> to vector<1x4xf32>
    %shifted = arith.subf %x, %maxes : vector<1x4xf32>
    %e = math.exp %shifted : vector<1x4xf32>
    %own = vector.multi_reduction <add>, %e, %zero [0, 1] : vector<1x4xf32> to f32
    %sum = gpu.subgroup_reduce add %own : (f32) -> f32
    %lane = gpu.lane_id
    %is_first = arith.cmpi eq, %lane, %c0 : index
    scf.if %is_first {
      %old = memref.atomic_rmw addf %sum, %sums[%row] : (f32, !row_values) -> f32
    }
    gpu.return
  }
}
