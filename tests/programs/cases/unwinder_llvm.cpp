// Exceptions under LLVM's unwinder.
// lib: libx.so -DLIB
// flags: ./libx.so -l:libunwind.so.1
#include "throw.h"
