// The i32_add and f32_add of source.py, in CUDA that clang compiles with no toolkit.

// Not atomicAdd's __nvvm builtin, which clang makes seq_cst. Clang 22 drops the scope, so the
// IR asks for a relaxed add at system scope.
#define SCATTER_ADD(name, T)                                                                  \
  extern "C" __attribute__((global)) void name(T *out, const int *index, const T *value,      \
                                               T *olds) {                                     \
    long t = __nvvm_read_ptx_sreg_ctaid_x() * long{BLOCK} + __nvvm_read_ptx_sreg_tid_x();     \
    __scoped_atomic_fetch_add(out + index[t], value[t], __ATOMIC_RELAXED,                     \
                              __MEMORY_SCOPE_DEVICE);                                         \
  }

SCATTER_ADD(i32_add, int)
SCATTER_ADD(f32_add, float)
