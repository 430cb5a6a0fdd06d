// Orderings, scopes, fences and compare-exchanges.
#include "gpu.h"

KERNEL spin_lock(int *lock, int *total, const int *value) {
  for (int found = 0; !CAS(lock, &found, 1, ACQUIRE, GPU);)
    found = 0;
  *total += value[ID];
  STORE(lock, 0, RELEASE, GPU);
}

KERNEL pass_message(int *flags, int *data) {
  while (!LOAD(flags + BLOCK, ACQUIRE, GPU)) {
  }
  data[BLOCK + 1] += data[BLOCK];
  STORE(flags + BLOCK + 1, 1, RELEASE, SYSTEM);
}

KERNEL last_block(u32 *done, int *partial, int *result) {
  partial[ID] = THREAD;
  FENCE(RELEASE, GPU);
  if (ADD(done, 1) == GRID_SIZE - 1) {
    FENCE(ACQUIRE, GPU);
    *result = partial[0];
  }
}

KERNEL release_reference(int *counts, int *objects, const int *index) {
  if (RMW(fetch_sub, counts + index[ID], 1, ACQ_REL, GPU) == 1)
    objects[index[ID]] = 0;
}

KERNEL sequentially_consistent(int *flags, int *out) {
  STORE(flags + ID, 1, SEQ_CST, SYSTEM);
  out[ID] = LOAD(flags + ID + 1, SEQ_CST, SYSTEM);
  RMW(fetch_add, flags + ID + 2, 1, SEQ_CST, SYSTEM);
}

KERNEL ordered_max(float *out, const int *index, const float *value) {
  RMW(fetch_max, out + index[ID], value[ID], ACQ_REL, GPU);
}

KERNEL ordered_loop_in_shared(int *out, const int *index) {
  SHARED int masks[256];
  masks[THREAD] = -1;
  BARRIER();
  out[ID] = RMW(fetch_nand, masks + index[ID], THREAD, ACQ_REL, GPU);
}

KERNEL hash_insert(u64 *table, const u64 *keys, u32 mask) {
  u64 key = keys[ID], found = 0;
  for (u32 slot = key; !CAS(table + (slot & mask), &found, key, RELAXED, GPU) &&
                       found != key;
       slot++)
    found = 0;
}

KERNEL claim_byte(u8 *owners, const int *index, int *won) {
  u8 found = 0;
  won[ID] = CAS(owners + index[ID], &found, 1, RELAXED, GPU);
}
