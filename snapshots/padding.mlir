// Sub-word atomics go through their word, so allocations that end inside one are padded.
// TARGETS: metal-4.1 gfx942 sm_90
module attributes {gpu.container_module} {
  gpu.module @kernels {
    memref.global "private" @flags : memref<5xi8, #gpu.address_space<workgroup>> = uninitialized
    memref.global "private" @untouched : memref<5xi8, #gpu.address_space<workgroup>> = uninitialized
    llvm.mlir.global internal @raw() {addr_space = 3 : i32} : !llvm.array<3 x i16>

    gpu.func @last_half(%v: f16)
        workgroup(%tile: memref<3x5xf16, #gpu.address_space<workgroup>>) kernel {
      %row = arith.constant 2 : index
      %column = arith.constant 4 : index
      %old = mem.rmw fmax relaxed workgroup %v, %tile[%row, %column]
          : memref<3x5xf16, #gpu.address_space<workgroup>> -> f16
      gpu.return
    }

    gpu.func @globals(%v: i8, %w: i16) kernel {
      %last = arith.constant 4 : index
      %flags = memref.get_global @flags : memref<5xi8, #gpu.address_space<workgroup>>
      %a = mem.rmw or relaxed workgroup %v, %flags[%last]
          : memref<5xi8, #gpu.address_space<workgroup>> -> i8
      %raw = llvm.mlir.addressof @raw : !llvm.ptr<3>
      %b = mem.rmw and relaxed workgroup %w, %raw : !llvm.ptr<3> -> i16
      gpu.return
    }
  }
}
