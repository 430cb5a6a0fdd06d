// The sums and counts of scatter_reduce(reduce="mean"), in torch-mlir's style: negative indices
// wrap, bounds are asserted, and the source may be any view.
!any_view = memref<?x?xf16, strided<[?, ?], offset: ?>>
module attributes {gpu.container_module, torch.debug_module_name = "ScatterMean"} {
  gpu.module @forward_kernel {
    gpu.func @scatter_mean(%sums: memref<?x?xf16>, %counts: memref<?xi32>, %index: memref<?xi64>, %source: !any_view) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c0_i64 = arith.constant 0 : i64
      %c1_i32 = arith.constant 1 : i32
      %column = gpu.thread_id x
      %row = gpu.global_id y
      %rows = memref.dim %source, %c0 : !any_view
      %inside = arith.cmpi slt, %row, %rows : index
      scf.if %inside {
        %size = memref.dim %sums, %c0 : memref<?x?xf16>
        %size_i64 = arith.index_cast %size : index to i64
        %given = memref.load %index[%row] : memref<?xi64>
        %is_negative = arith.cmpi slt, %given, %c0_i64 : i64
        %wrapped = arith.addi %given, %size_i64 : i64
        %chosen = arith.select %is_negative, %wrapped, %given : i64
        %is_valid = arith.cmpi ult, %chosen, %size_i64 : i64
        cf.assert %is_valid, "index out of bounds"
        %target = arith.index_cast %chosen : i64 to index
        %v = memref.load %source[%row, %column] : !any_view
        %0 = memref.generic_atomic_rmw %sums[%target, %column] : memref<?x?xf16> {
        ^bb0(%old: f16):
          %sum = arith.addf %old, %v : f16
          memref.atomic_yield %sum : f16
        }
        %is_first = arith.cmpi eq, %column, %c0 : index
        scf.if %is_first {
          %1 = memref.atomic_rmw addi %c1_i32, %counts[%target] : (i32, memref<?xi32>) -> i32
        }
      }
      gpu.return
    }
  }
}
