// Races the updates of threads.mlir, and prints a line for each thing that went wrong.
//
// A round in which the threads never met shows nothing. So each turn also makes a racy update, and
// the rounds go on until that has lost updates in several of them.
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/auxv.h>

enum { THREADS = 4, TURNS = 20001, TOTAL = THREADS * TURNS, RACY_ROUNDS = 3, MOST_ROUNDS = 1000 };

void add_i8(uint8_t *), add_i32(uint32_t *), add_i128(__uint128_t *), add_f32(float *);
void triple_i64(uint64_t *), unlock(uint32_t *), racy_add_i32(uint32_t *);
__uint128_t load_i128(__uint128_t *);
int try_lock(uint32_t *);

static struct counters {
  __uint128_t wide;
  uint64_t power;
  uint32_t word, lock, locked, racy;
  float real;
  uint8_t bytes[2];
} shared;
static pthread_barrier_t start;

// Gives a pointer other than null if a load saw halves that differ.
static void *work(void *unused) {
  void *torn = NULL;
  pthread_barrier_wait(&start);
  for (int turn = 0; turn < TURNS; turn++) {
    add_i8(&shared.bytes[0]);
    add_i8(&shared.bytes[1]);
    add_i32(&shared.word);
    add_i128(&shared.wide);
    add_f32(&shared.real);
    triple_i64(&shared.power);
    racy_add_i32(&shared.racy);
    __uint128_t wide = load_i128(&shared.wide);
    if ((uint64_t)wide != wide >> 64)
      torn = &shared;
    while (!try_lock(&shared.lock))
      sched_yield();
    shared.locked++;
    unlock(&shared.lock);
  }
  return torn;
}

static void expect(int holds, const char *fault) {
  if (!holds)
    puts(fault);
}

int main(void) {
  // qemu 7.2 runs LSE2's `ldp` as two loads, and does not claim to have LSE2.
  int may_tear = NEEDS_LSE2 && !(getauxval(AT_HWCAP) & HWCAP_USCAT);
  uint64_t power = 1;
  for (int step = 0; step < TOTAL; step++)
    power *= 3;
  pthread_barrier_init(&start, NULL, THREADS);
  int racy_rounds = 0;
  for (int round = 0; round < MOST_ROUNDS && racy_rounds < RACY_ROUNDS; round++) {
    shared = (struct counters){.power = 1};
    pthread_t threads[THREADS];
    for (int thread = 0; thread < THREADS; thread++)
      pthread_create(&threads[thread], NULL, work, NULL);
    for (int thread = 0; thread < THREADS; thread++) {
      void *torn;
      pthread_join(threads[thread], &torn);
      expect(!torn || may_tear, "a 128-bit load was torn");
    }
    expect(shared.bytes[0] == (uint8_t)TOTAL && shared.bytes[1] == (uint8_t)TOTAL, "i8 lost an add");
    expect(shared.word == TOTAL, "i32 lost an add");
    expect(shared.wide == ((__uint128_t)TOTAL << 64 | TOTAL), "i128 lost an add");
    expect(shared.real == TOTAL, "f32 lost an add");
    expect(shared.power == power, "the loop lost an update");
    expect(shared.locked == TOTAL, "two threads held the lock");
    racy_rounds += shared.racy != TOTAL;
  }
  expect(racy_rounds > 0, "the racy control lost nothing, so the threads never met");
}
