// Runs MSL kernels that clang compiled, with one real thread for each thread of a threadgroup.
// Threadgroups run one after another.
//
// Each record of the input is a `Launch`, and then each buffer as a 32-bit size and its bytes. The
// output is each buffer after its launch. With `--trace`, every atomic, fence and barrier is logged
// to standard error, and no compare-exchange fails spuriously.

#include "runner.h"
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LANES = 32, MAX_THREADS = 1024, MAX_BUFFERS = 31, MAX_CALLS = 32 };
enum { MARGIN = 256, NOISE = 0xcd, THREADGROUP_BYTES = 32768, SECONDS = 60 };

static struct Launch {
  unsigned kernel, groups[3], threads[3], threadgroup_bytes, buffers;
} launch;
static unsigned long addresses[MAX_BUFFERS];
static unsigned sizes[MAX_BUFFERS], thread_count;
static bool is_tracing;

// The test puts each kernel's own threadgroup variables into this section too.
__attribute__((section("msl_threadgroup"), aligned(16))) static char dynamic[THREADGROUP_BYTES];
extern char __start_msl_threadgroup[], __stop_msl_threadgroup[];

enum State { RUNNING, AT_SIMD_FUNCTION, AT_BARRIER, FINISHED };

static struct Thread {
  pthread_t handle;
  sem_t may_run;
  enum State state;
  unsigned seed, value;
  // The return addresses that lead to its simdgroup function, from the kernel inwards.
  char *calls[MAX_CALLS];
  struct __msl_lanes lanes;
} threads[MAX_THREADS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local struct Thread *self;
static _Thread_local void **outermost_frame;

static void fail(const char *reason) {
  fprintf(stderr, "%s\n", reason);
  _exit(1);
}

static void stop(int signal_number) {
  fail(signal_number == SIGALRM  ? "the kernel hangs"
       : signal_number == SIGILL ? "the kernel has undefined behaviour"
                                 : strsignal(signal_number));
}

static bool is_noise(const char *bytes, size_t size) {
  for (size_t place = 0; place < size; place++)
    if (bytes[place] != (char)NOISE)
      return false;
  return true;
}

// Metal leaves threadgroup memory uninitialised.
static void clear_threadgroup_memory(void) {
  memset(__start_msl_threadgroup, NOISE, __stop_msl_threadgroup - __start_msl_threadgroup);
}

static unsigned count(enum State state, unsigned first, unsigned end) {
  unsigned found = 0;
  for (unsigned index = first; index < end; index++)
    found += threads[index].state == state;
  return found;
}

static void resume(struct Thread *thread) {
  thread->state = RUNNING;
  sem_post(&thread->may_run);
}

static int compare_calls(const struct Thread *a, const struct Thread *b) {
  for (unsigned depth = 0; depth < MAX_CALLS; depth++)
    if (a->calls[depth] != b->calls[depth])
      return a->calls[depth] < b->calls[depth] ? -1 : 1;
  return 0;
}

// Unoptimised code is laid out in source order. So if the lanes at the earliest call go first, those
// that left a branch or a loop wait after it for the rest.
static void resume_earliest_lanes(unsigned first, unsigned end) {
  struct __msl_lanes lanes = {0};
  const struct Thread *earliest = NULL;
  for (unsigned lane = 0; first + lane < end; lane++) {
    const struct Thread *thread = &threads[first + lane];
    if (thread->state != AT_SIMD_FUNCTION)
      continue;
    int order = earliest ? compare_calls(thread, earliest) : -1;
    if (order < 0) {
      earliest = thread;
      lanes.active = 0;
    }
    lanes.active |= (unsigned)(order <= 0) << lane;
    lanes.values[lane] = thread->value;
  }
  for (lanes.own = 0; lanes.own < LANES; lanes.own++) {
    if (lanes.active >> lanes.own & 1) {
      threads[first + lanes.own].lanes = lanes;
      resume(&threads[first + lanes.own]);
    }
  }
}

// The last thread to stop decides which ones go on.
static void wait_in(enum State state) {
  unsigned first = (self - threads) / LANES * LANES;
  unsigned end = first + LANES < thread_count ? first + LANES : thread_count;
  pthread_mutex_lock(&lock);
  self->state = state;
  if (count(RUNNING, first, end) == 0)
    resume_earliest_lanes(first, end);
  if (count(RUNNING, 0, thread_count) == 0) {
    enum State next = count(AT_BARRIER, 0, thread_count) ? AT_BARRIER : FINISHED;
    if (next == FINISHED) {
      if (!is_noise(dynamic + launch.threadgroup_bytes, sizeof dynamic - launch.threadgroup_bytes))
        fail("the kernel writes outside its threadgroup memory");
      clear_threadgroup_memory();
    }
    for (unsigned index = 0; index < thread_count; index++)
      if (threads[index].state == next)
        resume(&threads[index]);
  }
  pthread_mutex_unlock(&lock);
  while (sem_wait(&self->may_run) != 0) {
  }
}

struct __msl_lanes __msl_exchange(unsigned value) {
  unsigned depth = 0;
  for (void **frame = __builtin_frame_address(0); frame != outermost_frame; frame = frame[0])
    if (++depth > MAX_CALLS)
      fail("the calls are nested too deeply");
  memset(self->calls, 0, sizeof self->calls);
  for (void **frame = __builtin_frame_address(0); depth > 0; frame = frame[0])
    self->calls[--depth] = frame[1];
  self->value = value;
  wait_in(AT_SIMD_FUNCTION);
  return self->lanes;
}

void __msl_barrier(int flags, int scope) {
  if (is_tracing)
    fprintf(stderr, "barrier flags=%d scope=%d\n", flags, scope);
  if (scope == 1)
    wait_in(AT_BARRIER);
  else
    __msl_exchange(0);
}

void __msl_fence(int flags, int order, int scope) {
  if (is_tracing)
    fprintf(stderr, "fence flags=%d order=%d scope=%d\n", flags, order, scope);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void *__msl_atomic(struct __msl_access access) {
  char *start = (char *)access.address, *end = start + access.size;
  bool is_inside = false;
  if (access.is_threadgroup)
    is_inside = start >= __start_msl_threadgroup && end <= __stop_msl_threadgroup;
  else
    for (unsigned slot = 0; slot < launch.buffers; slot++)
      is_inside |= start >= (char *)addresses[slot] && end <= (char *)addresses[slot] + sizes[slot];
  if (!is_inside)
    fail("an atomic is outside its address space");
  if (access.address % access.size != 0)
    fail("an atomic is misaligned");
  if (is_tracing)
    fprintf(stderr, "%s.%s order=%d failure=%d scope=%d flags=%d volatile=%d\n",
            access.is_threadgroup ? "local" : "global", access.name, access.order,
            access.failure_order, access.scope, access.flags, access.is_volatile);
  return start;
}

// It also pauses at times, so that other threads get between a loop's load and its exchange.
int __msl_fails_spuriously(void) {
  unsigned draw = rand_r(&self->seed) % 16;
  if (draw == 0 && thread_count > 1)
    usleep(1);
  return draw >= 12 && !is_tracing;
}

static __msl_uint3 position(unsigned index, __msl_uint3 size) {
  return (__msl_uint3){index % size.x, index / size.x % size.y, index / size.x / size.y};
}

static void *run_thread(void *thread) {
  self = thread;
  outermost_frame = __builtin_frame_address(0);
  unsigned index = self - threads;
  unsigned long threadgroup_buffer = (unsigned long)dynamic;
  __msl_uint3 size = {launch.threads[0], launch.threads[1], launch.threads[2]};
  __msl_uint3 groups = {launch.groups[0], launch.groups[1], launch.groups[2]};
  for (unsigned group = 0; group < groups.x * groups.y * groups.z; group++) {
    struct __msl_thread ids = {
        .buffer = addresses,
        .threadgroup_buffer = &threadgroup_buffer,
        .thread_position_in_grid = position(group, groups) * size + position(index, size),
        .thread_position_in_threadgroup = position(index, size),
        .threadgroup_position_in_grid = position(group, groups),
        .threads_per_grid = groups * size,
        .threads_per_threadgroup = size,
        .threadgroups_per_grid = groups,
        .thread_index_in_threadgroup = index,
        .thread_index_in_simdgroup = index % LANES,
        .simdgroup_index_in_threadgroup = index / LANES,
        .threads_per_simdgroup = LANES,
        .simdgroups_per_threadgroup = (thread_count + LANES - 1) / LANES,
    };
    __msl_launch(launch.kernel, &ids);
    wait_in(FINISHED);
  }
  return NULL;
}

static void run_launch(void) {
  thread_count = launch.threads[0] * launch.threads[1] * launch.threads[2];
  if (thread_count > MAX_THREADS || launch.threadgroup_bytes > THREADGROUP_BYTES)
    fail("the threadgroup is too large");
  clear_threadgroup_memory();
  alarm(SECONDS);
  for (unsigned index = 0; index < thread_count; index++) {
    threads[index] = (struct Thread){.state = RUNNING, .seed = launch.kernel * MAX_THREADS + index};
    sem_init(&threads[index].may_run, 0, 0);
  }
  for (unsigned index = 0; index < thread_count; index++)
    if (pthread_create(&threads[index].handle, NULL, run_thread, &threads[index]) != 0)
      fail("cannot start a thread");
  for (unsigned index = 0; index < thread_count; index++)
    pthread_join(threads[index].handle, NULL);
}

static void read_buffers(void) {
  if (launch.buffers > MAX_BUFFERS)
    fail("there are too many buffers");
  memset(addresses, 0, sizeof addresses);
  for (unsigned slot = 0; slot < launch.buffers; slot++) {
    if (fread(&sizes[slot], sizeof *sizes, 1, stdin) != 1)
      fail("the input ends early");
    char *memory = memset(malloc(sizes[slot] + 2 * MARGIN), NOISE, sizes[slot] + 2 * MARGIN);
    if (fread(memory + MARGIN, 1, sizes[slot], stdin) != sizes[slot])
      fail("the input ends early");
    addresses[slot] = (unsigned long)(memory + MARGIN);
  }
}

static void write_buffers(void) {
  for (unsigned slot = 0; slot < launch.buffers; slot++) {
    char *bytes = (char *)addresses[slot];
    if (!is_noise(bytes - MARGIN, MARGIN) || !is_noise(bytes + sizes[slot], MARGIN))
      fail("the kernel writes next to a buffer");
    fwrite(bytes, 1, sizes[slot], stdout);
    free(bytes - MARGIN);
  }
  fflush(stdout);
}

int main(int argument_count, char **arguments) {
  is_tracing = argument_count > 1 && strcmp(arguments[1], "--trace") == 0;
  const int signals[] = {SIGFPE, SIGSEGV, SIGBUS, SIGILL, SIGALRM};
  for (size_t place = 0; place < sizeof signals / sizeof *signals; place++)
    signal(signals[place], stop);
  while (fread(&launch, sizeof launch, 1, stdin) == 1) {
    read_buffers();
    run_launch();
    write_buffers();
  }
  return 0;
}
