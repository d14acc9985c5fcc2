// What the portable runtime needs from x86-64.
#pragma once

#include <cpu.h>
#include <ftrace-c/session.h>
#include <linux/audit.h>

#include "layout.h"

// A version of libc's dl functions that the runtime does not interpose; see exports.map.
#define ARCH_LIBC_BASE_VERSION "GLIBC_2.2.5"

#define ARCH_LIBUNWIND_NAME "x86_64"
#define ARCH_LIBUNWIND_CURSOR_WORDS 127

// What a seccomp filter sees as the architecture of the runtime's system calls.
#define ARCH_SECCOMP_ARCH AUDIT_ARCH_X86_64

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

// One store, so that a thread which is running the code sees all of it or none.
static inline void arch_store_code(uintptr_t address, int32_t value)
{
    __asm__ volatile("mov %0, (%1)" : : "r"(value), "r"(address) : "memory");
}

// Five bytes, of code that no thread is running yet.
static inline void arch_write_branch(uintptr_t address, bool is_call, uintptr_t target)
{
    enum { CALL = 0xe8, JUMP = 0xe9, BRANCH_BYTES = 5 };
    arch_store_code(address + 1, (int32_t)(target - address - BRANCH_BYTES));
    *(volatile uint8_t *)address = is_call ? CALL : JUMP;
}

// Likewise two bytes: a jump to `distance` from their start.
static inline void arch_write_hop(uintptr_t address, int8_t distance)
{
    enum { SHORT_JUMP = 0xeb, HOP_BYTES = 2 };
    uint16_t code = SHORT_JUMP | (uint8_t)(distance - HOP_BYTES) << 8;
    __asm__ volatile("mov %0, (%1)" : : "r"(code), "r"(address) : "memory");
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

// Writes a raw event as a restartable sequence. False if the ring writer has no room, or if a
// signal or the scheduler cut in. `tag` is the raw event's kind and stamp.
bool arch_append_event(uint64_t tag, uint64_t body);

// The same as the hooks do it: with a coarse clock's tick, and only if no counter's guard has
// moved.
bool arch_append_watchfully(uint64_t tag, uint64_t body);

// The same with a whole head, and so without reading the clock.
bool arch_append_timeless(uint64_t head, uint64_t body);

// A load, and a read of one of the CPU's counters, that give 0 unless `*alive`. Both would fault in
// a forked child, and a signal handler may fork at any moment; so they restart if one cuts in.
uint64_t arch_guarded_load(const bool *alive, const volatile void *word);

// Reads the register that a perf page's `lock` and `index` name, if they are still as expected: on
// another type of core it may not exist.
uint64_t arch_guarded_counter(const bool *alive, const volatile void *lock, uint64_t expected);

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

// The hooks, by names that are never bound to libc's.
void arch_hook_mcount(void);
void arch_hook_fentry(void) __attribute__((visibility("hidden")));
void arch_hook_enter(void *function, void *returns_to);
void arch_hook_exit(void *function, void *returns_to);

// Calls into libc from a hook, keeping the vector registers that plain C code may use.
long arch_call_libc(const void *function, long first, long second);

// Writes the stub that will run at `address`.
void arch_write_stub(uint8_t code[STUB_BYTES], uintptr_t address);
