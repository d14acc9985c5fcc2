#include "record/code/bindings.h"

#include <fcntl.h>
#include <ftrace-c/attach.h>

#include "base/text.h"
#include "symbols/imports.h"

struct error *bindings_init(struct bindings_cache *cache, const char *runtime,
                            const struct record_options *options)
{
    cache->options = options;
    TRY(binary_open(open(runtime, O_RDONLY | O_CLOEXEC), runtime, &cache->runtime));
    cache->wrappers = binary_section(cache->runtime, "wrappers");
    return NULL;
}

void bindings_fini(struct bindings_cache *cache)
{
    binary_drop(&cache->runtime);
    vec_fini(&cache->known);
}

// gprof's own start and end stay libc's. ftrace.h remembers what it finds, for good.
static bool is_wanted(const struct bindings_cache *cache, const struct symbol *export)
{
    const char *name = export->name;
    static const char *const never[] = {"__gmon_start__", "__monstartup", "_mcleanup", "ftrace_c_",
                                        NULL};
    static const char *const of_heap[] = {"free", "mmap", "munmap", "mremap", NULL};
    if (symbol_holds(&cache->wrappers, export->address))
        return cache->options->follows_waits;
    return !text_prefix_size(name, never) &&
           (cache->options->heap || !(text_prefix_size(name, of_heap) || strstr(name, "alloc") ||
                                      strstr(name, "memalign")));
}

struct extent bindings_find(struct bindings_cache *cache, struct code_map *code_map,
                            const struct code_module *module)
{
    VEC_EACH(it, &cache->known)
        if (it->module == module)
            return it->extent;
    if (!cache->runtime || !module->binary || strcmp(path_base(module->path), RUNTIME_NAME) == 0)
        return (struct extent){0};
    AUTO(vec_fini) symbol_vec exports = exports_collect(cache->runtime);
    AUTO(vec_fini) symbol_vec imports = imports_collect(module->binary);
    AUTO(vec_fini) VEC(struct binding) all = {0};
    VEC_EACH(import, &imports)
        VEC_EACH(export, &exports)
            if (strcmp(import->name, export->name) == 0 && is_wanted(cache, export))
                VEC_PUSH(&all, {import->address, export->address});
    VEC_PUSH(&cache->known,
             {module, shm_put_list(code_map->shm, all.items, all.count, sizeof *all.items)});
    return VEC_LAST(&cache->known).extent;
}
