// -P, -U and -E: which functions and static probes get a hook as they are loaded, and how.
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "filter/selector.h"
#include "record/code/static_probes.h"
#include "record/shm/shm.h"
#include "symbols/prologue.h"
#include "trace/notes.h"

struct patch_options {
    string_vec patched;
    string_vec unpatched;
    string_vec probes;
};

static inline bool patch_options_exist(const struct patch_options *options)
{
    return options->patched.count || options->probes.count;
}

// What the recorder keeps of one binary's patches.
struct patch_plan {
    const struct binary *binary;
    VEC(struct patch_layout) layouts; // In the order of the patches, which is by address.
    struct map patched;               // The functions' addresses.
    struct map entry_only;            // The addresses of functions that read their return address.
};

struct patcher {
    struct selector *anywhere; // Of the patterns without a module. NULL without -P.
    struct selector *in_module;
    struct selector *unpatched; // NULL without -U.
    struct probe_choice probes;
    VEC(struct patch_plan) plans;
    bool takes_all;  // By "-P .".
    bool has_looked; // For functions, in any module.
    struct intern passed_over;
    char *program; // Its real path.
};

// Borrows the options.
struct error *patcher_init(struct patcher *patcher, const struct patch_options *options,
                           const struct filter_options *filters, const char *program);
void patcher_fini(struct patcher *patcher);

// Whether -P may apply to a file at all.
bool patcher_considers(const struct patcher *patcher, const char *path);

// The same for -E.
bool patcher_seeks_probes(const struct patcher *patcher, const char *path);

// Notes a file that -P does not consider.
void patcher_pass_over(struct patcher *patcher, const char *path);

// A sentence that names those, with the option that would take one; or NULL.
char *patcher_hint(const struct patcher *patcher);

// Whether -U names a function.
bool patcher_leaves_out(struct patcher *patcher, const struct symbol *symbol, const char *path);

// What to patch in one module.
struct patch_subject {
    const struct binary *binary;
    const char *path;
    const symbol_vec *functions;
    unsigned hooks; // Its own. With any, its functions are left as they are.
    sdt_site_vec *probes;
};

// A struct patches in the shared memory, of size 0 if there are none. Writes a record for each
// function that was asked for and is skipped.
struct extent patcher_plan(struct patcher *patcher, struct patch_subject subject, struct shm *shm,
                           struct notes *notes);

// NULL if there is none. It lasts until the next is made.
const struct patch_plan *patcher_find_plan(const struct patcher *patcher,
                                           const struct binary *binary);

bool patcher_has_patch(const struct patcher *patcher, const struct binary *binary,
                       const struct symbol *function);

// Whether a patched function's return address must be left alone.
bool patcher_is_entry_only(const struct patcher *patcher, const struct binary *binary,
                           uint64_t address);

// Appends a sentence for each pattern that has matched nothing so far.
void patcher_warnings(const struct patcher *patcher, string_vec *sentences);
