#include <dlfcn.h>
#include <link.h>

#include "libc/real.h"

#include "session/own_calls.h"

// The linker gives these to the section of REAL_LISTED.
extern struct real __start_real_list[] INTERNAL;
extern struct real __stop_real_list[] INTERNAL;

// Before glibc 2.36, RTLD_NEXT gives a function's oldest version, and those for conditions have
// another layout.
static void *newest_version(const char *name, void *found)
{
    bool is_old = text_after(name, "pthread_cond_") && !text_after(name, "pthread_cond_clock") &&
                  found == libc_dlvsym(RTLD_NEXT, name, ARCH_LIBC_BASE_VERSION);
    return is_old ? libc_dlvsym(RTLD_NEXT, name, ARCH_LIBC_CONDITION_VERSION) : found;
}

void *real_function(struct real *real)
{
    LASTING static void *(*_Atomic libc_dlsym)(void *, const char *);
    if (!real->function) {
        if (!libc_dlsym)
            libc_dlsym = libc_dlvsym(RTLD_NEXT, "dlsym", ARCH_LIBC_BASE_VERSION);
        real->function = newest_version(real->name, libc_dlsym(RTLD_NEXT, real->name));
    }
    return real->function;
}

void reals_resolve(void)
{
    LASTING static _Atomic bool is_done;
    if (is_done)
        return;
    OWN_CALLS;

    for (struct real *real = __start_real_list; real < __stop_real_list; real++)
        real_function(real);
    is_done = true;
}

// NULL if `function` is the runtime's, or the PLT entry that stands for it in an executable.
static const struct link_map *definer_of(void *function)
{
    extern const char __ehdr_start[] INTERNAL;
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    struct dl_find_object object;
    if (!function || _dl_find_object(function, &object) != 0 ||
        object.dlfo_map_start == __ehdr_start)
        return NULL;
    if (!object.dlfo_link_map->l_prev)
        dladdr1(function, &info, (void **)&symbol, RTLD_DL_SYMENT);
    return symbol && symbol->st_shndx == SHN_UNDEF ? NULL : object.dlfo_link_map;
}

// The runtime comes after libc here, so these calls are not to its own shims.
static void *first_definition(const char *name)
{
    void *function = dlsym(RTLD_DEFAULT, name);
    struct dl_find_object program;
    if (definer_of(function) || !function || _dl_find_object(function, &program) != 0)
        return function;
    for (const struct link_map *map = program.dlfo_link_map->l_next; map; map = map->l_next) {
        void *handle = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
        function = handle ? dlsym(handle, name) : NULL;
        if (handle)
            dlclose(handle);
        if (definer_of(function) == map)
            return function;
    }
    return NULL;
}

void reals_resolve_globally(void)
{
    LASTING static bool is_done;
    for (struct real *real = __start_real_list; !is_done && real < __stop_real_list; real++) {
        void *function = first_definition(real->name);
        if (function)
            real->function = function;
    }
    is_done = true;
}
