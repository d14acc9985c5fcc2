// What the portable runtime needs from AArch64. x86_64/arch.h explains the names.
#pragma once

#include <a64.h>
#include <cpu.h>
#include <ftrace-c/session.h>
#include <linux/audit.h>

#include "common.h"

#define ARCH_LIBC_BASE_VERSION "GLIBC_2.17"
#define ARCH_LIBC_CONDITION_VERSION ARCH_LIBC_BASE_VERSION

#define ARCH_LIBUNWIND_GETCONTEXT "getcontext" // Its own is a macro, with the same layout.
#define ARCH_LIBUNWIND_CURSOR_WORDS 512

#define ARCH_SECCOMP_ARCH AUDIT_ARCH_AARCH64

#define ARCH_SLOW_PATH_STACK_BYTES (1792 + arch_vector_bytes())

#define ARCH_LONG_REACH_BYTES (INT32_MAX - (1 << 20))
// The rest is for a conditional branch that has been moved to a trampoline.
#define ARCH_BRANCH_REACH_BYTES (A64_BRANCH_BYTES - (2 << 20))
#define ARCH_VENEER_PROTECTION (PROT_READ | PROT_EXEC)

struct arch_veneer {
    uint32_t
        code[2]; // The load is replaced by a branch to this, which loads `thunk` and goes back.
    uintptr_t thunk;
    uintptr_t operand;
};

extern uint32_t arch_features INTERNAL;

// Takes AT_HWCAP and AT_HWCAP2.
void arch_take_capabilities(uint64_t first, uint64_t second);

// The stack that arch_syscall_keeping() needs for them.
size_t arch_vector_bytes(void);

// As the function's prologue would have signed it.
static inline uintptr_t arch_sign(uintptr_t address, uintptr_t cfa, struct slot_rule rule)
{
    register uintptr_t pointer __asm__("x17") = address;
    register uintptr_t modifier __asm__("x16") = cfa;
    if (rule.is_signed && rule.uses_key_b)
        __asm__("hint 10" : "+r"(pointer) : "r"(modifier)); // pacib1716
    else if (rule.is_signed)
        __asm__("hint 8" : "+r"(pointer) : "r"(modifier)); // pacia1716
    return pointer;
}

// Only a rule tells where the link is. With shorter addresses, a signature takes bits that the
// stubs' frame description cannot know to mask.
static inline bool arch_may_hook(struct slot_rule rule)
{
    uintptr_t highest = (uintptr_t)1 << (ADDRESS_BITS - 1);
    return rule.base != SLOT_UNKNOWN && (!rule.is_signed || cpu_unsigned_address(highest));
}

static inline uint64_t arch_saved_register(const uintptr_t *saved, unsigned number)
{
    enum { KEPT_WORDS = KEPT_BYTES / sizeof *saved };
    return (saved + 1 - KEPT_WORDS)[number % KEPT_WORDS];
}

// The entry points leave all values to the slow path.
static inline uint8_t arch_register_code(unsigned number)
{
    (void)number;
    return 0;
}

uint64_t arch_float_word(unsigned number);

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

// A system call clears what SVE adds to the vector registers, and ends SME's streaming mode.
#ifndef arch_syscall_keeping // A unit test has no use for that.
long arch_syscall_keeping(long number, long a, long b, long c, long d, long e, long f);
#endif

// If it fails, what it has read may be torn, which no caller looks at.
static inline bool arch_swap_event(struct raw_event *raw, struct raw_event old,
                                   struct raw_event value)
{
    uint64_t differs;
    uint64_t other;
    __asm__ volatile("1: ldaxp %0, %1, %2\n"
                     "   eor %0, %0, %3\n"
                     "   eor %1, %1, %4\n"
                     "   orr %0, %0, %1\n"
                     "   cbnz %0, 2f\n"
                     "   stlxp %w1, %5, %6, %2\n"
                     "   cbnz %w1, 1b\n"
                     "2:"
                     : "=&r"(differs), "=&r"(other), "+Q"(*raw)
                     : "r"(old.head), "r"(old.body), "r"(value.head), "r"(value.body)
                     : "memory");
    return !differs;
}

// The first one publishes an entry, and pairs with the recorder's load of `calls`.
static inline void arch_increment(_Atomic uint64_t *word, bool shared)
{
    (void)shared;
    ++*word;
}

// The Guarded Control Stack.
static inline bool arch_has_shadow_stack(void)
{
    register uint64_t is_off __asm__("x16") = 1;
    __asm__ volatile("hint 40" : "+r"(is_off)); // chkfeat, which older cores ignore.
    return !is_off;
}

// Patches and thunks push a frame record, in which the frame pointer comes first.
static inline size_t arch_words_pushed_before_fentry(uintptr_t pc)
{
    (void)pc;
    return 1;
}
