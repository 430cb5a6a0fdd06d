// torch.unique with counts, in a hash table with linear probing. An empty slot holds -1.
gpu.module @kernels {
  gpu.func @unique_counts(%keys: memref<64xi32>, %counts: memref<64xi32>, %x: memref<?xi32>) kernel {
    %empty = arith.constant -1 : i32
    %one = arith.constant 1 : i32
    %golden = arith.constant 0x9E3779B9 : i32
    %c1 = index.constant 1
    %c64 = index.constant 64
    %i = gpu.global_id x
    %key = memref.load %x[%i] : memref<?xi32>
    %low, %high = arith.mului_extended %key, %golden : i32
    %hash = arith.xori %low, %high : i32
    %start = index.castu %hash : i32 to index
    %home = scf.while (%probe = %start) : (index) -> index {
      %slot = index.remu %probe, %c64
      %found, %claimed = mem.cmpxchg relaxed relaxed device %empty, %key, %keys[%slot] : memref<64xi32> -> i32
      %was_claimed = arith.cmpi ne, %found, %empty : i32
      %is_other = arith.cmpi ne, %found, %key : i32
      %collides = arith.andi %was_claimed, %is_other : i1
      scf.condition(%collides) %slot : index
    } do {
    ^bb0(%slot: index):
      %next = index.add %slot, %c1
      scf.yield %next : index
    }
    %old = mem.rmw add relaxed device %one, %counts[%home] : memref<64xi32> -> i32
    gpu.return
  }
}
