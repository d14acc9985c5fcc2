// Functions in assembly, for the tests of -P.
#pragma once

#define TEXT(text) #text
#define EXPANDED(text) TEXT(text)

// clang-format off
#define PART(name, code)                                                                           \
    __asm__(".text; .type " name ", @function; " name ": .cfi_startproc;" code                     \
            "; .cfi_endproc; .size " name ", . - " name)

#define FUNCTION(name, code)                                                                       \
    int name(int);                                                                                 \
    __asm__(".globl " #name);                                                                      \
    PART(#name, code)

// Bytes between functions.
#define BETWEEN(code) __asm__(".text;" code)
// clang-format on
