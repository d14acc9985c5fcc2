#include "record/target/explain.h"

#include <cpu.h>

#include "base/files.h"
#include "record/target/advice.h"

char *explain_obstacle(const char *path, const struct inspection *inspection)
{
    if (inspection->is_32_bit)
        return string_format("'%s' is a 32-bit program, which cannot be traced; build it without "
                             "-m32",
                             path);
    if (inspection->is_foreign)
        return string_format("'%s' is for another CPU; only " CPU_NAME " programs can be traced",
                             path);
    if (inspection->is_static)
        return string_format("'%s' is statically linked, so the runtime cannot be loaded into it; "
                             "link it without -static",
                             path);
    if (inspection->has_other_libc)
        return string_format("'%s' is built for musl or for a glibc before 2.35, which cannot load "
                             "the runtime; build it for a newer glibc",
                             path);
    if (inspection->is_privileged)
        return string_format("'%s' is setuid or setgid, or has capabilities, so the loader ignores "
                             "the runtime; trace a plain copy of it",
                             path);
    if (inspection->own_hooks)
        return string_format("'%s' defines the hooks itself, so its calls go to those; link it "
                             "without them",
                             path);
    return NULL;
}

void explainer_program(struct explainer *explainer, struct notes *notes, const char *path,
                       const char *obstacle, enum stake stake)
{
    intern_add(&explainer->seen, path);
    explainer->saw_hooks |= stake == STAKE_HOOKS && !obstacle;
    if (obstacle && stake >= STAKE_CALLS)
        notes_add_gap(notes, "%s", obstacle);
    else if (obstacle && stake == STAKE_UNKNOWN)
        notes_add(notes, 0, "%s", obstacle);
    else if (obstacle && !explainer->obstacle)
        explainer->obstacle = string_copy(obstacle);
}

void explainer_empty(const struct explainer *explainer, struct notes *notes,
                     const struct attempt *attempt)
{
    const char *path = attempt->path;
    unsigned tried = attempt->ways;
    if (attempt->passed_over) {
        AUTO_FREE char *advice = advice_to_patch(attempt->passed_over, attempt->pattern, tried);
        notes_add(notes, 0, "no calls were recorded: -P passed over '%s', a system program; %s",
                  attempt->passed_over, advice);
    }
    if (notes->texts.strings.count)
        return;
    AUTO_FREE char *advice =
        attempt->has_patches ? advice_on_idle_patches(path, tried) : advice_to_trace(path, tried);
    AUTO_FREE char *ways = advice_ways(path, tried);
    if (attempt->has_patches)
        notes_add(notes, 0, "no calls were recorded: none of the functions that -P found ran; %s",
                  advice);
    else if (tried & WAY_SAMPLE)
        notes_add(notes, 0, "there are samples but no counts, as no hooks ran; to have them, %s",
                  advice);
    else if (explainer->saw_hooks)
        notes_add(notes, 0, "no calls were recorded: the program has hooks, but none of them ran");
    else if (explainer->obstacle && tried)
        notes_add(notes, 0, "no calls were recorded: %s%s%s", explainer->obstacle,
                  *ways ? ", or use " : "", ways);
    else if (explainer->obstacle)
        notes_add(notes, 0, "no calls were recorded: %s, and %s", explainer->obstacle, advice);
    else
        notes_add(notes, 0,
                  "no calls were recorded: '%s' is not instrumented, and ran nothing that is%s; %s",
                  path, tried & WAY_LIBCALL ? ", nor called a library" : "", advice);
}

void explainer_fini(struct explainer *explainer)
{
    intern_fini(&explainer->seen);
    free(explainer->obstacle);
}
