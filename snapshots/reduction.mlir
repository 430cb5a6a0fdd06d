// Under `reduction`, Metal adds 64 bits as two halves, and a 16-bit add is packed inside its memref.
// TARGETS: metal-4.1 gfx942 sm_80
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @count(%counts: memref<256xi64>, %i: index, %v: i64) kernel {
      %old, %new = atomic.modify relaxed device %counts[%i] assume(reduction) : memref<256xi64> -> i64 {
      ^bb0(%x: i64):
        %y = arith.addi %x, %v : i64
        atomic.yield %y : i64
      }
      gpu.return
    }

    gpu.func @clear_bits(%set: !llvm.ptr<1>, %v: i64, %on: i1) kernel {
      %old = mem.rmw and relaxed device %v, %set if %on assume(reduction) : !llvm.ptr<1> -> i64
      gpu.return
    }

    gpu.func @half_sum(%sums: memref<255xf16>, %i: index, %v: f16) kernel {
      %old = mem.rmw fadd relaxed device %v, %sums[%i] assume(reduction) : memref<255xf16> -> f16
      gpu.return
    }
  }
}
