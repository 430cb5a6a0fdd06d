// Lets one source compile as CUDA and as HIP, with neither toolkit.

#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define SHARED __attribute__((shared))
#define NOINLINE __attribute__((noinline))

#ifdef __HIP__
#define THREAD __builtin_amdgcn_workitem_id_x()
#define BLOCK __builtin_amdgcn_workgroup_id_x()
#define BLOCK_SIZE __builtin_amdgcn_workgroup_size_x()
#define GRID_SIZE __builtin_amdgcn_grid_size_x()
#define BARRIER()                                                              \
  (FENCE(RELEASE, WORKGROUP), __builtin_amdgcn_s_barrier(),                    \
   FENCE(ACQUIRE, WORKGROUP))
#else
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define BLOCK __nvvm_read_ptx_sreg_ctaid_x()
#define BLOCK_SIZE __nvvm_read_ptx_sreg_ntid_x()
#define GRID_SIZE (BLOCK_SIZE * __nvvm_read_ptx_sreg_nctaid_x())
#define BARRIER() __syncthreads()
#endif
#define ID (BLOCK * BLOCK_SIZE + THREAD)

#define ORDER(name) __ATOMIC_##name
#define SCOPE_WORKGROUP __MEMORY_SCOPE_WRKGRP
#define SCOPE_GPU __MEMORY_SCOPE_DEVICE
#define SCOPE_SYSTEM __MEMORY_SCOPE_SYSTEM

#define RMW(op, p, v, order, scope)                                            \
  __scoped_atomic_##op(p, v, ORDER(order), SCOPE_##scope)
#define LOAD(p, order, scope)                                                  \
  __scoped_atomic_load_n(p, ORDER(order), SCOPE_##scope)
#define STORE(p, v, order, scope) RMW(store_n, p, v, order, scope)
#define CAS(p, expected, v, order, scope)                                      \
  __scoped_atomic_compare_exchange_n(p, expected, v, false, ORDER(order),      \
                                     ORDER(RELAXED), SCOPE_##scope)
#define FENCE(order, scope)                                                    \
  __scoped_atomic_thread_fence(ORDER(order), SCOPE_##scope)

// What atomicAdd and its kin mean.
#define UPDATE(op, p, v) RMW(op, p, v, RELAXED, GPU)
#define ADD(p, v) UPDATE(fetch_add, p, v)

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f16 = _Float16;
