// Every op and every word, as release 0.1 wrote them. Never edit or regenerate this folder.
func.func @portable(%m: memref<?xi32, 1>, %p: !llvm.ptr<1>, %i: index, %v: i32, %f: f32, %w: vector<2xf16>, %c: i1) {
  %old, %new = atomic.modify acq_rel workgroup %m[%i] if %c assume(reassoc, no_nan, skip_unchanged) : memref<?xi32, 1> -> i32 {
  ^bb0(%x: i32):
    atomic.yield %v if %c : i32
  }
  %a, %b = mem.update release cluster volatile per_element %p assume(float_neighbour, coarse_grained, not_remote) : !llvm.ptr<1> -> vector<2xf16> {
  ^bb0(%x: vector<2xf16>):
    mem.yield %w : vector<2xf16>
  }
  %l = mem.load acquire subgroup %p {alignment = 8, seed} : !llvm.ptr<1> -> i32
  mem.store seq_cst thread %v, %m[%i] : memref<?xi32, 1> -> i32
  %found, %ok = mem.cmpxchg weak release acquire system %v, %l, %p : !llvm.ptr<1> -> i32
  mem.fence seq_cst device
  %xchg = mem.rmw xchg relaxed device %v, %p : !llvm.ptr<1> -> i32
  %add = mem.rmw add relaxed device %v, %p : !llvm.ptr<1> -> i32
  %sub = mem.rmw sub relaxed device %v, %p : !llvm.ptr<1> -> i32
  %and = mem.rmw and relaxed device %v, %p : !llvm.ptr<1> -> i32
  %nand = mem.rmw nand relaxed device %v, %p : !llvm.ptr<1> -> i32
  %or = mem.rmw or relaxed device %v, %p : !llvm.ptr<1> -> i32
  %xor = mem.rmw xor relaxed device %v, %p : !llvm.ptr<1> -> i32
  %max = mem.rmw max relaxed device %v, %p : !llvm.ptr<1> -> i32
  %min = mem.rmw min relaxed device %v, %p : !llvm.ptr<1> -> i32
  %umax = mem.rmw umax relaxed device %v, %p : !llvm.ptr<1> -> i32
  %umin = mem.rmw umin relaxed device %v, %p : !llvm.ptr<1> -> i32
  %uinc_wrap = mem.rmw uinc_wrap relaxed device %v, %p : !llvm.ptr<1> -> i32
  %udec_wrap = mem.rmw udec_wrap relaxed device %v, %p : !llvm.ptr<1> -> i32
  %usub_cond = mem.rmw usub_cond relaxed device %v, %p : !llvm.ptr<1> -> i32
  %usub_sat = mem.rmw usub_sat relaxed device %v, %p : !llvm.ptr<1> -> i32
  %fadd = mem.rmw fadd relaxed device %f, %p : !llvm.ptr<1> -> f32
  %fsub = mem.rmw fsub relaxed device %f, %p : !llvm.ptr<1> -> f32
  %fmax = mem.rmw fmax relaxed device %f, %p : !llvm.ptr<1> -> f32
  %fmin = mem.rmw fmin relaxed device %f, %p : !llvm.ptr<1> -> f32
  %fmaximum = mem.rmw fmaximum relaxed device %f, %p : !llvm.ptr<1> -> f32
  %fminimum = mem.rmw fminimum relaxed device %f, %p : !llvm.ptr<1> -> f32
  %word, %offset = mem.word %p : !llvm.ptr<1> -> !llvm.ptr<1>
  %piece = mem.piece 4, %m[%i] : memref<?xi32, 1> -> memref<i32, 1>
  %key = mem.address_bits %p : !llvm.ptr<1> -> i64
  %lane = mem.lane_id : i32
  %active = mem.active_lanes : i32
  %votes = mem.ballot %c : i32
  %theirs = mem.shuffle %v, %lane : i32
  %previous = mem.shuffle_up %v, %lane : i32
  mem.sync_lanes
  return
}

func.func @targets(%p: !llvm.ptr<1>, %v: i32) {
  %a = air.load global acquire device volatile %p {flags = 3 : i32, target = "metal-4.1"} : !llvm.ptr<1> -> i32
  gcn.store global monotonic agent %v, %p {aux = 16 : i32, bits = "sc1", target = "gfx942"} : !llvm.ptr<1> -> i32
  gcn.fence acq_rel agent {acquire = "wait; buffer_inv sc1", release = "buffer_wbl2 sc1; wait", target = "gfx942"}
  %b, %ok = x64.cmpxchg memory seq_cst system else acquire %v, %a, %p {lock, target = "x86-64-v3", weak} : !llvm.ptr<1> -> i32
  %c = ptx.rmw umin global release gpu %v, %p {target = "sm_90"} : !llvm.ptr<1> -> i32
  return
}
