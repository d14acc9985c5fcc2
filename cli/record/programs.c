// Before each exec the runtime asks how to start the program, and gets one of three answers:
//
//   without the runtime   its loader could not load it, and would fail or complain
//   as it is              it is static or privileged, so only its children can be traced
//   with these changes    it gets what its loader needs, and a ticket
//
// Much can go wrong that no file shows, such as a sandbox with no way to the recorder. So a
// program's runtime hands in the ticket, and one that is still out at the end stands for a lost
// process.
#include "record/programs.h"

#include <sys/resource.h>

#include "base/files.h"
#include "base/text.h"
#include "console/say.h"
#include "record/target/environment.h"
#include "record/target/proc.h"

// With less than these, the runtime could keep a program from loading.
enum { LEAST_ADDRESS_SPACE_BYTES = 32 << 20, LEAST_DATA_BYTES = 2 << 20 };

struct launch {
    pid_t pid; // Of the process that starts it, or 0 for the recorder.
    const char *name;
    char *const *environment;
    bool takes_no_changes;
    bool only_if_needed;
};

struct error *programs_init(struct programs *programs, const struct record_config *config,
                            struct code_map *code_map)
{
    static const char *const names[2][2] = {{RUNTIME_NAME, HEAP_RUNTIME_NAME},
                                            {WAITS_RUNTIME_NAME, WHOLE_RUNTIME_NAME}};
    *programs = (struct programs){.config = config, .code_map = code_map};
    surveys_init(&programs->surveys);
    TRY(preload_init(&programs->preloads[PRELOADED_RUNTIME],
                     names[config->options.follows_waits][config->options.heap]));
    return patch_options_exist(&config->options.patches)
               ? preload_init(&programs->preloads[PRELOADED_AUDITOR], AUDITOR_NAME)
               : NULL;
}

void programs_fini(struct programs *programs)
{
    for (size_t i = 0; i < PRELOADED_COUNT; i++)
        preload_fini(&programs->preloads[i]);
    surveys_fini(&programs->surveys);
    explainer_fini(&programs->explainer);
    vec_fini(&programs->expected);
}

static bool can_open(pid_t pid, const char *path)
{
    AUTO(fd_close) int fd = inspect_open(pid, path);
    return fd >= 0;
}

// NULL if it is not installed, or the process cannot see it.
static char *companion(struct programs *programs, pid_t pid, enum preloaded which)
{
    static const char *const names[] = {[PRELOADED_AUDITOR] = AUDITOR_NAME,
                                        [PRELOADED_NEW] = NEW_COMPANION_NAME,
                                        [PRELOADED_UNWIND] = UNWIND_COMPANION_NAME};
    struct preload *preload = &programs->preloads[which];
    AUTO(error_drop)
    struct error *error = preload->path ? NULL : preload_init(preload, names[which]);
    if (error)
        notes_add(programs->code_map->notes, 0, "%s", error->message);
    return preload->path && can_open(pid, preload->path) ? preload->path : NULL;
}

static bool is_patched(struct programs *programs, const struct survey *survey)
{
    struct patcher *patcher = &programs->code_map->patcher;
    VEC_EACH(library, &survey->libraries)
        if (!strstr(*library, "/" RUNTIME_NAME) && patcher_considers(patcher, *library))
            return true;
    return survey->file.is_elf && patcher_considers(patcher, survey->path);
}

static enum stake stake_of(struct programs *programs, const struct survey *survey)
{
    const struct record_options *options = &programs->config->options;
    if (!programs->config->needs_hooks)
        return STAKE_NONE;
    if (survey->has_hooks || survey->file.own_hooks)
        return STAKE_HOOKS;
    if (((options->libcalls || options->nested_libcalls || options->follows_waits) &&
         !survey->file.is_static) ||
        is_patched(programs, survey))
        return STAKE_CALLS;
    return survey->starts_programs || survey->loads_libraries || survey->file.has_other_libc ||
                   !survey->file.is_elf
               ? STAKE_UNKNOWN
               : STAKE_NONE;
}

static bool is_below(pid_t pid, enum __rlimit_resource resource, rlim_t least)
{
    struct rlimit limit;
    return prlimit(pid, resource, NULL, &limit) == 0 && limit.rlim_cur < least;
}

// What keeps the runtime out that is not in the program's file, with the fix; or NULL.
static char *explain_surroundings(const struct programs *programs, pid_t pid, const char *path)
{
    const char *runtime = programs_runtime(programs);
    if (!can_open(pid, runtime))
        return string_format("'%s' ran untraced, with all that it started: its root directory has "
                             "no '%s'; copy or mount the runtime there",
                             path, runtime);
    bool lacks_data = is_below(pid, RLIMIT_DATA, LEAST_DATA_BYTES);
    if (lacks_data || is_below(pid, RLIMIT_AS, LEAST_ADDRESS_SPACE_BYTES))
        return string_format(
            "'%s' ran untraced, with all that it started: the runtime needs 'ulimit -%c %d'", path,
            lacks_data ? 'd' : 'v',
            (lacks_data ? LEAST_DATA_BYTES : LEAST_ADDRESS_SPACE_BYTES) >> 10);
    return NULL;
}

static void choose_companions(struct programs *programs, pid_t pid, const struct survey *survey,
                              struct loading *loading)
{
    const struct record_options *options = &programs->config->options;
    char *path = NULL;
    if (options->heap && survey->has_other_new && (path = companion(programs, pid, PRELOADED_NEW)))
        VEC_PUSH(&loading->companions, path);
    if (survey->uses_libunwind && (path = companion(programs, pid, PRELOADED_UNWIND)))
        VEC_PUSH(&loading->companions, path);
    // libunwind's own exception handling cannot pass a stub, so libgcc's must take its place.
    if (survey->uses_libunwind)
        VEC_PUSH(&loading->companions, (char *)"libgcc_s.so.1");
    // A -pg executable has its own __gmon_start__, so only the auditor tells of a dlopen.
    bool hides_loads =
        survey->file.hooks & (HOOKS_MCOUNT | HOOKS_FENTRY) && survey->loads_libraries;
    bool wants_auditor =
        patch_options_exist(&options->patches) || (options->nested_libcalls && hides_loads);
    if (wants_auditor && survey->forbids_auditor)
        notes_add(programs->code_map->notes, 0,
                  "the libraries of '%s' cannot be loaded under an auditor, so calls from their "
                  "constructors may be missing",
                  survey->path);
    else if (wants_auditor)
        loading->auditor = companion(programs, pid, PRELOADED_AUDITOR);
    loading->static_tls_bytes = survey->library_tls_bytes;
}

static uint32_t expect(struct programs *programs, const struct survey *survey, enum stake stake)
{
    if (stake == STAKE_NONE || survey->lacks_libraries)
        return 0;
    VEC_PUSH(&programs->expected,
             {.ticket = ++programs->last_ticket, .survey = survey, .stake = stake});
    return programs->last_ticket;
}

// The reply's `id` is 0 to run it without the runtime.
static struct reply decide(struct programs *programs, struct launch launch, string_vec *changes)
{
    const struct survey *survey =
        surveys_get(&programs->surveys, launch.pid, launch.name, launch.environment);
    if (!survey)
        return (struct reply){.id = 1};
    const struct inspection *file = &survey->file;
    struct notes *notes = programs->code_map->notes;
    enum stake stake = stake_of(programs, survey);
    const char *path = strcmp(path_base(launch.name), path_base(survey->path)) == 0 && !launch.pid
                           ? launch.name
                           : survey->path;

    bool ignores_runtime = !file->is_foreign && (file->is_static || file->is_privileged);
    AUTO_FREE char *obstacle = explain_obstacle(path, file);
    bool is_bare = file->is_foreign || file->has_other_libc;
    if (!obstacle)
        is_bare = (obstacle = explain_surroundings(programs, launch.pid, path));
    explainer_program(&programs->explainer, notes, path, obstacle,
                      stake == STAKE_UNKNOWN && (ignores_runtime || file->is_foreign) ? STAKE_NONE
                                                                                      : stake);
    is_bare |= stake == STAKE_NONE && launch.only_if_needed && !ignores_runtime;
    log_at(1, "'%s' starts %s the runtime", path, is_bare || ignores_runtime ? "without" : "with");
    if (is_bare || ignores_runtime || launch.takes_no_changes)
        return (struct reply){.id = !is_bare};

    if (programs->config->options.heap && file->defines_malloc && stake >= STAKE_CALLS)
        notes_add(notes, 0,
                  "'%s' has a malloc of its own, which --heap cannot see; link the allocator as a "
                  "shared library",
                  path);
    struct loading loading = {.runtime = programs_runtime(programs),
                              .key = &programs->code_map->shm->seal.key,
                              .ticket = expect(programs, survey, stake)};
    choose_companions(programs, launch.pid, survey, &loading);
    *changes = environment_changes(launch.environment, &loading);
    vec_fini(&loading.companions);
    return (struct reply){.id = 1, .ticket = loading.ticket};
}

bool programs_prepare_first(struct programs *programs, const struct program *program,
                            bool only_if_needed, string_vec *environment)
{
    *environment =
        environment_inherited(programs_runtime(programs), &programs->code_map->shm->seal.key);
    AUTO(strings_fini) string_vec changes = {0};
    struct launch launch = {
        .name = program->path, .environment = environment->items, .only_if_needed = only_if_needed};
    if (!decide(programs, launch, &changes).id) {
        strings_fini(environment);
        *environment = environment_inherited(NULL, NULL);
        return false;
    }
    VEC_EACH(entry, &changes)
        environment_set(environment, *entry);
    return true;
}

static void close_ticket(struct programs *programs, uint32_t ticket)
{
    VEC_EACH(it, &programs->expected) {
        if (it->ticket == ticket) {
            *it = programs->expected.items[--programs->expected.count];
            return;
        }
    }
}

// The vector ends with NULL.
static string_vec read_text(const struct session *session)
{
    string_vec strings = {0};
    for (size_t at = 0; at < sizeof session->text && session->text[at];) {
        VEC_PUSH(&strings, string_slice(session->text + at, sizeof session->text - at));
        at += strlen(VEC_LAST(&strings)) + 1;
    }
    VEC_PUSH(&strings, NULL);
    return strings;
}

// If they do not fit there are none, and the program's ticket stays out.
static void write_text(struct session *session, const string_vec *strings, size_t room_bytes)
{
    size_t size = 1;
    VEC_EACH(string, strings)
        size += strlen(*string) + 1;
    char *to = session->text;
    for (size_t i = 0; size <= MIN(room_bytes, sizeof session->text) && i < strings->count; i++)
        to = stpcpy(to, strings->items[i]) + 1;
    *to = 0;
}

static void note_library(struct programs *programs, pid_t pid, const char *name, bool is_deepbind)
{
    AUTO(fd_close) int fd = strchr(name, '/') ? inspect_open(pid, name) : -1;
    if (!programs->config->needs_hooks || (fd >= 0 && !inspect_program(pid, fd).hooks))
        return;
    AUTO_FREE char *text = string_format(
        "calls in '%s' are not traced: %s", name,
        is_deepbind ? "RTLD_DEEPBIND binds it to libc's hooks; load it without that flag"
                    : "dlmopen loads it apart from the runtime; load it with dlopen");
    if (fd >= 0)
        notes_add_gap(programs->code_map->notes, "%s", text);
    else // It may have no hooks.
        notes_add(programs->code_map->notes, 0, "%s", text);
}

static void note_stop(struct programs *programs, pid_t pid, const struct request *request)
{
    static const char *const causes[STOP_CAUSE_COUNT] = {
        [STOP_STRICT_MODE] = "it entered seccomp's strict mode, which forbids reading a clock",
        [STOP_NO_CLOCK] = "it forbade reading the CPU's clock (PR_SET_TSC); use --clock=mono",
        [STOP_NO_MEMORY] =
            "the runtime could get no memory; raise its limits, or let its sandbox allow mmap",
    };
    const struct survey *survey =
        surveys_get(&programs->surveys, pid, "/proc/self/exe", (char *[]){NULL});
    if (request->stop_cause < STOP_CAUSE_COUNT &&
        (request->process || !survey || stake_of(programs, survey) >= STAKE_CALLS))
        notes_add_gap(programs->code_map->notes, "tracing stopped early in '%s': %s",
                      survey ? survey->path : "a process", causes[request->stop_cause]);
}

struct reply programs_answer(struct programs *programs, const struct request *request)
{
    if (request->kind == REQUEST_TICKET) {
        close_ticket(programs, request->number);
        return (struct reply){0};
    }
    struct session *session = programs->code_map->shm->session;
    AUTO(strings_fini) string_vec strings = read_text(session);
    pid_t pid = proc_find_asker(&request->asker);
    AUTO(strings_fini) string_vec changes = {0};
    struct reply reply = {.id = 1};
    if (request->kind == REQUEST_STOP && (pid || request->process))
        note_stop(programs, pid, request);
    else if (pid && *strings.items && request->kind != REQUEST_EXEC)
        note_library(programs, pid, *strings.items, request->kind == REQUEST_DEEPBIND);
    else if (pid && *strings.items)
        reply =
            decide(programs,
                   (struct launch){.pid = pid,
                                   .name = *strings.items,
                                   .environment = strings.items + 1,
                                   .takes_no_changes = request->takes_no_changes,
                                   .only_if_needed = !environment_has_runtime(strings.items + 1)},
                   &changes);
    write_text(session, &changes, request->room_bytes);
    return reply;
}

void programs_note_missing(const struct programs *programs)
{
    VEC_EACH(it, &programs->expected) {
        AUTO_FREE char *text = string_format(
            "'%s' ran untraced, with all that it started: it could reach neither the recorder's "
            "/proc entry nor its socket; record inside its sandbox or namespaces",
            it->survey->path);
        if (it->stake >= STAKE_CALLS)
            notes_add_gap(programs->code_map->notes, "%s", text);
        else
            notes_add(programs->code_map->notes, 0, "%s", text);
    }
}
