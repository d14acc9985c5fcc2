// Tells the linker that this code needs no executable stack, and suits CET: without that, loading
// the runtime would turn off the program's protection.
#include <cet.h>
    .section .note.GNU-stack, "", @progbits
