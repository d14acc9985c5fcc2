// What a file on disk says about whether it can be traced.
#pragma once

#include <sys/types.h>

#include "symbols/binary.h"

enum hook_kind { HOOKS_MCOUNT = 1, HOOKS_FENTRY = 2, HOOKS_FUNCTIONS = 4 };

struct inspection {
    bool is_elf;
    bool is_foreign; // For another word size or CPU.
    bool is_32_bit;
    bool is_static;
    bool is_privileged;  // Would run set-user-id, set-group-id or with file capabilities.
    bool has_other_libc; // Its loader is not that of a glibc that the runtime can use.
    bool is_recent_loader;
    bool defines_malloc;
    bool defines_new;
    bool starts_programs;
    bool loads_libraries;
    unsigned hooks;     // The hook_kinds that it calls in a library.
    unsigned own_hooks; // Those that it defines itself.
    uint64_t tls_bytes; // With room to align them.
    uint64_t tls_alignment;
};

// A file that cannot be read is not ELF.
struct inspection inspect_file(const char *path);

struct inspection inspect_elf(struct Elf *elf);

// Opens a file as process `pid` would, from its root or its directory; 0 is this process.
int inspect_open(pid_t pid, const char *path);

// The file that is open at `fd`, as a program for process `pid` to run.
struct inspection inspect_program(pid_t pid, int fd);

// The enum hook_kind of an entry hook, or 0.
unsigned inspect_hook_named(const char *name);

// "-pg and -finstrument-functions"
char *inspect_describe_hooks(unsigned hooks);
