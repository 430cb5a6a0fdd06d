// The step of a single-pass scan that crosses workgroups (decoupled look-back): offsets[i] is the sum
// of the totals before tile i. Launch a workgroup of one thread for each tile; a whole scan does this
// in its first thread, between summing its tile and scanning it. `tickets` and `status` start at 0.
//
// A status word holds a flag in its high half and a sum in its low half. They travel together, and
// publish no other memory, so every access is `relaxed`; a sum kept apart from its flag would need
// `release` and `acquire`. The readers are in other workgroups, so the scope is `device`.
//
// Tiles are handed out by ticket, not by workgroup id, so a tile waits only for workgroups that have
// started. They must keep running, which Metal does not promise; it also lacks 64-bit loads.
// TARGETS: gfx942 sm_90
!tickets = memref<i32, #gpu.address_space<global>>
!status = memref<4096xi64, #gpu.address_space<global>>
!sums = memref<4096xi32, #gpu.address_space<global>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @look_back_scan(%offsets: !sums, %totals: !sums, %tickets: !tickets, %status: !status) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %has_total = arith.constant 0x100000000 : i64
      %has_prefix = arith.constant 0x200000000 : i64
      %ticket = mem.rmw add relaxed device %one, %tickets[] : !tickets -> i32
      %tile = arith.index_castui %ticket : i32 to index

      %total = memref.load %totals[%tile] : !sums
      %wide_total = arith.extui %total : i32 to i64
      %total_word = arith.ori %has_total, %wide_total : i64
      mem.store relaxed device %total_word, %status[%tile] : !status -> i64

      // `offset` sums the tiles from `reached` up to this one. An empty word adds 0 and is read again.
      %last, %offset = scf.while (%reached = %tile, %sum = %zero) : (index, i32) -> (index, i32) {
        %has_more = arith.cmpi ne, %reached, %c0 : index
        scf.condition(%has_more) %reached, %sum : index, i32
      } do {
      ^bb0(%reached: index, %sum: i32):
        %previous = arith.subi %reached, %c1 : index
        %word = mem.load relaxed device %status[%previous] : !status -> i64
        %part = arith.trunci %word : i64 to i32
        %next_sum = arith.addi %sum, %part : i32
        %is_ready = arith.cmpi uge, %word, %has_total : i64
        %is_prefix = arith.cmpi uge, %word, %has_prefix : i64
        %stepped = arith.select %is_ready, %previous, %reached : index
        %next = arith.select %is_prefix, %c0, %stepped : index
        scf.yield %next, %next_sum : index, i32
      }

      %prefix = arith.addi %offset, %total : i32
      %wide_prefix = arith.extui %prefix : i32 to i64
      %prefix_word = arith.ori %has_prefix, %wide_prefix : i64
      mem.store relaxed device %prefix_word, %status[%tile] : !status -> i64
      memref.store %offset, %offsets[%tile] : !sums
      gpu.return
    }
  }
}
