// Exceptions under the libunwind that -lunwind gives.
// lib: libx.so -DLIB
// flags: ./libx.so -l:libunwind.so.8
#include "throw.h"
