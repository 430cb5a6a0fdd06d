// As loops.c. clang peels the first attempt off these loops.
#include <atomic>

#define LOOP(name) extern "C" unsigned name(std::atomic<unsigned> &p, unsigned v)
using enum std::memory_order;

// add: mem.rmw add seq_cst
LOOP(add) {
  unsigned old = p.load();
  while (!p.compare_exchange_weak(old, old + v)) {}
  return old;
}

// stops_early: mem.yield %{{.*}} if
LOOP(stops_early) {
  unsigned old = p.load(relaxed);
  while (old < 30000 && !p.compare_exchange_weak(old, old + v, relaxed)) {}
  return old;
}

// adds_floats: mem.rmw fadd relaxed
extern "C" unsigned adds_floats(std::atomic<float> &p, unsigned v) {
  return __builtin_bit_cast(unsigned, p.fetch_add(v, relaxed));
}
