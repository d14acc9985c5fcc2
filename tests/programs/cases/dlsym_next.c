// RTLD_NEXT depends on who calls dlsym, also in a tail call.
// lib: libfirst.so -DFIRST
// lib: libsecond.so -DSECOND
// flags: -Wl,--no-as-needed ./libfirst.so ./libsecond.so
// calls: value=2 find_next=1
#include <dlfcn.h>
#include <stdio.h>

#include "case.h"

int value(void);

#if defined FIRST
static TRACED void *find_next(void) { return dlsym(RTLD_NEXT, "value"); }

TRACED int value(void) { return 10 + ((int (*)(void))find_next())(); }
#elif defined SECOND
TRACED int value(void) { return 1; }
#else
int main(void) { printf("%d\n", value()); }
#endif
