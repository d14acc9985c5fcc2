// What a file on disk says about whether it can be traced.
#pragma once

#include "symbols/binary.h"

enum hook_kind { HOOKS_MCOUNT = 1, HOOKS_FENTRY = 2, HOOKS_FUNCTIONS = 4 };

struct inspection {
    bool is_elf;
    bool is_foreign; // For another word size or CPU.
    bool is_32_bit;
    bool is_static;
    bool is_privileged; // Would run set-user-id, set-group-id or with file capabilities.
    bool needs_libunwind;
    bool starts_programs;
    bool loads_libraries;
    unsigned hooks;     // The hook_kinds that it calls in a library.
    unsigned own_hooks; // Those that it defines itself.
};

// A file that cannot be read is not ELF.
struct inspection inspect_file(const char *path);

struct inspection inspect_elf(struct Elf *elf);

// "-pg and -finstrument-functions"
char *inspect_describe_hooks(unsigned hooks);

// The libraries that a dynamic program loads at its start, found without running it. Those that
// cannot be found go to `missing`.
void inspect_libraries(const char *path, string_vec *found, string_vec *missing);
