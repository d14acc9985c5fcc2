// What the runtime and the recorder must both know about the CPU.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#define CPU_NAME "x86-64"
#define CPU_MACHINE "x86_64" // As uname and libunwind have it.
#define CPU_VDSO_PREFIX "__vdso_"

// Patterns for what compilers and linkers add: code that stands for a jump, and other helpers.
#define CPU_THUNK_SYMBOLS "__x86_*_thunk*", "__llvm_retpoline_*"
#define CPU_HELPER_SYMBOLS "__fentry__", "__return__"

// The most instructions of a PLT entry, with its jump: a landing pad, and with mold a number.
enum { CPU_PLT_INSTRUCTIONS = 3 };

enum { CPU_LARGEST_PAGE_BYTES = 4096, CPU_HAS_LINK_REGISTER = false };

// What the loader is sure to align a thread's storage to.
enum { CPU_TLS_ALIGNMENT = 64 };

// Whether every core marks a page as dirty by itself, without a page fault.
enum { CPU_MARKS_DIRTY_PAGES = true };

// Whether a function that returns a result in memory also returns its address.
enum { CPU_RETURNS_ADDRESS = true, CPU_RESULT_ADDRESS_REGISTER = 0 };

// Whether gcc may give a function Microsoft's convention, and whether older versions of clang split
// a 128-bit integer between a register and the stack.
enum { CPU_HAS_OTHER_CONVENTION = true, CPU_SPLITS_WIDE_INTEGERS = true };

// The most that a patch replaces, and how it branches.
enum { CPU_PATCH_BYTES = 5 };
enum cpu_patch_form {
    CPU_PATCH_JUMP,
    CPU_PATCH_CALL,
    CPU_PATCH_PUN, // Only the opcode of a jump. The bytes after it stay, and are its distance.
};

// Registers go by their DWARF numbers. The last is the instruction pointer.
enum { CPU_DWARF_IP = 16, CPU_REGISTER_COUNT, CPU_DWARF_RETURN = CPU_DWARF_IP };

// The registers of a perf sample: its mask, and each one's DWARF number in the sample's order.
#define CPU_SAMPLED_MASK 0xff01ffULL
#define CPU_SAMPLED_ORDER                                                                          \
    {                                                                                              \
        0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15                                   \
    }

// How a fetch list numbers the registers that hold values. The integer arguments come first, in
// order.
enum { CPU_ARGUMENT_REGISTERS = 6, CPU_SECOND_RESULT_REGISTER = 2, CPU_RESULT_REGISTER = 6 };

// Likewise the floating-point ones: the low word of each vector register, then the two of the x87's
// top.
enum { CPU_VECTOR_REGISTERS = 8, CPU_X87_WORD = 8 };

enum { CPU_ELF_MACHINE = EM_X86_64, CPU_DWARF_FP = 6, CPU_DWARF_SP = 7 };

// Whether a relocation fills a word that only the loader writes, with a symbol's address.
static inline bool cpu_fills_import(uint32_t type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}

// Instructions start at multiples of this.
enum { CPU_INSTRUCTION_ALIGNMENT = 1 };

// True for the opcode of every call instruction, and for some other bytes.
static inline bool cpu_may_be_call(const uint8_t *code)
{
    return *code == 0xe8 || *code == 0xff;
}

// A return address without the signature that some CPUs put in its high bits.
static inline uint64_t cpu_unsigned_address(uint64_t address)
{
    return address;
}

// What an event's `config1` must be for its register to be read in user mode.
static inline uint64_t cpu_ask_for_user_reads(uint64_t config1)
{
    return config1;
}

// In how many bits the hooks' reading of a register that wide is right. 0 if they cannot read it.
static inline unsigned cpu_reading_bits(unsigned pmc_width)
{
    return pmc_width;
}

// Whether `cap_user_rdpmc` is clear while user reads are off, and how to turn them on.
enum { CPU_PAGE_TELLS_OF_USER_READS = true };
#define CPU_USER_READS_COMMAND "echo 1 | tee /sys/bus/event_source/devices/cpu*/rdpmc"
#define CPU_REGISTER_ADVICE ", or free a register with 'sysctl kernel.nmi_watchdog=0'"

// The kernel clock source that vouches for this counter being steady and equal on all cores.
#define CPU_TICKS_CLOCK_SOURCE "tsc"

static inline uint64_t cpu_ticks(void)
{
    uint32_t low;
    uint32_t high;
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    return (uint64_t)high << 32 | low;
}

// The same, read after all earlier instructions and before all later ones.
static inline uint64_t cpu_ticks_ordered(void)
{
    __asm__ volatile("lfence" ::: "memory");
    uint64_t ticks = cpu_ticks();
    __asm__ volatile("lfence" ::: "memory");
    return ticks;
}

// After this, the counter is above any reading that another core took before a store seen here.
static inline void cpu_await_tick(void)
{
    cpu_ticks_ordered();
}

// The entries that the start-up files and the linker put in every frame table.
enum { CPU_START_UP_FRAMES = 3 };
