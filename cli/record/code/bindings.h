// For an attached runtime: which words of a module would lead to it, had it been preloaded.
#pragma once

#include "record/code/code_map.h"

// A zeroed one is empty.
struct bindings_cache {
    struct binary *runtime;
    const struct record_options *options;
    struct symbol wrappers; // The code for --waits.
    VEC(struct module_bindings {
        const struct code_module *module;
        struct extent extent;
    }) known;
};

struct error *bindings_init(struct bindings_cache *cache, const char *runtime,
                            const struct record_options *options);
void bindings_fini(struct bindings_cache *cache);

// A struct bindings in the shared memory, of size 0 if there are none.
struct extent bindings_find(struct bindings_cache *cache, struct code_map *code_map,
                            const struct code_module *module);
