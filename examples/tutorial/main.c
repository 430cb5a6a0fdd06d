// Runs cpu.mlir on four threads that share the bins, and compares with a count by one thread.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 4, BYTES = 1 << 22, BINS = 256 };

void histogram(int32_t *bins, const uint8_t *data, int64_t first, int64_t end, int64_t step);

static uint8_t data[BYTES];
static int32_t bins[BINS], expected[BINS];

static void *count_share(void *first) {
  histogram(bins, data, (intptr_t)first, BYTES, THREADS);
  return NULL;
}

int main(void) {
  static const char text[] = "abracadabra";
  for (int i = 0; i < BYTES; i++) {
    data[i] = text[i % strlen(text)];
    expected[data[i]]++;
  }

  pthread_t threads[THREADS];
  for (intptr_t t = 0; t < THREADS; t++) {
    if (pthread_create(&threads[t], NULL, count_share, (void *)t) != 0) {
      fputs("cannot start a thread\n", stderr);
      return 1;
    }
  }
  for (int t = 0; t < THREADS; t++)
    pthread_join(threads[t], NULL);

  for (int bin = 0; bin < BINS; bin++) {
    if (bins[bin] != 0)
      printf("%c %d\n", bin, bins[bin]);
  }
  int is_exact = memcmp(bins, expected, sizeof bins) == 0;
  puts(is_exact ? "exact" : "WRONG");
  return !is_exact;
}
