// A running process's memory, its modules and its threads' stacks.
#pragma once

#include "record/attach/tracee.h"
#include "record/code/maps.h"
#include "symbols/unwind.h"

struct image {
    pid_t pid;
    int memory_fd; // It is of no use after an exec, and so never reaches another program.
    struct code_map *code_map;
    struct maps code;
    VEC(struct mapping) mappings; // All of them, without their paths; the first stack has inode 1.
    struct unwinder *unwinder;
    uint64_t stub_pool; // Or 0.
    uint64_t stub_pool_bytes;
    struct symbol wrappers; // See struct attachment.
    uint64_t seccomp_level; // A thread above it may be killed by a call that it is made to make.
};

struct error *image_open(struct image *image, pid_t pid, struct code_map *code_map);
void image_close(struct image *image);

// Reads its mappings again, and any module that is new. That may be slow.
void image_refresh(struct image *image);

// Each is true if it has done all of it.
bool image_read(const struct image *image, uint64_t address, void *bytes, size_t size);
bool image_write(const struct image *image, uint64_t address, const void *bytes, size_t size);

// The code of the first module whose file's name begins like this, or NULL.
const struct region *image_find_module(const struct image *image, const char *name);

// What to add to the addresses in its file.
uint64_t region_bias(const struct region *region);

// The address of what a module exports under a name; for a thread-local variable, its offset. 0 if
// it has none.
uint64_t region_export(const struct region *region, const char *name);

// NULL for code that is in no file.
struct code_module *image_module_at(struct image *image, uint64_t address);

// Replaces `frames` with a stopped thread's, innermost first, as far as they can be found.
void image_unwind(struct image *image, const struct tracee *thread, unwound_vec *frames);

// Whether the thread is on the stack that it started with, and has room there to call the loader.
bool image_has_stack_room(const struct image *image, const struct tracee *thread);
