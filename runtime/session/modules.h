// What the recorder has said about the code in this process. The runtime reads no ELF itself.
#pragma once

#include "base/runtime.h"

struct function {
    uint32_t id; // 0 if unknown.
    uint8_t action;
    bool imported;
    bool is_unhooked;
    uint32_t offset; // Of the address that was asked about.
    bool has_exit_hook;
    bool omits_record;
    const struct table_row *row; // Or NULL. The recorder may change it.
};

// Makes code of the runtime's own known as one function, with a frame record throughout.
bool modules_add_own(uintptr_t start, uint32_t size, unsigned action);

// The function at an address. With `may_ask`, the recorder is asked about code that is new.
struct function modules_function_if(uintptr_t address, bool may_ask);

static inline struct function modules_function(uintptr_t address)
{
    return modules_function_if(address, true);
}

// It looks only in modules that have been met.
struct slot_rule modules_slot_rule(uintptr_t address);

// Forgets each module for which `is_gone` is true, and passes its range to `forget`.
void modules_sweep(bool (*is_gone)(uintptr_t start), void (*forget)(uintptr_t start, size_t size));

// Rises whenever an address may have come to mean other code.
extern _Atomic uint32_t modules_epoch INTERNAL;

// How many the loader has ever loaded. It calls libc, so it is not for hooks.
unsigned long long modules_load_count(void);
