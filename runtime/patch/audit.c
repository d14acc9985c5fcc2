// For -P and -l: the loader's auditor, which hears of each module before any of its code has run,
// even an ifunc resolver. It lives in a namespace of its own, without libc, and only passes the
// word on to the runtime's ELF entry point.
#include <link.h>

#include "patch/code.h"

extern void *__libc_stack_end;

static __typeof__(code_hear_auditor) *tell;

static bool is_runtime(const char *path)
{
    static const char name[] = "/" RUNTIME_NAME;
    size_t size = text_size(path);
    return size >= sizeof name - 1 && same_bytes(path + size + 1 - sizeof name, name, sizeof name);
}

EXPORT unsigned la_version(unsigned version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the loader's prototype
EXPORT unsigned la_objopen(struct link_map *map, Lmid_t space, uintptr_t *cookie)
{

    (void)cookie;
    if (space != LM_ID_BASE)
        return 0;
    if (tell) {
        tell(map, __libc_stack_end);
    } else if (is_runtime(map->l_name)) {
        tell = (__typeof__(tell))(map->l_addr + ((const ElfW(Ehdr) *)map->l_addr)->e_entry);
        while ((map = map->l_prev))
            tell(map, __libc_stack_end);
    }
    return 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter): likewise
EXPORT void la_activity(uintptr_t *cookie, unsigned flag)
{
    static unsigned previous;
    (void)cookie;
    if (tell && flag == LA_ACT_CONSISTENT && previous == LA_ACT_ADD)
        tell(NULL, __libc_stack_end);
    previous = flag;
}
