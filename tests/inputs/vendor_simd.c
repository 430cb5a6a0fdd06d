// Adds NVIDIA's and AMD's intrinsics to the threads of air_simd.c, as their manuals describe them.
// A module calls each by its name without the `llvm.`.
#include "air_simd.c"

#define INTRINSIC(result, id, name, ...)                                                           \
  result id(__VA_ARGS__) __asm__(name);                                                            \
  result id(__VA_ARGS__)
#define NUMBER(id, name, value)                                                                    \
  INTRINSIC(uint32_t, id, name, void) { return value; }

static unsigned own_lane(void) { return current % LANES; }

static uint64_t running_lanes(void) {
  uint64_t set = 0;
  for (unsigned lane = 0; lane < LANES; lane++)
    set |= (uint64_t)is_active(lane) << lane;
  return set;
}

// The workgroup is one row of threads, and ends with the last that runs.
static uint32_t thread_count(void) {
  uint32_t count = simdgroups * LANES;
  while (!threads[count - 1].is_active)
    count--;
  return count;
}

NUMBER(tid_x, "nvvm.read.ptx.sreg.tid.x", current)
NUMBER(tid_y, "nvvm.read.ptx.sreg.tid.y", 0)
NUMBER(tid_z, "nvvm.read.ptx.sreg.tid.z", 0)
NUMBER(ntid_x, "nvvm.read.ptx.sreg.ntid.x", thread_count())
NUMBER(ntid_y, "nvvm.read.ptx.sreg.ntid.y", 1)
NUMBER(ntid_z, "nvvm.read.ptx.sreg.ntid.z", 1)
NUMBER(laneid, "nvvm.read.ptx.sreg.laneid", own_lane())
NUMBER(activemask, "nvvm.activemask", running_lanes())

INTRINSIC(void, bar_sync, "nvvm.barrier.cta.sync.aligned.all", void) { air_barrier(); }

INTRINSIC(uint32_t, vote, "nvvm.vote.ballot.sync", uint32_t members, uint32_t vote) {
  return air_ballot(vote) & members;
}

// A lane must name itself and the one that it reads, and no lane that never comes.
static uint32_t shfl(uint32_t members, uint32_t word, int source, bool is_in_range) {
  offer(word);
  unsigned lane = is_in_range ? source : own_lane();
  bool is_defined = !(members & ~running_lanes()) && members >> own_lane() & members >> lane & 1;
  return is_defined ? offered_by(lane) : GARBAGE;
}

#define SHFL(mode, source, test)                                                                   \
  INTRINSIC(uint32_t, shfl_##mode, "nvvm.shfl.sync." #mode ".i32", uint32_t members,               \
            uint32_t word, int operand, int bound) {                                               \
    int lane = own_lane(), b = operand & 31;                                                       \
    return shfl(members, word, source, (source)test bound);                                        \
  }

SHFL(idx, b, <=)
SHFL(bfly, lane ^ b, <=)
SHFL(down, lane + b, <=)
SHFL(up, lane - b, >=)

#define REDUX(name, reduction)                                                                     \
  INTRINSIC(uint32_t, redux_##name, "nvvm.redux.sync." #name, uint32_t word, uint32_t members) {   \
    uint32_t result = air_##reduction(word);                                                       \
    return members == running_lanes() ? result : GARBAGE;                                          \
  }

REDUX(add, sum)
REDUX(and, all_bits)
REDUX(or, any_bits)
REDUX(xor, odd_bits)
REDUX(min, smin)
REDUX(max, smax)
REDUX(umin, umin)
REDUX(umax, umax)

NUMBER(workitem_x, "amdgcn.workitem.id.x", current)
NUMBER(workitem_y, "amdgcn.workitem.id.y", 0)
NUMBER(workitem_z, "amdgcn.workitem.id.z", 0)
NUMBER(wavefrontsize, "amdgcn.wavefrontsize", LANES)

INTRINSIC(void *, hidden_arguments, "amdgcn.implicitarg.ptr", void) {
  static struct {
    uint32_t workgroups[3];
    uint16_t threads[3];
  } sizes = {{1, 1, 1}, {1, 1, 1}};
  sizes.threads[0] = thread_count();
  return &sizes;
}

INTRINSIC(uint32_t, mbcnt_lo, "amdgcn.mbcnt.lo", uint32_t mask, uint32_t start) {
  return start + __builtin_popcount(mask & ((1ull << own_lane()) - 1));
}

INTRINSIC(uint32_t, mbcnt_hi, "amdgcn.mbcnt.hi", uint32_t mask, uint32_t start) {
  return start + __builtin_popcount(mask & ((1ull << own_lane()) - 1) >> 32);
}

INTRINSIC(void, s_barrier, "amdgcn.s.barrier", void) { air_barrier(); }

INTRINSIC(uint64_t, ballot, "amdgcn.ballot.i64", uint32_t vote) { return air_ballot(vote); }

INTRINSIC(uint32_t, ballot32, "amdgcn.ballot.i32", uint32_t vote) { return air_ballot(vote); }

INTRINSIC(uint32_t, readfirstlane, "amdgcn.readfirstlane.i32", uint32_t word) {
  return air_first(word);
}

INTRINSIC(uint32_t, readlane, "amdgcn.readlane.i32", uint32_t word, uint32_t lane) {
  return air_shuffle(word, lane % LANES);
}

// LLVM joins the reads of two halves.
INTRINSIC(uint64_t, readfirstlane64, "amdgcn.readfirstlane.i64", uint64_t bits) {
  uint64_t high = readfirstlane(bits >> 32);
  return high << 32 | readfirstlane(bits);
}

INTRINSIC(uint64_t, readlane64, "amdgcn.readlane.i64", uint64_t bits, uint32_t lane) {
  uint64_t high = readlane(bits >> 32, lane);
  return high << 32 | readlane(bits, lane);
}

INTRINSIC(uint32_t, bpermute, "amdgcn.ds.bpermute", uint32_t bytes, uint32_t word) {
  return air_shuffle(word, bytes / 4 % LANES);
}

// With bit 15 clear, the pattern has five bits each to and, or and xor a lane's number with.
INTRINSIC(uint32_t, swizzle, "amdgcn.ds.swizzle", uint32_t word, uint32_t pattern) {
  unsigned lane = own_lane(), within = ((lane & pattern | pattern >> 5) ^ pattern >> 10) & 31;
  return pattern >> 15 ? GARBAGE : air_shuffle(word, lane & 32 | within);
}
