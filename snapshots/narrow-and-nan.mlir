// A byte's add repairs its carries, and float extrema keep their NaNs with integer instructions.
// TARGETS: metal-4.1 gfx942 sm_80
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @count(%counts: memref<256xi8>, %i: index, %v: i8) kernel {
      %old = mem.rmw add relaxed device %v, %counts[%i] assume(reduction) : memref<256xi8> -> i8
      gpu.return
    }

    gpu.func @greatest(%p: !llvm.ptr<1>, %v: f32) kernel {
      %old = mem.rmw fmaximum relaxed device %v, %p assume(reduction) : !llvm.ptr<1> -> f32
      gpu.return
    }

    gpu.func @least_with_no_promise(%p: !llvm.ptr<1>, %v: f32) kernel {
      %old = mem.rmw fminimum relaxed device %v, %p : !llvm.ptr<1> -> f32
      gpu.return
    }
  }
}
