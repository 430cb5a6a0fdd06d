// Judges a result by the C library's `long double` functions.
#include <math.h>

typedef long double Exact;

Exact rsqrtl(Exact x) { return 1 / sqrtl(x); }

// In units in the last place of a format with these bits. A wrong sign or NaN is infinitely wrong.
double ulp_error(void (*function)(void), int operands, double x, double y, double actual,
                 int exponent_bits, int fraction_bits) {
  Exact exact = operands == 1 ? ((Exact(*)(Exact))function)(x)
                              : ((Exact(*)(Exact, Exact))function)(x, y);
  if (isnan(exact) || isnan(actual))
    return isnan(exact) && isnan(actual) ? 0 : INFINITY;
  if (!signbit(exact) != !signbit(actual))
    return INFINITY;
  // An infinity counts as the number after the largest, but only an infinity stands for a pole.
  int bias = (1 << (exponent_bits - 1)) - 1;
  Exact limit = ldexpl(1, bias + 1), size = fminl(fabsl(exact), limit);
  if (isinf(exact) || exact == 0)
    return actual == exact ? 0 : INFINITY;
  int exponent = ilogbl(size);
  exponent = exponent > bias ? bias : exponent < 1 - bias ? 1 - bias : exponent;
  return ldexpl(fabsl(fminl(fabs(actual), limit) - size), fraction_bits - exponent);
}
