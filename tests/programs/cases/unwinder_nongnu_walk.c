// The program walks its own stack with the libunwind that -lunwind gives.
// flags: -rdynamic -l:libunwind.so.8
// calls: walk=1 inner=1 outer=1
// edge: outer>inner=1 inner>walk=1
#include <dlfcn.h>
#include <stdio.h>
#include <ucontext.h>

#include "case.h"

#ifdef __aarch64__
#define MACHINE "aarch64"
#define GET_CONTEXT "getcontext" // libunwind's is a macro.
enum { IP = 30 };
#else
#define MACHINE "x86_64"
#define GET_CONTEXT "_Ux86_64_getcontext"
enum { IP = 16 };
#endif

enum { CURSOR_WORDS = 512, MOST_FRAMES = 32 };
int unw_backtrace(void **addresses, int size);
int get_context(ucontext_t *context) __asm__(GET_CONTEXT);
int init_local(void **cursor, ucontext_t *context) __asm__("_UL" MACHINE "_init_local");
int step(void **cursor) __asm__("_UL" MACHINE "_step");
int get_register(void **cursor, int number, void **value) __asm__("_UL" MACHINE "_get_reg");

TRACED void print(void *address) {
  Dl_info info = {0};
  printf("%s ", dladdr(address, &info) && info.dli_sname ? info.dli_sname : "?");
}

TRACED void walk(void) {
  void *frames[MOST_FRAMES];
  for (int i = 0, count = unw_backtrace(frames, MOST_FRAMES); i < count; i++) print(frames[i]);
  puts("");
  ucontext_t context;
  void *cursor[CURSOR_WORDS];
  get_context(&context);
  init_local(cursor, &context);
  for (void *ip = NULL; step(cursor) > 0 && !get_register(cursor, IP, &ip);) print(ip);
  puts("");
}

TRACED void inner(void) {
  walk();
  WORK();
}

TRACED void outer(void) {
  inner();
  WORK();
}

int main(void) {
  outer();
  return 0;
}
