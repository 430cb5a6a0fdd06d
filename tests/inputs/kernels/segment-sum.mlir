// jax.ops.segment_sum, in the style of XLA's scatter emitter: flat pointers, indexing maps, and
// ids out of range that are dropped.
#segment_row = affine_map<(th, bl) -> ((bl * 128 + th) floordiv 12)>
#segment_column = affine_map<(th, bl) -> ((bl * 128 + th) mod 12)>
gpu.module @segment_sum_module {
  gpu.func @segment_sum(%ids: !llvm.ptr {llvm.align = 16 : index, llvm.noalias},
                        %updates: !llvm.ptr {llvm.align = 16 : index, llvm.noalias},
                        %out: !llvm.ptr {llvm.align = 256 : index, llvm.dereferenceable = 336 : index}) kernel {
    %c6 = arith.constant 6 : index
    %c12 = arith.constant 12 : index
    %c29 = arith.constant 29 : index
    %th = gpu.thread_id x {xla.range = [0 : index, 127 : index]}
    %bl = gpu.block_id x {xla.range = [0 : index, 2 : index]}
    %row = affine.apply #segment_row(%th, %bl)
    %column = affine.apply #segment_column(%th, %bl)
    %has_row = arith.cmpi sle, %row, %c29 : index
    scf.if %has_row {
      %row32 = arith.index_castui %row : index to i32
      %id_at = llvm.getelementptr inbounds %ids[0, %row32] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.array<30 x i32>
      %id = llvm.load %id_at invariant : !llvm.ptr -> i32
      %segment = arith.index_cast %id : i32 to index
      %in_bounds = arith.cmpi ule, %segment, %c6 : index
      scf.if %in_bounds {
        %from = affine.apply affine_map<(r, c) -> (r * 12 + c)>(%row, %column)
        %from32 = arith.index_castui %from : index to i32
        %update_at = llvm.getelementptr inbounds %updates[0, %from32] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.array<360 x f32>
        %update = llvm.load %update_at invariant : !llvm.ptr -> f32
        %start = arith.muli %segment, %c12 overflow<nsw> : index
        %to = arith.addi %start, %column overflow<nsw> : index
        %to32 = arith.index_castui %to : index to i32
        %out_at = llvm.getelementptr inbounds %out[0, %to32] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.array<84 x f32>
        %old = llvm.atomicrmw fadd %out_at, %update monotonic : !llvm.ptr, f32
      }
    }
    gpu.return
  }
}
