// What the runtime and the recorder must both know about the CPU. x86_64/cpu.h explains the names.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#define CPU_NAME "AArch64"
#define CPU_MACHINE "aarch64"
#define CPU_VDSO_PREFIX "__kernel_"

#define CPU_THUNK_SYMBOLS                                                                          \
    "__*_veneer", "*$thunk", "__AArch64*Thunk_*", "__llvm_slsblr_*", "__call_indirect_x*"
#define CPU_HELPER_SYMBOLS "__aarch64_*", "init_have_lse_atomics", "call_weak_fn"

enum { CPU_PLT_INSTRUCTIONS = 6 };

enum { CPU_LARGEST_PAGE_BYTES = 65536, CPU_HAS_LINK_REGISTER = true };
enum { CPU_TLS_ALIGNMENT = 16, CPU_MARKS_DIRTY_PAGES = false };
enum { CPU_RETURNS_ADDRESS = false, CPU_RESULT_ADDRESS_REGISTER = 8 };
enum { CPU_HAS_OTHER_CONVENTION = false, CPU_SPLITS_WIDE_INTEGERS = false };

// A patch is one `b`. Where that cannot reach, it is `adrp x16`, `add x16` and `br x16`.
enum { CPU_PATCH_BYTES = 12 };
enum cpu_patch_form { CPU_PATCH_JUMP, CPU_PATCH_FAR };

enum { CPU_DWARF_RETURN = 30, CPU_DWARF_IP = 32, CPU_REGISTER_COUNT };

#define CPU_SAMPLED_MASK 0x1ffffffffULL
#define CPU_SAMPLED_ORDER                                                                          \
    {                                                                                              \
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,  \
            25, 26, 27, 28, 29, 30, 31, 32                                                         \
    }

// A fetch list gives x0 to x28 their own numbers.
enum { CPU_ARGUMENT_REGISTERS = 8, CPU_SECOND_RESULT_REGISTER = 1, CPU_RESULT_REGISTER = 0 };

// Likewise the low words of v0 to v31. Their high words follow.
enum { CPU_VECTOR_REGISTERS = 8, CPU_HIGH_WORDS = 32 };

enum { CPU_ELF_MACHINE = EM_AARCH64, CPU_DWARF_FP = 29, CPU_DWARF_SP = 31 };

static inline bool cpu_fills_import(uint32_t type)
{
    return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
}

enum { CPU_INSTRUCTION_ALIGNMENT = 4 };

// `bl`, and every branch to a register.
static inline bool cpu_may_be_call(const uint8_t *code)
{
    return (code[3] & 0xfc) == 0x94 || (code[3] & 0xfe) == 0xd6;
}

static inline uint64_t cpu_unsigned_address(uint64_t address)
{
    register uint64_t link __asm__("x30") = address;
    __asm__("hint 7" : "+r"(link)); // xpaclri, which older cores ignore.
    return link;
}

// Bit 0 would ask for a register of 64 bits.
static inline uint64_t cpu_ask_for_user_reads(uint64_t config1)
{
    return (config1 & ~1ULL) | 2;
}

static inline unsigned cpu_reading_bits(unsigned pmc_width)
{
    return pmc_width == 32 ? 64 : 0;
}

enum { CPU_PAGE_TELLS_OF_USER_READS = false };
#define CPU_USER_READS_COMMAND "sysctl kernel.perf_user_access=1"
#define CPU_REGISTER_ADVICE ""

#define CPU_TICKS_CLOCK_SOURCE "arch_sys_counter"

static inline uint64_t cpu_ticks(void)
{
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

static inline uint64_t cpu_ticks_ordered(void)
{
    __asm__ volatile("isb" ::: "memory");
    uint64_t ticks = cpu_ticks();
    __asm__ volatile("isb" ::: "memory");
    return ticks;
}

// A tick may last 40 ns.
static inline void cpu_await_tick(void)
{
    __asm__ volatile("dsb ishld" ::: "memory"); // The loads that saw the other core's store.
    for (uint64_t first = cpu_ticks_ordered(); cpu_ticks_ordered() == first;) {
    }
}

// The entries that the start-up files and the linker put in every frame table.
enum { CPU_START_UP_FRAMES = 5 };
