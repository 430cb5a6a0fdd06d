// What the runner gives to a kernel. MSL source sees these names, so all of them are reserved ones.
#pragma once

typedef unsigned __msl_uint3 __attribute__((ext_vector_type(3)));

// Each id has the name and the type of its MSL attribute.
struct __msl_thread {
  const unsigned long *buffer;
  const unsigned long *threadgroup_buffer;
  __msl_uint3 thread_position_in_grid, thread_position_in_threadgroup, threadgroup_position_in_grid;
  __msl_uint3 threads_per_grid, threads_per_threadgroup, threadgroups_per_grid;
  unsigned thread_index_in_threadgroup, thread_index_in_simdgroup, simdgroup_index_in_threadgroup;
  unsigned threads_per_simdgroup, simdgroups_per_threadgroup;
};

// An atomic operation, with the numbers that AIR has for its order, scope and flags.
struct __msl_access {
  const char *name;
  unsigned long address, size;
  int is_threadgroup, is_volatile, order, failure_order, scope, flags;
};

// What the lanes that reached one simdgroup function together passed to it.
struct __msl_lanes {
  unsigned own;
  unsigned active;
  unsigned values[32];
};

#ifdef __cplusplus
extern "C" {
#endif

// The test writes this one. It calls the kernel with that number.
void __msl_launch(unsigned number, const struct __msl_thread *ids);

// Checks that the address is in the memory that its type names, and returns it.
void *__msl_atomic(struct __msl_access access);
int __msl_fails_spuriously(void);
void __msl_fence(int flags, int order, int scope);
void __msl_barrier(int flags, int scope);
struct __msl_lanes __msl_exchange(unsigned value);

#ifdef __cplusplus
}
#endif
