// What only one of the two languages has.
#include "gpu.h"

#ifdef __HIP__

// The attribute is what -munsafe-fp-atomics sets: metadata on each atomic.
KERNEL unsafe_adds(float *narrow, double *wide, const int *index, float value) {
  [[clang::atomic(no_remote_memory, no_fine_grained_memory,
                  ignore_denormal_mode)]] {
    ADD(narrow + index[ID], value);
    ADD(wide + index[ID], value);
  }
}

KERNEL host_visible(int *bits, float *sums, const int *index, float value) {
  [[clang::atomic(remote_memory, fine_grained_memory)]] {
    RMW(fetch_or, bits + index[ID], 1, RELAXED, SYSTEM);
    RMW(fetch_add, sums + index[ID], value, RELAXED, SYSTEM);
  }
}

// HIP's own builtins promise that the address is not private.
extern "C" DEVICE __attribute__((used)) void
accumulate(double *sum, u64 *count, double value) {
  __hip_atomic_fetch_add(sum, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  __hip_atomic_fetch_add(count, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}

KERNEL shared_only_fence(int *out) {
  SHARED int values[256];
  out[ID] = values[THREAD] = THREAD;
  __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "agent", "local");
  out[ID + 1] = values[THREAD ^ 1];
}

#if __has_builtin(__builtin_amdgcn_global_atomic_fadd_v2f16)
using f16x2 = f16 __attribute__((ext_vector_type(2)));
using Global = f16x2 __attribute__((address_space(1)));
KERNEL packed_add(f16x2 *out, const int *index, const f16x2 *value) {
  __builtin_amdgcn_global_atomic_fadd_v2f16((Global *)out + index[ID], value[ID]);
}
#endif

#else

// CUDA's own atomicAdd, atomicInc, atomicCAS and __threadfence, as clang's headers spell them.
KERNEL builtins(int *counts, float *sums, u32 *tickets, const int *index) {
  __nvvm_atom_add_gen_i(counts + index[ID], 1);
  __nvvm_atom_add_gen_f(sums + index[ID], 1);
  __nvvm_membar_gl();
  __nvvm_atom_cas_gen_i(counts + __nvvm_atom_inc_gen_ui(tickets, 9), 0, 1);
}

KERNEL scoped_builtins(int *counts, const int *index) {
  __nvvm_atom_cta_add_gen_i(counts + __nvvm_ldg_i(index + ID), 1);
  __nvvm_atom_sys_max_gen_i(counts + ID, 7);
}

#endif
