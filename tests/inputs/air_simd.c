// Runs one threadgroup of an AIR kernel on the host, for tests. The threads take turns, and those
// of a simdgroup must make the same calls. A lane that does not run reads as garbage.
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

// A module may define another.
__attribute__((weak)) unsigned LANES = 32;

enum { MAX_THREADS = 128, STACK_BYTES = 1 << 16, GARBAGE = 0x5badf00d };

typedef void Kernel(void *memory, uint32_t simdgroup, uint32_t simdgroups, uint32_t lane);

static struct Thread {
  ucontext_t context;
  bool is_active, has_ended, is_at_barrier;
  unsigned calls;
  // One thread may offer its next word before another has read the last.
  uint32_t offered[2];
  char stack[STACK_BYTES];
} threads[MAX_THREADS];

static ucontext_t scheduler;
static unsigned current, simdgroups;
static Kernel *kernel;
static void *memory;

static void run_thread(void) {
  kernel(memory, current / LANES, simdgroups, current % LANES);
  threads[current].has_ended = true;
}

// False if no thread could run.
static bool give_turns(void) {
  bool has_run = false;
  for (current = 0; current < simdgroups * LANES; current++)
    if (!threads[current].has_ended && !threads[current].is_at_barrier)
      has_run = true, swapcontext(&scheduler, &threads[current].context);
  return has_run;
}

// False if no thread was there.
static bool open_barrier(void) {
  bool has_opened = false;
  for (unsigned id = 0; id < simdgroups * LANES; id++)
    has_opened |= threads[id].is_at_barrier, threads[id].is_at_barrier = false;
  return has_opened;
}

// Each 32 threads have a mask of those that run.
void launch(Kernel *function, void *buffer, const uint32_t *masks, uint32_t count) {
  kernel = function, memory = buffer, simdgroups = (count * 32 + LANES - 1) / LANES;
  for (unsigned id = 0; id < simdgroups * LANES; id++) {
    struct Thread *thread = &threads[id];
    thread->is_active = id / 32 < count && masks[id / 32] >> id % 32 & 1;
    thread->has_ended = !thread->is_active, thread->calls = 0;
    getcontext(&thread->context);
    thread->context.uc_stack = (stack_t){.ss_sp = thread->stack, .ss_size = STACK_BYTES};
    thread->context.uc_link = &scheduler;
    makecontext(&thread->context, run_thread, 0);
  }
  do
    while (give_turns())
      ;
  while (open_barrier());
}

// Waits until every thread has offered a word.
static void offer(uint32_t word) {
  struct Thread *own = &threads[current];
  own->offered[++own->calls % 2] = word;
  swapcontext(&own->context, &scheduler);
}

static bool is_active(unsigned lane) {
  return lane < LANES && threads[current / LANES * LANES + lane].is_active;
}

static uint32_t offered_by(unsigned lane) {
  if (!is_active(lane))
    return GARBAGE;
  return threads[current / LANES * LANES + lane].offered[threads[current].calls % 2];
}

#define FUNCTION(result, id, name, ...)                                                            \
  result air_##id(__VA_ARGS__) __asm__("air." name);                                               \
  result air_##id(__VA_ARGS__)

FUNCTION(void, barrier, "wg.barrier", void) {
  threads[current].is_at_barrier = true;
  offer(0);
}

FUNCTION(uint64_t, ballot, "simd_ballot.i64", uint32_t vote) {
  offer(vote & 1);
  uint64_t mask = 0;
  for (unsigned lane = 0; lane < LANES; lane++)
    mask |= (uint64_t)(offered_by(lane) == 1) << lane;
  return mask;
}

FUNCTION(uint32_t, first, "simd_broadcast_first.u.i32", uint32_t word) {
  offer(word);
  unsigned lane = 0;
  while (!is_active(lane))
    lane++;
  return offered_by(lane);
}

#define SHUFFLE(name, source)                                                                      \
  FUNCTION(uint32_t, name, "simd_" #name ".u.i32", uint32_t word, uint32_t wide_operand) {         \
    unsigned operand = (uint16_t)wide_operand, lane = current % LANES;                             \
    offer(word);                                                                                   \
    return offered_by(source);                                                                     \
  }

SHUFFLE(shuffle, operand)
SHUFFLE(shuffle_xor, lane ^ operand)
SHUFFLE(shuffle_up, lane - operand)
SHUFFLE(shuffle_down, lane + operand)

#define REDUCE(id, name, type, joined)                                                             \
  FUNCTION(type, id, "simd_" name, type own) {                                                     \
    uint32_t word;                                                                                 \
    memcpy(&word, &own, sizeof word);                                                              \
    offer(word);                                                                                   \
    type x = 0, y;                                                                                 \
    for (unsigned lane = 0, seen = 0; lane < LANES; lane++)                                        \
      if (is_active(lane)) {                                                                       \
        word = offered_by(lane);                                                                   \
        memcpy(&y, &word, sizeof y);                                                               \
        x = seen++ ? (joined) : y;                                                                 \
      }                                                                                            \
    return x;                                                                                      \
  }

REDUCE(sum, "sum.u.i32", uint32_t, x + y)
REDUCE(product, "product.u.i32", uint32_t, x * y)
REDUCE(float_sum, "sum.f32", float, x + y)
REDUCE(float_product, "product.f32", float, x * y)
REDUCE(all_bits, "and.u.i32", uint32_t, x & y)
REDUCE(any_bits, "or.u.i32", uint32_t, x | y)
REDUCE(odd_bits, "xor.u.i32", uint32_t, x ^ y)
REDUCE(umin, "min.u.i32", uint32_t, x < y ? x : y)
REDUCE(umax, "max.u.i32", uint32_t, x > y ? x : y)
REDUCE(smin, "min.s.i32", int32_t, x < y ? x : y)
REDUCE(smax, "max.s.i32", int32_t, x > y ? x : y)
