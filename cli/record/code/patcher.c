#include "record/code/patcher.h"

#include "base/files.h"
#include "base/text.h"
#include "console/say.h"
#include "record/code/denylist.h"
#include "symbols/hook_calls.h"
#include "symbols/imports.h"
#include "symbols/instructions.h"
#include "symbols/return_uses.h"
#include "trace/names.h"

struct error *patcher_init(struct patcher *patcher, const struct patch_options *options,
                           const struct filter_options *filters, const char *program)
{
    *patcher = (struct patcher){0};
    probe_choice_init(&patcher->probes, &options->probes, filters->match);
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
        string_vec *kind = strchr(*text, '@') || strstr(*text, "+0x") ? &placed : &plain;
        VEC_PUSH(kind, *text);
        patcher->takes_all |= strcmp(*text, ".") == 0;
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
    probe_choice_fini(&patcher->probes);
    VEC_EACH(plan, &patcher->plans) {
        vec_fini(&plan->layouts);
        map_fini(&plan->patched);
        map_fini(&plan->entry_only);
    }
    vec_fini(&patcher->plans);
    free(patcher->program);
    intern_fini(&patcher->passed_over);
}

static bool is_own(const struct patcher *patcher, const char *path)
{
    return !path_is_systems(path) || (patcher->program && strcmp(path, patcher->program) == 0);
}

static bool may_be_patched(const char *path)
{
    const char *name = path_base(path);
    return strncmp(name, "ld-linux", strlen("ld-linux")) != 0 && strcmp(name, RUNTIME_NAME) != 0;
}

bool patcher_seeks_probes(const struct patcher *patcher, const char *path)
{
    return patcher->probes.patterns.count && may_be_patched(path);
}

bool patcher_considers(const struct patcher *patcher, const char *path)
{
    return patcher->anywhere && may_be_patched(path) &&
           (is_own(patcher, path) ||
            (patcher->in_module && selector_may_match(patcher->in_module, path)));
}

void patcher_pass_over(struct patcher *patcher, const char *path)
{
    static const char *const everywhere[] = {"ld-linux", "libc.so", "libftrace-c", NULL};
    if (patcher->takes_all && !text_prefix_size(path_base(path), everywhere))
        intern_add(&patcher->passed_over, path_base(path));
}

char *patcher_hint(const struct patcher *patcher)
{
    enum { MOST_NAMES = 6 };
    string_vec names = patcher->passed_over.strings;
    if (!names.count)
        return NULL;
    bool has_more = names.count > MOST_NAMES;
    names.count = MIN(names.count, MOST_NAMES);
    AUTO_FREE char *list = strings_join(&names, ", ");
    AUTO_FREE char *pattern = string_format(".@%s", *names.items);
    AUTO_FREE char *word = text_shell_word(pattern);
    return string_format("-P . passed over the system's %s%s; to trace %s, add -P %s", list,
                         has_more ? " and more" : "", names.count > 1 ? "one" : "it", word);
}

static struct function_record record_of(const struct symbol *symbol)
{
    return (struct function_record){.address = symbol->address,
                                    .symbol = (char *)symbol->name,
                                    .aliases = (char *)symbol->aliases};
}

bool patcher_leaves_out(struct patcher *patcher, const struct symbol *symbol, const char *path)
{
    struct function_record function = record_of(symbol);
    return patcher->unpatched && selector_action(patcher->unpatched, &function, path);
}

// One without a name is taken only from a stripped file. In another it is the linker's, such as a
// PLT.
static bool is_wanted(struct patcher *patcher, const struct binary *binary,
                      const struct symbol *symbol, const char *path)
{
    struct function_record function = record_of(symbol);
    if (symbol->imported ||
        (symbol->name ? denylist_has(symbol->name)
                      : !binary_is_stripped(binary) || symbol->address == binary->entry ||
                            binary_is_in_plt(binary, symbol->address)))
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

static void shortlist_add(struct shortlist *list, const char *symbol, const char *reason)
{
    enum { MOST_EXAMPLES = 5 };
    if (list->count++ >= MOST_EXAMPLES)
        return;
    AUTO_FREE char *name = demangle(symbol, DEMANGLE_SIMPLE);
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
    planned_patch_vec patches;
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

static void skip(struct planning *it, const char *name, const char *reason, bool is_part)
{
    log_at(2, "patch %s: %s", name, reason);
    writer_record(it->writer, RECORD_UNPATCHED, 0,
                  &(struct unpatched_record){.symbol = (char *)name,
                                             .module = (char *)it->path,
                                             .reason = (char *)reason});
    if (!is_part) // That is not called, so nothing is missing.
        shortlist_add(&it->skipped, name, reason);
}

static void plan_function(struct planning *it, const struct symbol *symbol)
{
    struct planned_patch planned;
    struct function_record function = record_of(symbol);
    AUTO_FREE char *name = function_name(&function, it->path, DEMANGLE_NO);
    bool is_listed = denylist_is_entry_only(name);
    bool is_part = prologue_is_cold_part(symbol) || prologue_may_be_part(&it->prologues, symbol);
    const char *reason = NULL;
    if (is_part)
        reason = symbol->name ? "a .cold part" : "only jumped to, as a .cold part is";
    else if (!is_listed && return_uses_has_none(&it->return_uses, symbol))
        reason = "not entered by an ordinary call";
    else
        reason = prologue_plan(&it->prologues, symbol, &it->pinned, &planned);
    if (reason) {
        skip(it, name, reason, is_part);
        return;
    }
    log_at(2, "patch %s: %s", name,
           !planned.layout.moved_bytes ? "in its padding"
           : planned.patch.hop         ? "through a hop and a trampoline"
                                       : "through a trampoline");
    VEC_PUSH(&it->patches, planned);
    map_put(&it->plan->patched, symbol->address, true);
    if (!is_listed && return_uses_reads(&it->return_uses, symbol)) {
        map_put(&it->plan->entry_only, symbol->address, true);
        shortlist_add(&it->untimed, name, NULL);
    }
}

static void plan_functions(struct patcher *patcher, struct planning *it, bool has_libcalls,
                           struct notes *notes)
{
    const struct binary *binary = it->prologues.binary;
    const char *path = it->path;
    patcher->has_looked = true;
    VEC_EACH(symbol, it->prologues.functions)
        if (is_wanted(patcher, binary, symbol, path))
            plan_function(it, symbol);

    size_t count = it->patches.count;
    log_at(1, "module %s: %zu functions to patch, %zu skipped", path, count, it->skipped.count);
    shortlist_warn(&it->skipped, notes, path, "could not be patched safely",
                   "; 'ftrace-c info' lists the rest");
    shortlist_warn(&it->untimed, notes, path,
                   "cannot be timed, as that would change a return address that the program reads",
                   " and more");
    if (!count && !it->skipped.count && is_own(patcher, path) &&
        selector_may_match(patcher->anywhere, path) && binary_is_stripped(binary))
        notes_add(
            notes, 0,
            "'%s' is stripped, so -P finds no such functions in it; keep its symbols, or try %s",
            path, has_libcalls ? "--sample" : "--libcall");
}

// The switcher changes the calls of hooks where they are.
static void plan_probes(struct planning *it, struct patch_subject subject, struct notes *notes)
{
    AUTO(vec_fini)
    hook_call_vec calls = subject.hooks
                              ? hook_calls_find(subject.binary, subject.functions, subject.hooks)
                              : (hook_call_vec){0};
    VEC_EACH(call, &calls)
        VEC_PUSH(&it->pinned, call->address);
    static_probes_plan(&it->prologues, subject.probes, &it->pinned, &it->patches, it->path, notes);
}

COMPARATOR(by_address, struct planned_patch)
{
    return COMPARE(a->patch.address, b->patch.address);
}

struct extent patcher_plan(struct patcher *patcher, struct patch_subject subject, struct shm *shm,
                           struct notes *notes)
{
    const struct binary *binary = subject.binary;
    bool takes_functions = patcher_considers(patcher, subject.path) && !subject.hooks;
    if (patcher_considers(patcher, subject.path) && subject.hooks)
        notes_add(notes, 0, "'%s' has hooks of its own, so -P leaves it as it is", subject.path);
    if (!takes_functions && !subject.probes->count)
        return (struct extent){0};

    VEC_PUSH(&patcher->plans, {.binary = binary});
    AUTO(planning_fini)
    struct planning it = {
        .path = subject.path,
        .writer = notes->writer,
        .prologues = {.binary = binary, .functions = subject.functions, .probes = subject.probes},
        .return_uses = {.binary = binary, .functions = subject.functions},
        .pinned = shm->settings.libcalls ? library_calls(binary) : (count_vec){0},
        .plan = &VEC_LAST(&patcher->plans),
    };
    if (takes_functions)
        plan_functions(patcher, &it, shm->settings.libcalls, notes);
    if (subject.probes->count)
        plan_probes(&it, subject, notes);

    VEC_SORT(&it.patches, by_address, NULL);
    AUTO(vec_fini) VEC(struct patch) patches = {0};
    VEC_EACH(planned, &it.patches) {
        VEC_PUSH(&patches, planned->patch);
        VEC_PUSH(&it.plan->layouts, planned->layout);
    }
    struct extent extent = shm_put_list(shm, patches.items, patches.count, sizeof *patches.items);
    if (!extent.size_bytes)
        shm->session->lost[RUNTIME_LOST_PATCHES] += patches.count;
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

bool patcher_has_patch(const struct patcher *patcher, const struct binary *binary,
                       const struct symbol *function)
{
    const struct patch_plan *plan = patcher_find_plan(patcher, binary);
    return plan && map_get(&plan->patched, function->address);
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
    probe_choice_warnings(&patcher->probes, sentences);
    size_t count = sentences->count;
    if (!patcher->has_looked)
        return;
    selector_warnings(patcher->anywhere, sentences);
    if (sentences->count > count)
        VEC_PUSH(
            sentences,
            string_copy("-P looks in a system library only if it is named, as in malloc@libc"));
    if (patcher->in_module)
        selector_warnings(patcher->in_module, sentences);
}
