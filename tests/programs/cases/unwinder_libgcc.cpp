// Exceptions under libgcc's shared unwinder.
// lib: libx.so -DLIB
// flags: ./libx.so
#include "throw.h"
