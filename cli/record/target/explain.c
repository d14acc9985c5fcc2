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

void explainer_program(struct explainer *explainer, struct notes *notes, const char *path)
{
    size_t count = explainer->seen.strings.count;
    if (intern_add(&explainer->seen, path) < count)
        return;
    struct inspection inspection = inspect_file(path);
    AUTO_FREE char *obstacle = explain_obstacle(path, &inspection);
    explainer->saw_hooks |= inspection.hooks && !obstacle;
    if (obstacle && (inspection.hooks || inspection.own_hooks))
        notes_add(notes, 0, "%s", obstacle);
    else if (!explainer->obstacle)
        explainer->obstacle = TAKE(obstacle);
}

// The file that a process means by a program's name, or NULL.
static char *resolve(const char *name, pid_t pid)
{
    if (!strchr(name, '/'))
        return *name ? path_search(name) : NULL;
    AUTO_FREE char *relative = string_format("/proc/%d/cwd/%s", pid, name);
    return realpath(name[0] == '/' ? name : relative, NULL);
}

void explainer_hello(struct explainer *explainer, struct notes *notes, const struct hello *hello,
                     pid_t pid)
{
    AUTO_FREE char *path = resolve(hello->text, pid);
    bool loads = hello->kind == HELLO_DEEPBIND || hello->kind == HELLO_NAMESPACE;
    if (loads && path && !inspect_file(path).hooks)
        return;
    if (hello->kind == HELLO_EXEC && path)
        explainer_program(explainer, notes, path);
    else if (hello->kind == HELLO_ENVIRONMENT_CLEARED && (path || !strchr(hello->text, '/')))
        notes_add(notes, 0,
                  "'%s' was not traced: an exec cleared the environment; pass on LD_PRELOAD "
                  "and " SESSION_VARIABLE ", or record it directly",
                  hello->text);
    else if (hello->kind == HELLO_DEEPBIND)
        notes_add(notes, 0,
                  "calls in '%s' are not traced: RTLD_DEEPBIND binds it to libc's hooks; load it "
                  "without that flag",
                  hello->text);
    else if (hello->kind == HELLO_NAMESPACE)
        notes_add(notes, 0,
                  "calls in '%s' are not traced: dlmopen loads it apart from the runtime; load it "
                  "with dlopen",
                  hello->text);
    else if (hello->kind == HELLO_UNMAPPED)
        notes_add(notes, 0,
                  "process %d was not traced: it had no descriptor or memory to spare; raise its "
                  "limits",
                  pid);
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
