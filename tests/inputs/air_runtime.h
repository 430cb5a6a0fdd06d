// What air_runtime.c offers besides the intrinsics.
#include <stdint.h>

enum { MEMORY_BYTES = 16 };

// The only memory that `air.atomic.global.*` and `air.atomic.local.*` may touch.
extern uint8_t device_memory[MEMORY_BYTES], threadgroup_memory[MEMORY_BYTES];
