// What every CPU's folder defines. Its arch.h has the rest, as inline functions.
#pragma once

#include <ftrace-c/session.h>
#include <link.h>

#include "layout.h"

// For what is used before the runtime is relocated: code takes its address without the GOT.
#define INTERNAL __attribute__((visibility("hidden")))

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

// The hooks, by names that are never bound to libc's.
void arch_hook_mcount(void);
void arch_hook_fentry(void) INTERNAL;
void arch_hook_enter(void *function, void *returns_to);
void arch_hook_exit(void *function, void *returns_to);
// For a trampoline, at a static probe. It keeps every register and calls api_hit_probe().
void arch_hook_probe(void) INTERNAL;

// Calls into libc from a hook, keeping the vector registers that plain C code may use.
long arch_call_libc(const void *function, long first, long second);

// Writes the stub that will run at `address`.
void arch_write_stub(uint8_t code[STUB_BYTES], uintptr_t address, void (*hook)(void));

// The hooks that it may call. The second reads the hardware counters.
void arch_return_entry(void) INTERNAL;
void arch_return_reading(void) INTERNAL;

// How far the branch of a patch can lead.
uintptr_t arch_patch_reach(const struct patch *patch);

// Makes one of a patch's fixups hold for a module at `bias`.
void arch_fix_up(uint8_t code[PATCH_CODE_BYTES], size_t place, uintptr_t bias);

// Makes whatever else lies on the way from a patch to its trampoline. False if it cannot.
bool arch_patch_prepare(const struct patch *patch, const struct trampoline *trampoline);

// The change that leads the function, or its hop, to its trampoline. Only its address, its size and
// its new bytes are set.
struct change arch_patch_branch(const struct patch *patch, const struct trampoline *trampoline);

// The change that leads the function to its hop, if it has one.
struct change arch_patch_hop(const struct patch *patch, const struct trampoline *trampoline);

// Replaces instructions. Up to four bytes are one store, so that a thread which is running them
// sees all of it or none. No thread may be running more.
void arch_write_code(uintptr_t address, const uint8_t *bytes, size_t size);

// What the loader has asked for the module's code, besides PROT_READ and the like.
int arch_code_protection(const struct dl_phdr_info *module);

// Whether the instruction of a struct redirection still names that word.
bool arch_names_word(uintptr_t operand, uintptr_t got_slot);

// A veneer lies near such an instruction, and gives it a thunk's address in place of the word's.
struct arch_veneer;
void arch_fill_veneer(struct arch_veneer *veneer, uintptr_t operand, uintptr_t thunk);

// The change that leads to it.
struct change arch_use_veneer(const struct arch_veneer *veneer);
