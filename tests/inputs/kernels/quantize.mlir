// Casts to f8 with last step's scale, and records the largest magnitude for the next. In Mojo's
// style: pointers, and the index dialect.
gpu.module @kernels {
  gpu.func @quantize(%out: memref<?xf8E4M3FN>, %amax: !llvm.ptr, %x: !llvm.ptr, %scale: f32, %n: index) kernel {
    %limit = arith.constant 448.0 : f32
    %zero = arith.constant 0.0 : f32
    %lowest = arith.negf %limit : f32
    %block = gpu.block_id x
    %threads = gpu.block_dim x
    %blocks = gpu.grid_dim x
    %thread = gpu.thread_id x
    %base = index.mul %block, %threads
    %first = index.add %base, %thread
    %stride = index.mul %blocks, %threads
    %own = scf.for %i = %first to %n step %stride iter_args(%largest = %zero) -> f32 {
      %offset = index.casts %i : index to i64
      %at = llvm.getelementptr inbounds %x[%offset] : (!llvm.ptr, i64) -> !llvm.ptr, bf16
      %narrow = llvm.load %at : !llvm.ptr -> bf16
      %v = arith.extf %narrow : bf16 to f32
      %scaled = arith.mulf %v, %scale fastmath<contract> : f32
      %clamped = math.clampf %scaled to [%lowest, %limit] : f32
      %byte = arith.truncf %clamped : f32 to f8E4M3FN
      memref.store %byte, %out[%i] : memref<?xf8E4M3FN>
      %magnitude = math.absf %v : f32
      %larger = arith.maxnumf %largest, %magnitude : f32
      scf.yield %larger : f32
    }
    %largest = gpu.subgroup_reduce maxnumf %own cluster(size = 8) : (f32) -> f32
    %seven = index.constant 7
    %none = index.constant 0
    %place = index.and %thread, %seven
    %is_first = index.cmp eq(%place, %none)
    scf.if %is_first {
      %old = llvm.atomicrmw fmax %amax, %largest syncscope("device") monotonic : !llvm.ptr, f32
    }
    gpu.return
  }
}
