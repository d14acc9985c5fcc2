// The names of the running kernel's functions.
#pragma once

#include "base/vec.h"

// A zeroed one is empty.
struct kallsyms {
    char *text;
    VEC(struct kernel_symbol {
        uint64_t address;
        const char *name;
    }) symbols;
};

// It stays empty if the addresses are hidden from this user.
void kallsyms_read(struct kallsyms *kallsyms);
void kallsyms_fini(struct kallsyms *kallsyms);

// NULL if the address is in no function that it knows.
const struct kernel_symbol *kallsyms_find(const struct kallsyms *kallsyms, uint64_t address);
