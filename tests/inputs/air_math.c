// AIR's math functions on the host, for tests. Only the names that Apple has are here, and they
// have the faults that are reported of Apple's.
#include <math.h>
#include <stdint.h>
#include <string.h>

#define FUNCTION(result, id, name, ...)                                                            \
  result air_##id(__VA_ARGS__) __asm__("air." name);                                               \
  result air_##id(__VA_ARGS__)

#define UNARY(op)                                                                                  \
  FUNCTION(float, op##_32, #op ".f32", float x) { return op##f(x); }                               \
  FUNCTION(_Float16, op##_16, #op ".f16", _Float16 x) { return op##f(x); }
#define BINARY(op)                                                                                 \
  FUNCTION(float, op##_32, #op ".f32", float x, float y) { return op##f(x, y); }                   \
  FUNCTION(_Float16, op##_16, #op ".f16", _Float16 x, _Float16 y) { return op##f(x, y); }

UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(ceil) UNARY(cos)
UNARY(cosh) UNARY(exp) UNARY(exp2) UNARY(floor) UNARY(log) UNARY(log10) UNARY(log2) UNARY(rint)
UNARY(sin) UNARY(sinh) UNARY(sqrt) UNARY(tan) UNARY(tanh) UNARY(trunc)
BINARY(atan2) BINARY(pow)

FUNCTION(float, fma_32, "fma.f32", float x, float y, float z) { return fmaf(x, y, z); }
FUNCTION(_Float16, fma_16, "fma.f16", _Float16 x, _Float16 y, _Float16 z) { return fma(x, y, z); }
FUNCTION(float, ldexp_32, "ldexp.f32", float x, int n) { return ldexpf(x, n); }
FUNCTION(_Float16, ldexp_16, "ldexp.f16", _Float16 x, int n) { return ldexpf(x, n); }
FUNCTION(float, fmod_32, "fmod.f32", float x, float y) { return fmodf(x, y); }

// Adding zero loses the sign of a negative zero.
FUNCTION(_Float16, fmod_16, "fmod.f16", _Float16 x, _Float16 y) { return fmodf(x, y) + 0.0f; }
FUNCTION(float, round_32, "round.f32", float x) { return roundf(x) + 0.0f; }
FUNCTION(_Float16, round_16, "round.f16", _Float16 x) { return roundf(x) + 0.0f; }

// Only the low bits of a narrow argument are defined.
#define BITS(n)                                                                                    \
  FUNCTION(uint64_t, clz_##n, "clz.i" #n, uint64_t x) {                                            \
    return __builtin_clzg((uint##n##_t)x, n);                                                      \
  }                                                                                                \
  FUNCTION(uint64_t, ctz_##n, "ctz.i" #n, uint64_t x) {                                            \
    return __builtin_ctzg((uint##n##_t)x, n);                                                      \
  }                                                                                                \
  FUNCTION(uint64_t, popcount_##n, "popcount.i" #n, uint64_t x) {                                  \
    return __builtin_popcountg((uint##n##_t)x);                                                    \
  }                                                                                                \
  FUNCTION(uint64_t, reverse_##n, "reverse_bits.i" #n, uint64_t x) {                               \
    return __builtin_bitreverse##n(x);                                                             \
  }

BITS(8) BITS(16) BITS(32) BITS(64)

FUNCTION(uint64_t, mul_hi, "mul_hi.u.i64", uint64_t x, uint64_t y) {
  return (unsigned __int128)x * y >> 64;
}

// x86 code rounds to `bfloat` with this, which older system libraries lack. It gives the bits in
// a float's register.
float __truncsfbf2(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  if (x != x)
    bits = bits >> 16 | ((bits & 0x7f0000) ? 0 : 0x40);
  else
    bits = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  memcpy(&x, &bits, sizeof x);
  return x;
}
