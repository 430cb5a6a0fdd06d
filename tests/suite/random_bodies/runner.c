// Calls compiled bodies in a process of their own, since a wrong one may trap or hang.
// Each record of the input names a function of the library, and holds a frame for it.
// The output is each frame after its call.

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct Record {
  char name[32];
  _Alignas(16) unsigned char frame[128];
};

// Only a body raises these signals, so it is safe to flush the frames before it.
static void stop(int signal_number) {
  fputs(strsignal(signal_number), stderr);
  exit(1);
}

int main(int count, char **arguments) {
  void *library = count == 2 ? dlopen(arguments[1], RTLD_LAZY) : NULL;
  if (!library) {
    fputs(count == 2 ? dlerror() : "usage: runner LIBRARY", stderr);
    return 1;
  }
  const int signals[] = {SIGFPE, SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGALRM};
  for (size_t place = 0; place < sizeof signals / sizeof *signals; place++)
    signal(signals[place], stop);

  struct Record record;
  char name[sizeof record.name] = "";
  void (*body)(unsigned char *) = NULL;
  while (fread(&record, sizeof record, 1, stdin) == 1) {
    if (strcmp(name, record.name) != 0) {
      // A call to a missing function ends the process with no signal.
      fflush(stdout);
      alarm(20);
      body = (void (*)(unsigned char *))dlsym(library, strcpy(name, record.name));
    }
    body(record.frame);
    fwrite(record.frame, sizeof record.frame, 1, stdout);
  }
  return 0;
}
