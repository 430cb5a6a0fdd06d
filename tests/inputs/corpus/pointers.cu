// The ways in which an address reaches an atomic.
#include "gpu.h"

KERNEL shared_histogram(u32 *out, const u8 *data) {
  SHARED u32 bins[256];
  bins[THREAD] = 0;
  BARRIER();
  RMW(fetch_add, bins + data[ID], 1, RELAXED, WORKGROUP);
  BARRIER();
  ADD(out + THREAD, bins[THREAD]);
}

extern SHARED float dynamic_bins[];
KERNEL dynamic_shared(float *out, const int *index, const float *value) {
  dynamic_bins[THREAD] = 0;
  BARRIER();
  ADD(dynamic_bins + index[ID], value[ID]);
  BARRIER();
  out[ID] = dynamic_bins[THREAD];
}

DEVICE u64 statistics[64];
KERNEL device_global(const int *index) { ADD(statistics + index[ID], 1); }

struct View {
  int *data;
  const int *index;
  int stride;
};
KERNEL struct_argument(View view) {
  ADD(view.data + view.index[ID] * view.stride, 1);
}

KERNEL loaded_pointer(u64 **rows, const int *index) {
  ADD(rows[BLOCK] + index[ID], 1);
}

KERNEL selected_pointer(int *even, int *odd, const int *index) {
  ADD((index[ID] % 2 ? odd : even) + THREAD, 1);
}

KERNEL shared_or_global(u64 *out, const int *index) {
  SHARED u64 cache[256];
  cache[THREAD] = 0;
  BARRIER();
  ADD((index[ID] < 256 ? cache : out) + index[ID], 1);
  BARRIER();
  ADD(out + THREAD, cache[THREAD]);
}

KERNEL walking_pointer(int *out, const int *steps, int count) {
#pragma nounroll
  for (int *p = out + ID; count--; p += steps[count])
    ADD(p, 1);
}

static DEVICE NOINLINE void count_in(int *bins, int bin) { ADD(bins + bin, 1); }
KERNEL through_call(int *out, const int *index) { count_in(out, index[ID]); }
