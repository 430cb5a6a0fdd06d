// Neighbouring lanes with one address update it as one, in kernels without a fence.
// TARGETS: sm_90 sm_80 gfx942 gfx1200
!floats = memref<1024xf32, #gpu.address_space<global>>
!halves = memref<1024xf16, #gpu.address_space<global>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @ticket(%counter: !llvm.ptr<1>, %out: !llvm.ptr<1>, %v: i32) kernel {
      %old = mem.rmw add relaxed device %v, %counter : !llvm.ptr<1> -> i32
      llvm.store %old, %out : i32, !llvm.ptr<1>
      gpu.return
    }

    gpu.func @after_a_fence(%counter: !llvm.ptr<1>, %v: i32) kernel {
      mem.fence release device
      %old = mem.rmw add relaxed device %v, %counter : !llvm.ptr<1> -> i32
      gpu.return
    }

    gpu.func @maximum(%m: !floats, %i: index, %v: f32) kernel {
      %old = mem.rmw fmax relaxed device %v, %m[%i] assume(no_nan, skip_unchanged) : !floats -> f32
      gpu.return
    }

    gpu.func @half_sum(%m: !halves, %i: index, %v: f16) kernel {
      %old = mem.rmw fadd relaxed device %v, %m[%i] assume(reassoc, float_neighbour) : !halves -> f16
      gpu.return
    }

    gpu.func @product(%m: !floats, %i: index, %v: f32) kernel {
      %old, %new = atomic.modify relaxed device %m[%i] : !floats -> f32 {
      ^bb0(%x: f32):
        %product = arith.mulf %x, %v : f32
        atomic.yield %product : f32
      }
      gpu.return
    }
  }
}
