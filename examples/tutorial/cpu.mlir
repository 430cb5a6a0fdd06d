// The loop of gpu.mlir as a function, which main.c calls from several threads.
func.func @histogram(%bins: !llvm.ptr, %data: !llvm.ptr, %first: i64, %end: i64, %step: i64) {
  %one = arith.constant 1 : i32
  scf.for %i = %first to %end step %step : i64 {
    %byte_address = llvm.getelementptr %data[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i8
    %byte = llvm.load %byte_address : !llvm.ptr -> i8
    %bin = arith.extui %byte : i8 to i64
    %bin_address = llvm.getelementptr %bins[%bin] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    %old, %new = atomic.modify seq_cst system %bin_address : !llvm.ptr -> i32 {
    ^bb0(%count: i32):
      %next = arith.addi %count, %one : i32
      atomic.yield %next : i32
    }
  }
  return
}
