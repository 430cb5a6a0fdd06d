// CUB's histogram, with one bin for each key, for real_rivals.py.
#include <cub/device/device_histogram.cuh>

// Without `scratch`, it only sets `scratch_bytes`. Gives a cudaError_t.
#define HISTOGRAM(name, Key)                                                                    \
  extern "C" int name(void *scratch, size_t *scratch_bytes, const Key *keys, int count,         \
                      int *out, int bins) {                                                     \
    return cub::DeviceHistogram::HistogramEven(scratch, *scratch_bytes, keys, out, bins + 1, 0, \
                                               bins, count);                                    \
  }

HISTOGRAM(count_bytes, unsigned char)
HISTOGRAM(count_words, int)
