// Return stubs. -pg has no exit hook, so a call's return address is replaced by a stub that runs
// the hook and jumps on. Each stub has one fixed destination, kept in a table beside the pool.
// It needs no other state, so it returns correctly on any stack, in any thread, in any order.
#pragma once

#include "base/runtime.h"

extern char stub_pool[2 * STUB_POOL_BYTES] INTERNAL;

static inline bool stub_contains(uintptr_t address)
{
    return address - (uintptr_t)stub_pool < STUB_POOL_BYTES;
}

static inline uintptr_t *stub_destination(uintptr_t stub)
{
    return (uintptr_t *)(stub + STUB_POOL_BYTES);
}

// A stub that goes on to `destination`, or 0 if none can be made.
uintptr_t stub_new(uintptr_t destination);

// Lets stub_new() give out those of earlier recordings again. False if there is no memory.
bool stubs_reuse(void);

// Makes the code of many stubs ahead, before a sandbox forbids it.
void stubs_reserve(void);

// Unmaps the unused part of the pool around a call of `run`, and returns its result.
long stubs_run_without_spare(long (*run)(long), long argument);
