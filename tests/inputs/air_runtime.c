// The `air.atomic.*` intrinsics on the host, for tests. It shares nothing with the lowering's
// tables. Compile it with the versions, such as -DMSL=32 -DAIR=27. An illegal call ends the
// process with status 3.
#include "air_runtime.h"
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

_Alignas(8) uint8_t device_memory[MEMORY_BYTES];
_Alignas(8) uint8_t threadgroup_memory[MEMORY_BYTES];

enum { RELAXED = 0, ACQUIRE = 2, RELEASE = 3, ACQ_REL = 4, SEQ_CST = 5 };
#define SC __ATOMIC_SEQ_CST

// A call in the other AIR version's form puts its flags and its volatile bit in each other's
// place. Only the low bit of an `i1` is defined.
#if AIR >= 29
#define TAIL int scope, int flags, uint8_t is_volatile
#define TAIL_VALUES scope, flags, is_volatile & 1
#else
#define TAIL int scope, uint8_t is_volatile
#define TAIL_VALUES scope, 0, is_volatile & 1
#endif

static void require(bool is_legal, const char *problem) {
  if (is_legal)
    return;
  fprintf(stderr, "illegal AIR: %s\n", problem);
  _Exit(3);
}

static void check_encodings(int order, int scope, int flags) {
  require(order == RELAXED || (order >= ACQUIRE && order <= SEQ_CST), "unknown order");
  require(scope == 0 || scope == 1 || scope == 2 || scope == 4, "unknown scope");
  require(flags >= 0 && flags < 32, "unknown flags");
}

static void check_access(const uint8_t *memory, const void *address, unsigned size, int order,
                         int scope, int flags, bool is_volatile) {
  uintptr_t offset = (uintptr_t)address - (uintptr_t)memory;
#ifndef ANY_MEMORY
  require(offset <= MEMORY_BYTES - size, "outside its address space");
#endif
  require(offset % size == 0, "misaligned");
  check_encodings(order, scope, flags);
  require(MSL >= 41 || order == RELAXED, "an order before MSL 4.1");
  require(MSL >= 41 || flags == 0, "flags before MSL 4.1");
  require(MSL >= 41 || is_volatile, "not volatile before MSL 4.1");
}

// Lets other threads in between a loop's load and its exchange, however few cores there are.
static void sometimes_yield(void) {
  static _Thread_local unsigned calls;
  if (calls++ % 4096 == 0)
    sched_yield();
}

#define CHECK(memory, order) check_access(memory, p, sizeof *p, order, TAIL_VALUES)
#define INTRINSIC(result, id, name, ...)                                                           \
  result id(__VA_ARGS__) __asm__("air.atomic." name);                                              \
  result id(__VA_ARGS__)

#define RMW(space, memory, id, suffix, type, builtin)                                              \
  INTRINSIC(type, space##_##id, #space "." suffix, type *p, type value, int order, TAIL) {         \
    CHECK(memory, order);                                                                          \
    require(MSL >= 41 || &memory[0] == device_memory || (type)0.5 == 0,                            \
            "threadgroup float add before MSL 4.1");                                               \
    return builtin(p, value, SC);                                                                  \
  }

#define BOTH_SIGNS(space, memory, op)                                                              \
  RMW(space, memory, op##_s, #op ".s.i32", int32_t, __atomic_fetch_##op)                           \
  RMW(space, memory, op##_u, #op ".u.i32", uint32_t, __atomic_fetch_##op)

#define SPACE(space, memory)                                                                       \
  INTRINSIC(int32_t, space##_load, #space ".load.i32", int32_t *p, int order, TAIL) {              \
    CHECK(memory, order);                                                                          \
    require(order != RELEASE && order != ACQ_REL, "a load that releases");                         \
    return __atomic_load_n(p, SC);                                                                 \
  }                                                                                                \
  INTRINSIC(void, space##_store, #space ".store.i32", int32_t *p, int32_t value, int order,        \
            TAIL) {                                                                                \
    CHECK(memory, order);                                                                          \
    require(order != ACQUIRE && order != ACQ_REL, "a store that acquires");                        \
    sometimes_yield();                                                                             \
    __atomic_store_n(p, value, SC);                                                                \
  }                                                                                                \
  INTRINSIC(int32_t, space##_cmpxchg, #space ".cmpxchg.weak.i32", int32_t *p, int32_t *expected,   \
            int32_t value, int order, int failure, TAIL) {                                         \
    CHECK(memory, order);                                                                          \
    CHECK(memory, failure);                                                                        \
    require(failure != RELEASE && failure != ACQ_REL, "a failure that releases");                  \
    sometimes_yield();                                                                             \
    __atomic_compare_exchange_n(p, expected, value, false, SC, SC);                                \
    return *expected;                                                                              \
  }                                                                                                \
  RMW(space, memory, xchg, "xchg.i32", int32_t, __atomic_exchange_n)                               \
  RMW(space, memory, add_f, "add.f32", float, __atomic_fetch_add)                                  \
  RMW(space, memory, sub_f, "sub.f32", float, __atomic_fetch_sub)                                  \
  BOTH_SIGNS(space, memory, add)                                                                   \
  BOTH_SIGNS(space, memory, sub)                                                                   \
  BOTH_SIGNS(space, memory, and)                                                                   \
  BOTH_SIGNS(space, memory, or)                                                                    \
  BOTH_SIGNS(space, memory, xor)                                                                   \
  BOTH_SIGNS(space, memory, min)                                                                   \
  BOTH_SIGNS(space, memory, max)

SPACE(global, device_memory)
SPACE(local, threadgroup_memory)

#define WIDE(op)                                                                                   \
  INTRINSIC(void, op##_wide, "global." #op ".u.i64", uint64_t *p, uint64_t value, int order,       \
            TAIL) {                                                                                \
    CHECK(device_memory, order);                                                                   \
    __atomic_fetch_##op(p, value, SC);                                                             \
  }

WIDE(min)
WIDE(max)

INTRINSIC(void, fence, "fence", int flags, int order, int scope) {
  check_encodings(order, scope, flags);
  require(MSL >= 32, "a fence before MSL 3.2");
  require(MSL >= 41 || order == SEQ_CST, "a fence that is not seq_cst before MSL 4.1");
  __atomic_thread_fence(SC);
}
