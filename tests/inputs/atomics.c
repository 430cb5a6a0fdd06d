/* It is C and C++, needs no headers, and exits with 0 if every atomic gave the right value. */
#ifdef __SPIR__
#define GLOBAL __attribute__((address_space(1)))
#else
#define GLOBAL
#endif
#define OPAQUE __attribute__((noinline))

OPAQUE int add(GLOBAL int *p, int v) { return __atomic_fetch_add(p, v, __ATOMIC_RELAXED); }
OPAQUE char nand(GLOBAL char *p, char v) { return __atomic_fetch_nand(p, v, __ATOMIC_SEQ_CST); }
OPAQUE int release(GLOBAL int *p) { return __atomic_sub_fetch(p, 1, __ATOMIC_ACQ_REL) == 0; }
OPAQUE unsigned set_bit(GLOBAL unsigned *p, int n) {
  return __atomic_fetch_or(p, 1u << n, __ATOMIC_ACQUIRE) & (1u << n);
}
OPAQUE int swap_if(GLOBAL int *p, int expected, int v) {
  return __atomic_compare_exchange_n(p, &expected, v, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}
OPAQUE int copy(GLOBAL int *to, GLOBAL int *from) {
  int v = __atomic_load_n(from, __ATOMIC_ACQUIRE);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  __atomic_store_n(to, v, __ATOMIC_RELEASE);
  return v;
}

#ifdef __x86_64__
#ifdef __cplusplus
#include <atomic>
#include <memory>
#include <stdexcept>
static bool library_works() {
  auto shared = std::make_shared<std::atomic<long>>(1);
  try {
    auto other = shared;
    throw std::runtime_error(other->exchange(5) == 1 ? "y" : "n");
  } catch (const std::exception &error) {
    return *error.what() == 'y' && *shared == 5 && shared.use_count() == 1;
  }
}
#else
static int library_works(void) { return 1; }
#endif

int main(void) {
  int n = 1, m = 0;
  unsigned bits = 0;
  char c = 6;
  return !(add(&n, 2) == 1 && nand(&c, 3) == 6 && c == ~2 && !swap_if(&n, 0, 9) &&
           swap_if(&n, 3, 1) && copy(&m, &n) == 1 && release(&m) && !set_bit(&bits, 4) &&
           set_bit(&bits, 4) && bits == 16 && library_works());
}
#endif
