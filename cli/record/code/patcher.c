#include "record/code/patcher.h"

#include "base/text.h"
#include "console/say.h"
#include "record/code/denylist.h"
#include "symbols/imports.h"
#include "symbols/instructions.h"
#include "symbols/return_uses.h"
#include "trace/names.h"

struct error *patcher_init(struct patcher *patcher, const struct patch_options *options,
                           const struct filter_options *filters, const char *program)
{
    *patcher = (struct patcher){0};
    if (options->unpatched.count)
        TRY(error_within(selector_new_for(filters, options->unpatched.items,
                                          options->unpatched.count, &patcher->unpatched),
                         "-U"));
    if (!options->patched.count)
        return NULL;
    patcher->program = realpath(program, NULL);
    if (!patcher->program) // A running process may have it in a root of its own.
        patcher->program = string_copy(program);
    AUTO(vec_fini) string_vec plain = {0};
    AUTO(vec_fini) string_vec placed = {0};
    VEC_EACH(text, &options->patched) {
        string_vec *kind = strchr(*text, '@') ? &placed : &plain;
        VEC_PUSH(kind, *text);
    }
    TRY(error_within(selector_new_for(filters, plain.items, plain.count, &patcher->anywhere),
                     "-P"));
    if (placed.count)
        TRY(error_within(selector_new_for(filters, placed.items, placed.count, &patcher->in_module),
                         "-P"));
    return NULL;
}

void patcher_fini(struct patcher *patcher)
{
    selector_drop(&patcher->anywhere);
    selector_drop(&patcher->in_module);
    selector_drop(&patcher->unpatched);
    VEC_EACH(plan, &patcher->plans) {
        vec_fini(&plan->layouts);
        map_fini(&plan->entry_only);
    }
    vec_fini(&patcher->plans);
    free(patcher->program);
}

static bool is_own(const struct patcher *patcher, const char *path)
{
    return !path_is_systems(path) || (patcher->program && strcmp(path, patcher->program) == 0);
}

bool patcher_considers(const struct patcher *patcher, const char *path)
{
    const char *name = path_base(path);
    return patcher->anywhere && strncmp(name, "ld-linux", strlen("ld-linux")) != 0 &&
           strcmp(name, RUNTIME_NAME) != 0 &&
           (is_own(patcher, path) ||
            (patcher->in_module && selector_may_match(patcher->in_module, path)));
}

bool patcher_leaves_out(struct patcher *patcher, const struct symbol *symbol, const char *path)
{
    struct function_record function = {.symbol = (char *)symbol->name,
                                       .aliases = (char *)symbol->aliases};
    return patcher->unpatched && symbol->name &&
           selector_action(patcher->unpatched, &function, path);
}

static bool is_wanted(struct patcher *patcher, const struct symbol *symbol, const char *path)
{
    struct function_record function = {.symbol = (char *)symbol->name,
                                       .aliases = (char *)symbol->aliases};
    if (!symbol->name || symbol->imported || denylist_has(symbol->name))
        return false;
    unsigned action =
        (is_own(patcher, path) ? selector_action(patcher->anywhere, &function, path) : 0) |
        (patcher->in_module ? selector_action(patcher->in_module, &function, path) : 0);
    return !patcher_leaves_out(patcher, symbol, path) && action;
}

// The operands that --libcall redirects, which it would do where they were and not where they run.
static count_vec library_calls(const struct binary *binary)
{
    AUTO(vec_fini) symbol_vec imports = imports_collect(binary);
    AUTO(vec_fini) branch_vec branches = instructions_through(binary, &imports);
    count_vec operands = {0};
    VEC_EACH(branch, &branches)
        if (!branch->escapes)
            VEC_PUSH(&operands, branch->operand);
    return operands;
}

// Functions for a warning, which names the first few.
struct shortlist {
    size_t count;
    string_vec examples;
};

static void tally_fini(struct shortlist *list)
{
    strings_fini(&list->examples);
}

static void shortlist_add(struct shortlist *list, const struct symbol *symbol, const char *reason)
{
    enum { MOST_EXAMPLES = 5 };
    if (list->count++ >= MOST_EXAMPLES)
        return;
    AUTO_FREE char *name = demangle(symbol->name, DEMANGLE_SIMPLE);
    AUTO_FREE char *brief = demangle_abridge(name);
    VEC_PUSH(&list->examples,
             reason ? string_format("%s (%s)", brief, reason) : string_copy(brief));
}

// `rest` ends the warning if it does not name them all.
static void shortlist_warn(const struct shortlist *list, struct notes *notes, const char *path,
                           const char *what, const char *rest)
{
    AUTO_FREE char *examples = strings_join(&list->examples, ", ");
    if (list->count)
        notes_add(notes, 0, "%s function%s in '%s' %s: %s%s", text_count(list->count).text,
                  plural(list->count), path_base(path), what, examples,
                  list->count > list->examples.count ? rest : "");
}

// The work on one binary.
struct planning {
    const char *path;
    struct writer *writer;
    struct prologues prologues;
    struct return_uses return_uses;
    count_vec pinned;
    struct patch_plan *plan;
    VEC(struct patch) patches;
    struct shortlist skipped;
    struct shortlist untimed;
};

static void planning_fini(struct planning *it)
{
    prologues_fini(&it->prologues);
    return_uses_fini(&it->return_uses);
    vec_fini(&it->pinned);
    vec_fini(&it->patches);
    tally_fini(&it->skipped);
    tally_fini(&it->untimed);
}

static void skip(struct planning *it, const struct symbol *symbol, const char *reason)
{
    log_at(2, "patch %s: %s", symbol->name, reason);
    writer_record(it->writer, RECORD_UNPATCHED, 0,
                  &(struct unpatched_record){.symbol = (char *)symbol->name,
                                             .module = (char *)it->path,
                                             .reason = (char *)reason});
    if (!prologue_is_cold_part(symbol)) // That is not called, so nothing is missing.
        shortlist_add(&it->skipped, symbol, reason);
}

static void plan_function(struct planning *it, const struct symbol *symbol)
{
    struct planned_patch planned;
    bool is_listed = denylist_is_entry_only(symbol->name);
    const char *reason = NULL;
    if (prologue_is_cold_part(symbol))
        reason = "a .cold part";
    else if (!is_listed && return_uses_has_none(&it->return_uses, symbol))
        reason = "not entered by an ordinary call";
    else
        reason = prologue_plan(&it->prologues, symbol, &it->pinned, &planned);
    if (reason) {
        skip(it, symbol, reason);
        return;
    }
    log_at(2, "patch %s: %s", symbol->name,
           !planned.layout.moved_bytes ? "in its padding"
           : planned.patch.hop         ? "through a hop and a trampoline"
                                       : "through a trampoline");
    VEC_PUSH(&it->patches, planned.patch);
    VEC_PUSH(&it->plan->layouts, planned.layout);
    if (!is_listed && return_uses_reads(&it->return_uses, symbol)) {
        map_put(&it->plan->entry_only, symbol->address, true);
        shortlist_add(&it->untimed, symbol, NULL);
    }
}

struct extent patcher_plan(struct patcher *patcher, const struct binary *binary, const char *path,
                           const symbol_vec *functions, struct shm *shm, struct notes *notes)
{
    VEC_PUSH(&patcher->plans, {.binary = binary});
    AUTO(planning_fini)
    struct planning it = {
        .path = path,
        .writer = notes->writer,
        .prologues = {.binary = binary, .functions = functions},
        .return_uses = {.binary = binary, .functions = functions},
        .pinned = shm->settings.libcalls ? library_calls(binary) : (count_vec){0},
        .plan = &VEC_LAST(&patcher->plans),
    };
    VEC_EACH(symbol, functions)
        if (is_wanted(patcher, symbol, path))
            plan_function(&it, symbol);
    size_t count = it.patches.count;
    log_at(1, "module %s: %zu functions to patch, %zu skipped", path, count, it.skipped.count);
    shortlist_warn(&it.skipped, notes, path, "could not be patched safely",
                   "; 'ftrace-c info' lists the rest");
    shortlist_warn(&it.untimed, notes, path,
                   "cannot be timed, as that would change a return address that the program reads",
                   " and more");
    if (!count && !it.skipped.count && is_own(patcher, path) &&
        selector_may_match(patcher->anywhere, path) && binary_is_stripped(binary))
        notes_add(notes, 0,
                  "'%s' is stripped, so -P finds no functions in it; keep its symbols, or try %s",
                  path, shm->settings.libcalls ? "--sample" : "--libcall");
    struct extent extent = shm_put_list(shm, it.patches.items, count, sizeof *it.patches.items);
    if (!extent.size_bytes)
        shm->session->lost[RUNTIME_LOST_PATCHES] += count;
    return extent;
}

const struct patch_plan *patcher_find_plan(const struct patcher *patcher,
                                           const struct binary *binary)
{
    VEC_EACH(plan, &patcher->plans)
        if (plan->binary == binary)
            return plan;
    return NULL;
}

bool patcher_is_entry_only(const struct patcher *patcher, const struct binary *binary,
                           uint64_t address)
{
    const struct patch_plan *plan = patcher_find_plan(patcher, binary);
    return plan && map_get(&plan->entry_only, address);
}

void patcher_warnings(const struct patcher *patcher, string_vec *sentences)
{
    if (patcher->unpatched)
        selector_warnings(patcher->unpatched, sentences);
    size_t count = sentences->count;
    if (!patcher->plans.count)
        return;
    selector_warnings(patcher->anywhere, sentences);
    if (sentences->count > count)
        VEC_PUSH(
            sentences,
            string_copy("-P looks in a system library only if it is named, as in malloc@libc"));
    if (patcher->in_module)
        selector_warnings(patcher->in_module, sentences);
}
