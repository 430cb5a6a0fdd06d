// out[index[i]] = logaddexp(out[index[i]], x[i]), in one pass.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    func.func private @logaddexp(%a: f32, %b: f32) -> f32 {
      %high = arith.maximumf %a, %b : f32
      %low = arith.minimumf %a, %b : f32
      %gap = arith.subf %low, %high : f32
      %ratio = math.exp %gap : f32
      %extra = math.log1p %ratio : f32
      %sum = arith.addf %high, %extra : f32
      return %sum : f32
    }
    gpu.func @scatter_logsumexp(%out: memref<?xf32>, %index: memref<?xi64>, %x: memref<?xf32>, %n: i32) kernel {
      %i = gpu.global_id x
      %count = index.casts %n : i32 to index
      %inside = index.cmp ult(%i, %count)
      scf.if %inside {
        %wide = memref.load %index[%i] : memref<?xi64>
        %slot = index.casts %wide : i64 to index
        %v = memref.load %x[%i] : memref<?xf32>
        %was, %new = atomic.modify relaxed device %out[%slot] : memref<?xf32> -> f32 {
        ^bb0(%old: f32):
          %sum = func.call @logaddexp(%old, %v) : (f32, f32) -> f32
          atomic.yield %sum : f32
        }
      }
      gpu.return
    }
  }
}
