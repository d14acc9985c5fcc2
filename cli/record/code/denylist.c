#include "record/code/denylist.h"

#include <cpu.h>
#include <fnmatch.h>
#include <ftrace-c/followed.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/vec.h"

// `symbols` has one a line.
static bool is_among(const char *symbols, const char *const *patterns)
{
    AUTO(strings_fini) string_vec names = strings_split(symbols, "\n");
    VEC_EACH(name, &names) {
        (*name)[strcspn(*name, "@")] = 0; // No version.
        for (const char *const *pattern = patterns; *pattern; pattern++)
            if (fnmatch(*pattern, *name, 0) == 0)
                return true;
    }
    return false;
}

// clang-format off
bool denylist_has(const char *symbol)
{
    return is_among(symbol, (const char *const[]){
        "mcount", "_mcount", CPU_HELPER_SYMBOLS, "__cyg_profile_func_*", "__monstartup",
        "_mcleanup", "__gmon_start__", "__libc_start_main", "__cxa_finalize", "__tls_get_addr",
        "_dl_audit_preinit",
        "__asan_*", "__sanitizer_*", "_start", "_init", "_fini", "frame_dummy", "register_tm_clones",
        "deregister_tm_clones", "__do_global_dtors_aux", "_dl_relocate_static_pie",
        CPU_THUNK_SYMBOLS, "__morestack*", "__rust_probestack", "*$plt",
        "*$pltgot", NULL});
}

bool denylist_is_entry_only(const char *symbol)
{
    return is_among(symbol, (const char *const[]){
        "setjmp", "_setjmp", "__sigsetjmp", "longjmp", "_longjmp", "siglongjmp", "__longjmp_chk",
        "vfork", "__vfork", "[gs]etcontext", "swapcontext", "clone", "__clone*",  "dlopen",
        "dlmopen", "dlsym", "dlvsym", "dl_iterate_phdr", "backtrace", "_Unwind_*", ("_U*" CPU_MACHINE "_*"),
        "unw_*", "uw_init_context*", "__cxa_throw", "__cxa_rethrow", NULL});
}
// clang-format on

bool denylist_is_followed(const char *symbol)
{
#define X(name, ...) #name,
    return is_among(symbol, (const char *const[]){PLAIN_CALLS(X) NULL});
#undef X
}

bool denylist_is_thunk(const char *symbol)
{
    return is_among(symbol, (const char *const[]){CPU_THUNK_SYMBOLS, NULL});
}
