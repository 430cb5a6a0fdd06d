// The workloads as a CUDA programmer would write them. The fastest form of each is the rival.
#include <cuda/atomic>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

using u8 = unsigned char;
using u16 = unsigned short;
using u64 = unsigned long long;
constexpr unsigned BLOCK = 256, ROW = 64;
constexpr auto relaxed = cuda::memory_order_relaxed;

template <class T> __device__ auto on_device(T *slot) {
  return cuda::atomic_ref<T, cuda::thread_scope_device>(*slot);
}

// Right without NaNs: floats order as signed integers, and negative ones in reverse as unsigned.
__device__ void max_as_integer(float *slot, float v) {
  if (__float_as_int(v) >= 0)
    atomicMax(reinterpret_cast<int *>(slot), __float_as_int(v));
  else
    atomicMin(reinterpret_cast<unsigned *>(slot), __float_as_uint(v));
}

template <class Body> __device__ void update_word(unsigned *word, Body body) {
  unsigned found = on_device(word).load(relaxed), expected;
  do {
    expected = found;
    found = atomicCAS(word, expected, body(expected));
  } while (found != expected);
}

__device__ void multiply(float *slot, float v) {
  update_word(reinterpret_cast<unsigned *>(slot),
              [=](unsigned bits) { return __float_as_uint(__uint_as_float(bits) * v); });
}

__device__ void add_byte(u8 *slot, u8 v) {
  unsigned offset = reinterpret_cast<u64>(slot) % 4;
  update_word(reinterpret_cast<unsigned *>(slot - offset),
              [=](unsigned word) { return __vadd4(word, unsigned{v} << 8 * offset); });
}

#define SCATTER(name, T, update)                                                \
  extern "C" __global__ void name(T *out, const int *index, const T *value) {   \
    unsigned t = blockIdx.x * BLOCK + threadIdx.x;                              \
    T *slot = out + index[t], v = value[t];                                     \
    update;                                                                     \
  }

SCATTER(i32_add_atomicAdd, int, atomicAdd(slot, v))
SCATTER(f32_add_atomicAdd, float, atomicAdd(slot, v))
SCATTER(f32_max_atomic_ref, float, on_device(slot).fetch_max(v, relaxed))
SCATTER(f32_max_atomicMax, float, max_as_integer(slot, v))
SCATTER(u64_argmax_atomicMax, u64, atomicMax(slot, v))
SCATTER(f16_add_atomicAdd, __half, atomicAdd(slot, v))
SCATTER(bf16_add_atomicAdd, __nv_bfloat16, atomicAdd(slot, v))
SCATTER(f32_multiply_atomicCAS, float, multiply(slot, v))
SCATTER(u8_add_atomic_ref, u8, on_device(slot).fetch_add(v, relaxed))
SCATTER(u8_add_atomicCAS, u8, add_byte(slot, v))
SCATTER(u16_add_atomic_ref, u16, on_device(slot).fetch_add(v, relaxed))

#define SCATTER_ROWS(name, T, lanes)                                            \
  extern "C" __global__ void name(T *out, const int *index, const T *value) {   \
    unsigned t = blockIdx.x * BLOCK + threadIdx.x, per_row = ROW / lanes;       \
    atomicAdd(out + index[t / per_row] * per_row + t % per_row, value[t]);      \
  }

SCATTER_ROWS(f16_rows_half2, __half2, 2)
SCATTER_ROWS(f32_rows_float4, float4, 4)
