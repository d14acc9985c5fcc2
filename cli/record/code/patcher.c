#include "record/code/patcher.h"

#include "base/text.h"
#include "console/say.h"
#include "record/code/denylist.h"
#include "symbols/imports.h"
#include "symbols/prologue.h"
#include "trace/names.h"

struct error *patcher_init(struct patcher *patcher, const struct patch_options *options,
                           const struct filter_options *filters, const char *program)
{
    *patcher = (struct patcher){0};
    if (!options->patched.count)
        return options->unpatched.count
                   ? error_new("-U takes functions out of -P; add -P ., or use -H")
                   : NULL;
    patcher->program = realpath(program, NULL);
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
    return error_within(selector_new_for(filters, options->unpatched.items,
                                         options->unpatched.count, &patcher->unpatched),
                        "-U");
}

void patcher_fini(struct patcher *patcher)
{
    selector_drop(&patcher->anywhere);
    selector_drop(&patcher->in_module);
    selector_drop(&patcher->unpatched);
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

static bool is_wanted(struct patcher *patcher, const struct symbol *symbol, const char *path)
{
    struct function_record function = {.symbol = (char *)symbol->name,
                                       .aliases = (char *)symbol->aliases};
    if (!symbol->name || symbol->imported || denylist_has(symbol->name))
        return false;
    unsigned action =
        (is_own(patcher, path) ? selector_action(patcher->anywhere, &function, path) : 0) |
        (patcher->in_module ? selector_action(patcher->in_module, &function, path) : 0);
    return !selector_action(patcher->unpatched, &function, path) && action;
}

// Such an instruction would be redirected where it was, and not where it runs.
static bool moves_import(const struct patch *patch, const symbol_vec *imports)
{
    for (size_t i = 0; i < sizeof patch->fixups && patch->fixups[i]; i++) {
        int32_t distance = 0;
        memcpy(&distance, patch->code + patch->fixups[i], sizeof distance);
        if (symbols_find(imports, patch->fixups[i] + sizeof distance + distance))
            return true;
    }
    return false;
}

struct skipped {
    size_t count;
    string_vec examples;
};

static void skip(struct skipped *skipped, const struct symbol *symbol, const char *path,
                 const char *reason, struct writer *writer)
{
    enum { MOST_EXAMPLES = 5 };
    writer_record(writer, RECORD_UNPATCHED, 0,
                  &(struct unpatched_record){.symbol = (char *)symbol->name,
                                             .module = (char *)path,
                                             .reason = (char *)reason});
    // A cold part is not called, so nothing is missing.
    if (strstr(symbol->name, ".cold") || skipped->count++ >= MOST_EXAMPLES)
        return;
    AUTO_FREE char *name = demangle(symbol->name, DEMANGLE_SIMPLE);
    AUTO_FREE char *brief = demangle_abridge(name);
    VEC_PUSH(&skipped->examples, string_format("%s (%s)", brief, reason));
}

struct extent patcher_plan(struct patcher *patcher, const struct binary *binary, const char *path,
                           const symbol_vec *functions, struct shm *shm, struct notes *notes)
{
    AUTO(branch_survey_fini) struct branch_survey survey = {0};
    AUTO(vec_fini) VEC(struct patch) all = {0};
    AUTO(vec_fini)
    symbol_vec imports = shm->settings.libcalls ? imports_collect(binary) : (symbol_vec){0};
    struct skipped skipped = {0};
    patcher->has_planned = true;
    VEC_EACH(symbol, functions) {
        struct patch patch;
        if (!is_wanted(patcher, symbol, path))
            continue;
        bool has_padding = prologue_patch_padding(binary, symbol, &patch);
        if (!has_padding && !survey.is_opaque)
            branch_survey_init(&survey, binary, functions);
        const char *reason =
            has_padding ? NULL
                        : prologue_patch_code(binary, symbol, &survey,
                                              survey.is_opaque[symbol - functions->items], &patch);
        if (!reason && moves_import(&patch, &imports))
            reason = "a library call in the prologue";
        log_at(2, "patch %s: %s", symbol->name,
               reason        ? reason
               : has_padding ? "in its padding"
                             : "through a trampoline");
        if (reason)
            skip(&skipped, symbol, path, reason, notes->writer);
        else
            VEC_PUSH(&all, patch);
    }
    log_at(1, "module %s: %zu functions to patch, %zu skipped", path, all.count, skipped.count);
    AUTO_FREE char *examples = strings_join(&skipped.examples, ", ");
    if (skipped.count)
        notes_add(notes, 0, "%s function%s in '%s' could not be patched safely: %s%s",
                  text_count(skipped.count).text, plural(skipped.count), path_base(path), examples,
                  skipped.count > skipped.examples.count ? "; 'ftrace-c info' lists the rest" : "");
    strings_fini(&skipped.examples);
    if (!all.count && !skipped.count && is_own(patcher, path) &&
        selector_may_match(patcher->anywhere, path) && binary_is_stripped(binary))
        notes_add(notes, 0,
                  "'%s' is stripped, so -P finds no functions in it; keep its symbols, or try %s",
                  path, shm->settings.libcalls ? "--sample" : "--libcall");
    struct extent extent = shm_put_list(shm, all.items, all.count, sizeof *all.items);
    if (!extent.size_bytes)
        shm->session->lost[RUNTIME_LOST_PATCHES] += all.count;
    return extent;
}

void patcher_warnings(const struct patcher *patcher, string_vec *sentences)
{
    size_t count = sentences->count;
    if (!patcher->has_planned)
        return;
    selector_warnings(patcher->anywhere, sentences);
    if (sentences->count > count)
        VEC_PUSH(
            sentences,
            string_copy("-P looks in a system library only if it is named, as in malloc@libc"));
    if (patcher->in_module)
        selector_warnings(patcher->in_module, sentences);
    selector_warnings(patcher->unpatched, sentences);
}
