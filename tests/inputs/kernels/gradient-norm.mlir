// The sum of squares for gradient clipping, and whether any gradient has overflowed: masked vector
// reads, a butterfly of shuffles, then one atomic for each subgroup.
gpu.module @kernels {
  gpu.func @gradient_norm(%total: memref<f32>, %overflowed: memref<i1>, %gradients: memref<?xbf16>) kernel {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %one = arith.constant 1 : i32
    %true = arith.constant true
    %pad = arith.constant 0.0 : bf16
    %zeros = arith.constant dense<0.0> : vector<4xf32>
    %thread = gpu.global_id x
    %start = arith.muli %thread, %c4 : index
    %n = memref.dim %gradients, %c0 : memref<?xbf16>
    %left = arith.subi %n, %start : index
    %mask = vector.create_mask %left : vector<4xi1>
    %narrow = vector.mask %mask {
      vector.transfer_read %gradients[%start], %pad {in_bounds = [true]} : memref<?xbf16>, vector<4xbf16>
    } : vector<4xi1> -> vector<4xbf16>
    %g = arith.extf %narrow : vector<4xbf16> to vector<4xf32>
    %finite = math.isfinite %g : vector<4xf32>
    %all_finite = vector.reduction <and>, %finite : vector<4xi1> into i1
    scf.if %all_finite {
    } else {
      %was = memref.atomic_rmw ori %true, %overflowed[] : (i1, memref<i1>) -> i1
    }
    %kept = arith.select %finite, %g, %zeros : vector<4xi1>, vector<4xf32>
    %squares = arith.mulf %kept, %kept : vector<4xf32>
    %own = vector.reduction <add>, %squares fastmath<reassoc> : vector<4xf32> into f32
    %size = gpu.subgroup_size : index
    %lanes = arith.index_cast %size : index to i32
    %sum, %end = scf.while (%partial = %own, %offset = %one) : (f32, i32) -> (f32, i32) {
      %more = arith.cmpi ult, %offset, %lanes : i32
      scf.condition(%more) %partial, %offset : f32, i32
    } do {
    ^bb0(%partial: f32, %offset: i32):
      %other, %valid = gpu.shuffle xor %partial, %offset, %lanes : f32
      %both = arith.addf %partial, %other : f32
      %next = arith.shli %offset, %one : i32
      scf.yield %both, %next : f32, i32
    }
    %lane = gpu.lane_id
    %is_first = arith.cmpi eq, %lane, %c0 : index
    %old = mem.rmw fadd relaxed device %sum, %total[] if %is_first : memref<f32> -> f32
    gpu.return
  }
}
