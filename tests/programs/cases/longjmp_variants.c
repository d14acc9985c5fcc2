// Every kind of jump, the checked ones included, out of two frames and through untraced code.
// flags: -O2 -D_FORTIFY_SOURCE=2
// calls: outer=400 inner=400 after=400 compare=100
// edge: attempt>outer=400 attempt>after=400 inner>compare=100
#include <setjmp.h>
#include <stdlib.h>

#include "case.h"

static sigjmp_buf target;
#if defined(__clang__) && defined(__aarch64__) // It has no such builtins there.
#define __builtin_setjmp _setjmp
#define __builtin_longjmp _longjmp
static jmp_buf builtin_target;
#else
static void *builtin_target[5];
#endif

TRACED int compare(const void *a, const void *b) {
  (void)a, (void)b;
  longjmp(target, 1);
}

TRACED void inner(int kind) {
  int pair[2] = {0};
  if (kind == 0)
    qsort(pair, 2, sizeof *pair, compare);
  if (kind == 1)
    _longjmp(target, 1);
  if (kind == 2)
    siglongjmp(target, 1);
  if (kind == 3)
    __builtin_longjmp(builtin_target, 1);
}

TRACED void outer(int kind) {
  inner(kind);
  WORK();
}

TRACED void after(void) { WORK(); }

TRACED void attempt(int kind) {
  if (kind == 3) {
    if (!__builtin_setjmp(builtin_target))
      outer(kind);
  } else if (!sigsetjmp(target, kind == 2)) {
    outer(kind);
  }
  after();
  WORK();
}

int main(void) {
  REPEAT(400) attempt(repeat_ % 4);
  return 0;
}
