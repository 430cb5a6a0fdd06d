// Checks compiled atomics against a model, alone and under threads. Each line of standard input
// names a function: `SYMBOL OPERATION TYPE ADDRESS_SPACE`. A wrong result gives status 1.
#include "air_runtime.h"
#include <dlfcn.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Bit patterns, so that no narrow float crosses the calling convention.
typedef struct {
  uint64_t value, expected, old, ok;
} Slots;

static char symbol[64], operation[16], type[8];
static void (*function)(void *address, Slots *);
static uint8_t *memory;
static unsigned size;
static uint64_t ones, sign;

enum { THREADS = 4, EDGES = 10 };
static uint64_t edges[EDGES];

static bool is(const char *name) { return !strcmp(operation, name); }
static bool is_float(void) { return type[0] != 'i'; }

static float to_float(uint32_t bits) {
  union { uint16_t bits; _Float16 value; } half = {bits};
  union { uint32_t bits; float value; } single = {size == 2 ? bits << 16 : bits};
  return strcmp(type, "f16") ? single.value : half.value;
}

static uint16_t round_to_bfloat(float value) {
  union { float value; uint32_t bits; } single = {value};
  return isnan(value) ? 0x7fc0 : (single.bits + 0x7fff + (single.bits >> 16 & 1)) >> 16;
}

static uint64_t from_float(float value) {
  union { _Float16 value; uint16_t bits; } half = {value};
  union { float value; uint32_t bits; } single = {value};
  return size == 4 ? single.bits : type[0] == 'b' ? round_to_bfloat(value) : half.bits;
}

// What LLVM's language reference says that memory holds afterwards, before truncation.
static uint64_t model(uint64_t x, uint64_t v, uint64_t expected) {
  if (operation[0] == 'f') {
    float a = to_float(x), b = to_float(v);
    if (is("fadd")) return from_float(a + b);
    if (is("fsub")) return from_float(a - b);
    bool nan_wins = is("fminimum") || is("fmaximum"), is_min = is("fmin") || is("fminimum");
    if (isnan(a)) return nan_wins ? x : v;
    if (isnan(b)) return nan_wins ? v : x;
    bool is_below = a < b || (a == b && x & sign);
    return is_below == is_min ? x : v;
  }
  if (is("load")) return x;
  if (is("store") || is("xchg")) return v;
  if (is("cmpxchg")) return x == expected ? v : x;
  if (is("add")) return x + v;
  if (is("sub")) return x - v;
  if (is("and")) return x & v;
  if (is("nand")) return ~(x & v);
  if (is("or")) return x | v;
  if (is("xor")) return x ^ v;
  if (is("min")) return (x ^ sign) < (v ^ sign) ? x : v;
  if (is("max")) return (x ^ sign) > (v ^ sign) ? x : v;
  if (is("umin")) return x < v ? x : v;
  if (is("umax")) return x > v ? x : v;
  if (is("uinc_wrap")) return x >= v ? 0 : x + 1;
  if (is("udec_wrap")) return x == 0 || x > v ? v : x - 1;
  if (is("usub_cond")) return x >= v ? x - v : x;
  if (is("usub_sat")) return x >= v ? x - v : 0;
  abort();
}

static void expect(const char *what, uint64_t found, uint64_t wanted) {
  if (found == wanted)
    return;
  fprintf(stderr, "%s: %s is %#" PRIx64 ", not %#" PRIx64 "\n", symbol, what, found, wanted);
  _Exit(1);
}

static uint64_t peek(const uint8_t *address) {
  uint64_t bits = 0;
  return memcpy(&bits, address, size), bits;
}

// NaN payloads are unspecified, and so is which zero fmin and fmax pick.
static bool is_as_good(uint64_t found, uint64_t wanted, uint64_t x, uint64_t v) {
  if (operation[0] != 'f')
    return false;
  bool are_zeros = !((found | x | v) & ~sign) && (found == x || found == v);
  return (isnan(to_float(found)) && isnan(to_float(wanted))) ||
         (are_zeros && (is("fmin") || is("fmax")));
}

// Runs the function once on a location that holds `x`, and gives what it holds afterwards.
static uint64_t check_step(uint8_t *address, uint64_t x, uint64_t v, uint64_t expected) {
  Slots slots = {v, expected};
  function(address, &slots);
  if (!is("store") && size < 8)
    expect("the old value", slots.old, x);
  if (is("cmpxchg"))
    expect("the success flag", slots.ok & 1, x == expected);
  uint64_t found = peek(address), wanted = model(x, v, expected) & ones;
  if (!is_as_good(found, wanted, x, v))
    expect("the new value", found, wanted);
  return found;
}

static void check_values(void) {
  for (unsigned offset = 0; offset < 8; offset += size)
    for (int i = 0; i < EDGES * EDGES; i++) {
      uint64_t x = edges[i / EDGES], v = edges[i % EDGES];
      uint8_t neighbour = i % 2 ? 0xa5 : 0x5a;
      memset(memory, neighbour, MEMORY_BYTES);
      memcpy(memory + offset, &x, size);
      check_step(memory + offset, x, v, edges[(i + i / EDGES * 2) % EDGES]);
      for (unsigned byte = 0; byte < MEMORY_BYTES; byte++)
        if (byte < offset || byte >= offset + size)
          expect("a neighbour", memory[byte], neighbour);
    }
}

static pthread_barrier_t start;

static void race(void *(*work)(void *)) {
  pthread_t threads[THREADS];
  for (uintptr_t id = 0; id < THREADS; id++)
    expect("pthread_create", pthread_create(&threads[id], NULL, work, (void *)id), 0);
  for (int id = 0; id < THREADS; id++)
    pthread_join(threads[id], NULL);
}

// Each thread owns one part of a word, so it must see exactly what it would see alone.
static void *update_own_part(void *id) {
  uint8_t *address = memory + (uintptr_t)id * size;
  uint64_t x = peek(address);
  pthread_barrier_wait(&start);
  for (int i = 0; i < 200; i++)
    x = check_step(address, x, edges[(i * 3 + 2) % EDGES], i % 3 ? x : x ^ 1);
  return NULL;
}

// Few enough that the total is exact in the type: bfloat counts only to 256.
static int rounds(void) { return size == 1 || (size == 2 && is_float()) ? 60 : 1000; }

static uint64_t step(void) {
  return is_float() ? from_float(1) : is("uinc_wrap") || is("udec_wrap") ? ones : 1;
}

static void *count(void *unused) {
  pthread_barrier_wait(&start);
  Slots slots = {0};
  for (int done = 0; done < rounds(); done += !is("cmpxchg") || slots.ok & 1) {
    slots = (Slots){is("cmpxchg") ? slots.old + 1 : step(), slots.old};
    function(memory, &slots);
  }
  return NULL;
}

static void check_no_update_is_lost(void) {
  uint64_t total = is_float() ? 0 : ones;
  memcpy(memory, &total, size);
  race(count);
  for (int i = 0; i < THREADS * rounds(); i++)
    total = model(total, is("cmpxchg") ? total + 1 : step(), total) & ones;
  expect("the total under threads", peek(memory), total);
}

int main(void) {
  pthread_barrier_init(&start, NULL, THREADS);
  int space, checked = 0;
  for (; scanf("%63s %15s %7s %d", symbol, operation, type, &space) == 4; checked++) {
    function = dlsym(dlopen(NULL, RTLD_NOW), symbol);
    expect("its presence", function != NULL, true);
    memory = space == 1 ? device_memory : threadgroup_memory;
    size = atoi(strpbrk(type, "123456789")) / 8;
    ones = UINT64_MAX >> (64 - 8 * size), sign = ones / 2 + 1;
    uint64_t integers[EDGES] = {0, 1, 2, 77, sign - 1, sign, sign + 1, ones / 3, ones - 1, ones};
    float floats[EDGES] = {0, -0.0, 1, -1, 0.1, 2.5, -60000, INFINITY, -INFINITY, NAN};
    for (int i = 0; i < EDGES; i++)
      edges[i] = is_float() ? from_float(floats[i]) : integers[i];

    check_values();
    if (size < 4) {
      memset(memory, 0, MEMORY_BYTES);
      race(update_own_part);
    }
    if (strstr(operation, "add") || strstr(operation, "sub") || strstr(operation, "wrap") ||
        is("cmpxchg"))
      check_no_update_is_lost();
  }
  printf("%d checked\n", checked);
}
