// Runs the differential tests' cases: reads calls from standard input, and writes each back as the
// case left it. tests/suite/support/differential/emulated.rs has the same layout, and defines CASES.
#include <stdint.h>
#include <stdio.h>

struct call {
  uint64_t number, offset, stride, unused;
  _Alignas(16) uint8_t memory[48];
  _Alignas(16) uint8_t slots[80];
};

// A memref of memory, an index in it, that element's address, and a memref of the slots.
typedef void entry(void *, void *, size_t, size_t, size_t, size_t, void *, void *, void *, size_t,
                   size_t, size_t);

#define DECLARE(number) entry case_##number;
#define LIST(number) [number] = case_##number,
CASES(DECLARE)
static entry *const entries[] = {CASES(LIST)};

int main(void) {
  struct call call;
  while (fread(&call, sizeof call, 1, stdin) == 1) {
    entries[call.number](call.memory, call.memory, 0, sizeof call.memory / call.stride, 1,
                         call.offset / call.stride, call.memory + call.offset, call.slots,
                         call.slots, 0, sizeof call.slots, 1);
    fwrite(&call, sizeof call, 1, stdout);
  }
}
