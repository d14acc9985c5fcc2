// What the recorder has said about the code in this process. The runtime reads no ELF itself.
#pragma once

#include "runtime.h"

struct function {
    uint32_t id; // 0 if unknown.
    uint8_t action;
    bool imported;
};

struct slot_rule {
    int32_t offset;
    uint8_t base; // An enum slot_base.
};

// NULL if there is no memory. `plan_offset` tells one plan from another.
const struct module *modules_add(uintptr_t start, size_t size, const struct plan *plan,
                                 uint64_t plan_offset);

// The function at an address. Asks the recorder about a module that it meets for the first time.
struct function modules_function(uintptr_t address);

// These two look only in modules that have been met.
uint32_t modules_known_function(uintptr_t address);
struct slot_rule modules_slot_rule(uintptr_t address);

// Forgets each module for which `is_gone` is true, and passes its range to `forget`.
void modules_sweep(bool (*is_gone)(uintptr_t start), void (*forget)(uintptr_t start, size_t size));
