// Relaxed updates of global memory, of each type and kind.
#include "gpu.h"

#define SCATTER(name, T, op)                                                   \
  KERNEL name(T *out, const int *index, const T *value) {                      \
    UPDATE(op, out + index[ID], value[ID]);                                    \
  }

SCATTER(add_i32, int, fetch_add)
SCATTER(add_i64, u64, fetch_add)
SCATTER(add_f32, float, fetch_add)
SCATTER(add_f64, double, fetch_add)
SCATTER(add_f16, f16, fetch_add)
SCATTER(add_u8, u8, fetch_add)
SCATTER(max_f32, float, fetch_max)

KERNEL subword_bits(u8 *flags, u16 *owners, const int *index) {
  UPDATE(fetch_or, flags + index[ID], 4);
  UPDATE(exchange_n, owners + index[ID], THREAD);
}

KERNEL every_kind(int *fields, u32 *counters, const int *value, int *olds) {
  int *p = fields + 8 * ID, v = value[ID];
  u32 *q = counters + 2 * ID;
  UPDATE(fetch_min, p, v);
  UPDATE(fetch_max, p + 1, v);
  UPDATE(fetch_and, p + 2, v);
  UPDATE(fetch_or, p + 3, 16);
  UPDATE(fetch_xor, p + 4, v);
  UPDATE(fetch_sub, p + 5, v);
  UPDATE(fetch_uinc, q, 99);
  UPDATE(fetch_udec, q + 1, 99);
  olds[ID] = UPDATE(exchange_n, p + 6, v);
}

KERNEL grid_stride(float *__restrict out, const int *__restrict index,
                   const float *__restrict value, u32 count) {
  for (u32 i = ID; i < count; i += GRID_SIZE)
    ADD(out + index[i], value[i]);
}

// Every lane has the same address, so a compiler may let one of them update it.
KERNEL append(int *length, int *list, const int *value) {
  if (value[ID] > 0)
    list[ADD(length, 1)] = value[ID];
}

KERNEL sum(float *total, const float *value) { ADD(total, value[ID]); }
