// Hand-written compare-exchange loops. Each takes a location and an operand.
// The comment before each says what it folds to, or why it stays.
#include <stdatomic.h>
#include <stdbool.h>

#define LOOP(name) unsigned name(atomic_uint *p, unsigned v)
#define LOAD(p) atomic_load_explicit(p, memory_order_relaxed)
#define WEAK(p, old, new, success, failure) \
  atomic_compare_exchange_weak_explicit(p, old, new, memory_order_##success, memory_order_##failure)
#define TRY(p, old, new) WEAK(p, old, new, relaxed, relaxed)
#define FLOAT(bits) __builtin_bit_cast(float, bits)
#define BITS(number) __builtin_bit_cast(unsigned, number)

unsigned opaque(unsigned);
extern volatile unsigned step;

// add: mem.rmw add relaxed
LOOP(add) {
  unsigned old = LOAD(p);
  while (!TRY(p, &old, old + v)) {}
  return old;
}

// gives_new: mem.rmw sub seq_cst
LOOP(gives_new) {
  unsigned old = *p, new;
  do new = old - v;
  while (!atomic_compare_exchange_strong(p, &old, new));
  return new;
}

// gives_part: mem.update relaxed
LOOP(gives_part) {
  unsigned old = LOAD(p), part;
  do part = old * 5;
  while (!TRY(p, &old, part + v));
  return part;
}

// reloads: mem.rmw sub relaxed
LOOP(reloads) {
  unsigned old;
  do old = LOAD(p);
  while (!TRY(p, &old, old - v));
  return old;
}

// guesses: mem.rmw add relaxed
LOOP(guesses) {
  unsigned old = 0;
  while (!TRY(p, &old, old + v)) {}
  return old;
}

// acquires_first: mem.rmw add acq_rel
LOOP(acquires_first) {
  unsigned old = atomic_load_explicit(p, memory_order_acquire);
  while (!WEAK(p, &old, old + v, release, relaxed)) {}
  return old;
}

// acquires_on_failure: mem.rmw add acquire
LOOP(acquires_on_failure) {
  unsigned old = LOAD(p);
  while (!__atomic_compare_exchange_n((unsigned *)p, &old, old + v, 1, __ATOMIC_RELAXED, __ATOMIC_ACQUIRE)) {}
  return old;
}

// maximum: mem.rmw umax relaxed
LOOP(maximum) {
  unsigned old = LOAD(p);
  while (!TRY(p, &old, old > v ? old : v)) {}
  return old;
}

// stops_early: mem.yield %{{.*}} if
LOOP(stops_early) {
  unsigned old = atomic_load_explicit(p, memory_order_acquire);
  do {
    if (old >= 30000) return -1;
  } while (!WEAK(p, &old, old + v, acquire, relaxed));
  return old;
}

// rotated: mem.yield %{{.*}} if
LOOP(rotated) {
  unsigned old = LOAD(p);
  if (old < 30000) do {} while (!TRY(p, &old, old + v) && old < 30000);
  return old;
}

// adds_floats: mem.rmw fadd relaxed
LOOP(adds_floats) {
  unsigned old = LOAD(p);
  while (!TRY(p, &old, BITS(FLOAT(old) + (float)v))) {}
  return old;
}

// compares_bits: mem.rmw add seq_cst
LOOP(compares_bits) {
  unsigned old = *(volatile unsigned *)p, assumed;
  do {
    assumed = old;
    old = __sync_val_compare_and_swap((unsigned *)p, assumed, assumed + v);
  } while (assumed != old);
  return old;
}

// compound: mem.update seq_cst
LOOP(compound) { return *p *= v; }

// open_mp: mem.update relaxed
LOOP(open_mp) {
  unsigned new, *plain = (unsigned *)p;
#pragma omp atomic capture
  new = *plain *= v;
  return new;
}

// counts: stays, as it carries a value that depends on the attempts
LOOP(counts) {
  unsigned old = LOAD(p), attempts = 0;
  do ++attempts;
  while (!TRY(p, &old, old + v));
  return attempts;
}

// gives_up: stays
LOOP(gives_up) {
  unsigned old = LOAD(p);
  for (unsigned left = v; left; --left)
    if (TRY(p, &old, old + 1)) return 1;
  return 0;
}

// gathers_failures: stays, as it carries a value that depends on the attempts
LOOP(gathers_failures) {
  unsigned old = 0, seen = 0;
  while (!TRY(p, &old, old + v)) seen |= old;
  return seen;
}

// locks: stays, as it is not seen to try again on the bits that it found
LOOP(locks) {
  unsigned open;
  do open = 0;
  while (!WEAK(p, &open, v, acquire, relaxed));
  return 0;
}

// locks_bit: stays, as it waits for another thread
LOOP(locks_bit) {
  unsigned old;
  do old = LOAD(p);
  while (old & v || !WEAK(p, &old, old | v, acquire, relaxed));
  return old;
}

// waits_inside: stays
LOOP(waits_inside) {
  unsigned old = LOAD(p);
  for (;;) {
    if (old & 1) old = opaque(old);
    else if (TRY(p, &old, old + v)) return old;
  }
}

// reads: stays, as its body reads memory
LOOP(reads) {
  unsigned old = LOAD(p);
  while (!TRY(p, &old, old + step)) {}
  return old;
}

// calls: stays, as it holds '{{.*}}call'
LOOP(calls) {
  unsigned old = LOAD(p);
  while (!TRY(p, &old, opaque(old))) {}
  return old;
}

// backs_off: stays, as it holds '{{.*}}call'
LOOP(backs_off) {
  unsigned old = LOAD(p);
  while (!TRY(p, &old, old + v)) opaque(0);
  return old;
}

// divides: stays, as '{{.*}}udiv' in it may trap
LOOP(divides) {
  unsigned old = LOAD(p);
  while (!TRY(p, &old, v / old)) {}
  return old;
}

// compares_floats: stays, as a failed exchange does not always lead to another try
LOOP(compares_floats) {
  unsigned old = LOAD(p), assumed;
  do {
    assumed = old;
    old = __sync_val_compare_and_swap((unsigned *)p, assumed, BITS(FLOAT(assumed) + 1));
  } while (FLOAT(assumed) != FLOAT(old));
  return old;
}

// ignores_spurious_failure: stays
LOOP(ignores_spurious_failure) {
  unsigned old = LOAD(p), assumed;
  do {
    assumed = old;
    TRY(p, &old, assumed + v);
  } while (assumed != old);
  return old;
}

// keeps_first_value: stays
LOOP(keeps_first_value) {
  unsigned old = 0, before = 0;
  for (unsigned guess = old; !TRY(p, &old, before + v); guess = old) before = guess;
  return old;
}

// probes: stays
LOOP(probes) {
  unsigned old = LOAD(p);
  while (!TRY(p, &old, old + v)) ++p;
  return old;
}

// reloads_another: stays
LOOP(reloads_another) {
  unsigned old;
  do old = LOAD(p + 1);
  while (!TRY(p, &old, old + v));
  return old;
}

// stops_on_guess: stays
LOOP(stops_on_guess) {
  unsigned old = v;
  while (old < 100 && !TRY(p, &old, old + 1)) {}
  return old;
}

// stops_on_stale_load: stays
LOOP(stops_on_stale_load) {
  unsigned old = LOAD(p);
  opaque(0);
  while (old < v && !TRY(p, &old, v)) {}
  return old;
}

// stops_cheaply: stays, as an update would also be ordered where it does not write
LOOP(stops_cheaply) {
  unsigned old = LOAD(p);
  while (old < v && !WEAK(p, &old, v, seq_cst, relaxed)) {}
  return old;
}

// is_volatile: stays, as it is volatile
LOOP(is_volatile) {
  unsigned old = LOAD(p);
  while (!TRY((volatile atomic_uint *)p, &old, old + v)) {}
  return old;
}
