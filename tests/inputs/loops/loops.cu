// CUDA's usual idiom, with what its headers would define.
#define KERNEL extern "C" __attribute__((global)) void
#define __double_as_longlong(number) __builtin_bit_cast(long long, number)
#define __longlong_as_double(bits) __builtin_bit_cast(double, bits)

KERNEL add_doubles(double *sums, const int *keys, const double *values) {
  int thread = __nvvm_read_ptx_sreg_tid_x();
  long long *address = (long long *)&sums[keys[thread]], old = *address, assumed;
  double value = values[thread];
  do {
    assumed = old;
    old = __nvvm_atom_cas_gen_ll(address, assumed, __double_as_longlong(value + __longlong_as_double(assumed)));
  } while (assumed != old);
}

KERNEL count(unsigned *bins, const int *keys, int length) {
  for (int index = __nvvm_read_ptx_sreg_tid_x(); index < length; index += 256) {
    unsigned *bin = &bins[keys[index]], old = __atomic_load_n(bin, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(bin, &old, old + 1, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
  }
}
