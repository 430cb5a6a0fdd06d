// A small device library. Its `exp` is wrong on purpose, so that tests can tell it from ours.
#ifdef __NVPTX__
// Clang's builtin of this name is marked as never returning.
int reflect(const char *) __asm__("__nvvm_reflect");
float __nv_expf(float x) { return x + 12345.0f; }
float __nv_fast_expf(float x) { return x + 54321.0f; }
int setting(void) {
  return reflect("__CUDA_ARCH") * 100 + reflect("__CUDA_PREC_SQRT") * 10 + reflect("__CUDA_FTZ");
}
#elif defined __AMDGCN__
#define CONSTANT extern const __attribute__((address_space(4)))
CONSTANT int __oclc_ISA_version;
CONSTANT _Bool __oclc_wavefrontsize64, __oclc_daz_opt;
float __ocml_exp_f32(float x) { return x + 12345.0f; }
int setting(void) { return __oclc_ISA_version * 100 + __oclc_wavefrontsize64 * 10 + __oclc_daz_opt; }
#endif

int from_elsewhere(int);
int twice(int x) { return 2 * from_elsewhere(x); }
float logarithm(float x) { return __builtin_logf(x); }
int take_ticket(int *counter) { return __atomic_fetch_add(counter, 1, __ATOMIC_SEQ_CST); }
int take_turn(int *counter) { return __atomic_fetch_nand(counter, 5, __ATOMIC_RELAXED); }
__attribute__((used)) int never_called(void) { return 0; }
