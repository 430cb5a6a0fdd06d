// Kernels whose updates are combined. Thread `i` of the first `n` has `keys[i]` and `values[i]`.
#include "../corpus/gpu.h"

#define INPUTS const int *keys, const int *values, int n

KERNEL scatter(int *out, INPUTS) {
  int i = ID;
  if (i >= n)
    return;
  ADD(out + keys[i], values[i]);
}

KERNEL strided(int *out, INPUTS) {
  for (int i = ID; i < n; i += GRID_SIZE)
    ADD(out + keys[i], values[i]);
}

// The type of the index shows that a copy of 256 slots is enough.
KERNEL bytes(int *out, INPUTS) {
  for (int i = ID; i < n; i += GRID_SIZE)
    ADD(out + u8(keys[i]), values[i]);
}

KERNEL total(int *out, INPUTS) {
  for (int i = ID; i < n; i += GRID_SIZE)
    ADD(out + 5, values[i]);
}

// The loop's last values are used after it, and only some turns update.
KERNEL counted(int *out, int *other, INPUTS) {
  int skipped = 0;
  for (int i = ID; i < n; i += GRID_SIZE)
    if (values[i] & 1)
      ADD(out + keys[i], values[i]);
    else
      skipped++;
  ADD(other + 1, skipped);
}

// It can be left in mid-turn.
KERNEL until_zero(int *out, INPUTS) {
  for (int i = ID; i < n; i += GRID_SIZE) {
    ADD(out + keys[i], values[i]);
    if (values[i] == 0)
      return;
    ADD(out + keys[i] + 1, 1);
  }
}

// Some addresses lie before the argument.
KERNEL centred(int *middle, INPUTS) {
  if (int i = ID; i < n)
    ADD(middle + keys[i] - 8, values[i]);
}

KERNEL two_arrays(int *out, int *other, INPUTS) {
  if (int i = ID; i < n) {
    ADD(out + keys[i], values[i]);
    UPDATE(fetch_max, other + keys[i], values[i]);
    UPDATE(fetch_sub, out + 1, 1);
  }
}

KERNEL reversed(int *out, INPUTS) {
  SHARED int tile[64];
  tile[THREAD] = ID < n ? values[ID] : 0;
  BARRIER();
  int i = BLOCK * BLOCK_SIZE + BLOCK_SIZE - 1 - THREAD;
  if (i >= n)
    return;
  ADD(out + keys[i], tile[BLOCK_SIZE - 1 - THREAD]);
}

// Threads that have returned never come to its barrier.
KERNEL late_barrier(int *out, INPUTS) {
  int i = ID;
  if (i >= n)
    return;
  ADD(out + keys[i], values[i]);
  BARRIER();
  ADD(out, 1);
}

KERNEL rows(float *out, INPUTS) {
  if (int i = ID; i < n) {
    float *row = out + 4 * keys[i], value = values[i];
    for (int column = 0; column < 4; column++)
      ADD(row + column, value + column);
  }
}

struct Arguments {
  const int *keys;
  int *out;
};

KERNEL by_struct(Arguments arguments) { ADD(arguments.out + arguments.keys[ID], 1); }

DEVICE int histogram[100];

KERNEL by_variable(INPUTS) { ADD(histogram + keys[ID], 1); }

KERNEL read_variable(int *out) { out[ID] = histogram[ID]; }
