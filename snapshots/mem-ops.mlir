// The mem ops that a front end may emit itself.
// TARGETS: metal-4.1 gfx942 x86-64-v3 sm_90 neoverse-v2 apple-m1,os=macos
!global = !llvm.ptr<1>

func.func @load(%p: !global) -> i32 {
  %v = mem.load acquire device %p : !global -> i32
  return %v : i32
}

func.func @store(%p: !global, %v: i32) {
  mem.store seq_cst device %v, %p : !global -> i32
  return
}

func.func @rmw(%p: !global, %v: i32) {
  %old = mem.rmw or release device %v, %p : !global -> i32
  return
}

func.func @cmpxchg(%p: !global, %expected: i32, %v: i32) -> i1 {
  %old, %ok = mem.cmpxchg acq_rel acquire device %expected, %v, %p : !global -> i32
  return %ok : i1
}

func.func @fence() {
  mem.fence seq_cst device
  return
}
