// Keeps a running count, mean and sum of squared deviations (Welford's method), which are too wide
// for one atomic. Each workgroup adds one sample under a lock. `lock` and `state` start at 0.
//
// Taking the lock is `acquire` and freeing it `release`, so each holder sees the plain stores of the
// one before. A failed attempt orders nothing, and may be `weak` since it is retried. The holders
// are in different workgroups, so the scope is `device`.
//
// Only one thread of a workgroup contends: where lanes share a program counter, a waiting lane could
// keep the holder from running. The lock is unfair, and needs a workgroup that has started to keep
// running. Metal does not promise that, so it is no target here.
// TARGETS: gfx942 sm_90
!lock = memref<i32, #gpu.address_space<global>>
!state = memref<3xf64, #gpu.address_space<global>>
!samples = memref<1024xf64, #gpu.address_space<global>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @spin_lock(%lock: !lock, %state: !state, %samples: !samples) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %one = arith.constant 1.0 : f64
      %free = arith.constant 0 : i32
      %held = arith.constant 1 : i32
      %true = arith.constant true
      %block = gpu.block_id x
      %thread = gpu.thread_id x
      %is_first = arith.cmpi eq, %thread, %c0 : index
      scf.if %is_first {
        %sample = memref.load %samples[%block] : !samples
        scf.while : () -> () {
          %found, %taken = mem.cmpxchg weak acquire relaxed device %free, %held, %lock[] : !lock -> i32
          %again = arith.xori %taken, %true : i1
          scf.condition(%again)
        } do {
          scf.yield
        }

        %count = memref.load %state[%c0] : !state
        %mean = memref.load %state[%c1] : !state
        %squares = memref.load %state[%c2] : !state
        %new_count = arith.addf %count, %one : f64
        %deviation = arith.subf %sample, %mean : f64
        %shift = arith.divf %deviation, %new_count : f64
        %new_mean = arith.addf %mean, %shift : f64
        %new_deviation = arith.subf %sample, %new_mean : f64
        %new_squares = math.fma %deviation, %new_deviation, %squares : f64
        memref.store %new_count, %state[%c0] : !state
        memref.store %new_mean, %state[%c1] : !state
        memref.store %new_squares, %state[%c2] : !state

        mem.store release device %free, %lock[] : !lock -> i32
      }
      gpu.return
    }
  }
}
