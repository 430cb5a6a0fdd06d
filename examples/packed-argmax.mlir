// Finds the first position of the largest value, one value for each thread. `best` starts at 0, and
// ends with the position's complement in its low half. -0.0 ranks below 0.0, and a NaN by its bits.
//
// The value and its position share one 64-bit word, so one unsigned max keeps them together with no
// lock and no ordering: `relaxed`. All workgroups share the word, so the scope is `device`. The
// results stay unused, because Metal's 64-bit max gives none. `reduction` promises that nothing else
// touches the word, so on sm_90 a workgroup first finds its own best.
// TARGETS: metal-4.1 gfx942 sm_90
!best = memref<i64, #gpu.address_space<global>>
!values = memref<1048576xf32, #gpu.address_space<global>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @packed_argmax(%best: !best, %values: !values) kernel {
      %c31 = arith.constant 31 : i32
      %c32 = arith.constant 32 : i64
      %sign_bit = arith.constant 0x80000000 : i32
      %all_bits = arith.constant -1 : i32
      %t = gpu.global_id x
      %value = memref.load %values[%t] : !values

      // Floats sort as unsigned integers once the sign bit is flipped, or every bit of a negative one.
      %bits = arith.bitcast %value : f32 to i32
      %negative = arith.shrsi %bits, %c31 : i32
      %flip = arith.ori %negative, %sign_bit : i32
      %rank = arith.xori %bits, %flip : i32

      // With the complement, the earlier position wins a tie.
      %position = arith.index_castui %t : index to i32
      %complement = arith.xori %position, %all_bits : i32
      %wide_rank = arith.extui %rank : i32 to i64
      %high = arith.shli %wide_rank, %c32 : i64
      %low = arith.extui %complement : i32 to i64
      %key = arith.ori %high, %low : i64
      %old, %new = atomic.modify relaxed device %best[] assume(reduction) : !best -> i64 {
      ^bb0(%x: i64):
        %larger = arith.maxui %x, %key : i64
        atomic.yield %larger : i64
      }
      gpu.return
    }
  }
}
