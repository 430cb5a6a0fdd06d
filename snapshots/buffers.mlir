// On a buffer, the instruction itself carries the scope, and fences carry the ordering.
// TARGETS: gfx942 gfx1100 gfx1250
!buffer = memref<1024xi32, #amdgpu.address_space<fat_raw_buffer>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @count(%counts: memref<1024xi32, #gpu.address_space<global>>, %v: i32) kernel {
      %buffer = amdgpu.fat_raw_buffer_cast %counts
          : memref<1024xi32, #gpu.address_space<global>> to !buffer
      %i = gpu.thread_id x
      %old = mem.rmw add acq_rel system %v, %buffer[%i] : !buffer -> i32
      %before = mem.rmw nand relaxed device %old, %buffer[%i] : !buffer -> i32
      gpu.return
    }
  }
}
