// What the portable runtime needs from x86-64.
#pragma once

#include <cpu.h>
#include <ftrace-c/session.h>
#include <linux/audit.h>

#include "common.h"

// A version of libc's dl functions that the runtime does not interpose; see exports.map.
#define ARCH_LIBC_BASE_VERSION "GLIBC_2.2.5"
#define ARCH_LIBC_CONDITION_VERSION "GLIBC_2.3.2"

#define ARCH_LIBUNWIND_GETCONTEXT "_Ux86_64_getcontext"
#define ARCH_LIBUNWIND_CURSOR_WORDS 127

// What a seccomp filter sees as the architecture of the runtime's system calls.
#define ARCH_SECCOMP_ARCH AUDIT_ARCH_X86_64

#define ARCH_SLOW_PATH_STACK_BYTES 1280

// Short of ASan's shadow, above a position-dependent executable.
#define ARCH_LONG_REACH_BYTES (INT32_MAX - (1 << 20))
#define ARCH_BRANCH_REACH_BYTES ARCH_LONG_REACH_BYTES
#define ARCH_VENEER_PROTECTION PROT_READ

struct arch_veneer {
    uintptr_t thunk; // The instruction goes through this word instead.
    uintptr_t operand;
};

static inline void arch_take_capabilities(uint64_t first, uint64_t second)
{
    (void)first, (void)second;
}

static inline uintptr_t arch_sign(uintptr_t address, uintptr_t cfa, struct slot_rule rule)
{
    (void)cfa, (void)rule;
    return address;
}

static inline bool arch_may_hook(struct slot_rule rule)
{
    (void)rule;
    return true;
}

// Where an entry point has saved a register, in words from its own return address.
static inline int arch_saved_place(unsigned number)
{
    static const int8_t places[] = {-6, -5, -4, -1, -7, -8, -2, -2};
    return places[number % sizeof places];
}

// A register as an entry point has saved it. `saved` is the address of that one's return address.
static inline uint64_t arch_saved_register(const uintptr_t *saved, unsigned number)
{
    return saved[arch_saved_place(number)];
}

// The same register's byte in `registers` of struct site. It is never 0.
static inline uint8_t arch_register_code(unsigned number)
{
    enum { SAVED_WORDS = 9 };
    return (SAVED_WORDS + arch_saved_place(number)) * sizeof(uintptr_t);
}

// Hooks leave these registers alone, so they are still the program's.
static inline uint64_t arch_float_word(unsigned number)
{
    enum { X87_PLACE = 4, VECTOR_PLACE = 20, STATE_WORDS = 64 };
    uint64_t room[STATE_WORDS + 1]; // The stack may not be aligned.
    uintptr_t address = (uintptr_t)room;
    __asm__("" : "+r"(address));
    uint64_t *state = (uint64_t *)((address + 15) & -(uintptr_t)16);
    __asm__ volatile("fxsave64 (%0)" : : "r"(state) : "memory");
    return state[number < CPU_X87_WORD ? VECTOR_PLACE + 2 * number : X87_PLACE + number % 2];
}

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define arch_syscall_keeping arch_syscall

static inline bool arch_swap_event(struct raw_event *raw, struct raw_event old,
                                   struct raw_event value)
{
    bool swapped;
    __asm__ volatile("lock cmpxchg16b %1"
                     : "=@ccz"(swapped), "+m"(*raw), "+a"(old.head), "+d"(old.body)
                     : "b"(value.head), "c"(value.body)
                     : "memory");
    return swapped;
}

// A signal handler cannot cut it in two; nor, if it is `shared`, can another CPU.
static inline void arch_increment(_Atomic uint64_t *word, bool shared)
{
    if (shared)
        ++*word;
    else
        __asm__ volatile("incq (%0)" : : "r"(word) : "memory", "cc");
}

// With a hardware shadow stack, a replaced return address kills the program.
static inline bool arch_has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer)); // Does nothing when there is none.
    return pointer != 0;
}

// gcc's nested functions run `push %r10; call __fentry__; pop %r10`, with no CFI for the push.
static inline size_t arch_words_pushed_before_fentry(uintptr_t pc)
{
    const uint8_t *code = (const uint8_t *)pc;
    return code[0] == 0x41 && code[1] == 0x5a;
}
