// Exceptions under a libgcc that is linked into the program.
// lib: x.o -DLIB
// runtime: static
// flags: x.o -static-libgcc -static-libstdc++
#include "throw.h"
