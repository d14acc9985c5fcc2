#include "record/waits/object_names.h"

#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <xxhash.h>

#include "base/demangle.h"
#include "base/text.h"
#include "symbols/sources.h"

enum { MOST_NAMES = 1 << 18 };

static char *name_function(const char *symbol)
{
    AUTO_FREE char *whole = demangle(symbol, DEMANGLE_SIMPLE);
    return demangle_abridge(whole);
}

// Such as uv_mutex_init, which all of a program's locks may come from.
static bool seems_to_wrap(const struct call_paths *paths, uint32_t site)
{
    static const char *const words[] = {"mutex", "lock", "cond", "sem", "barrier"};
    const char *symbol =
        paths->code_map->functions.items[call_paths_site(paths, site)->function].symbol;
    AUTO_FREE char *name = symbol ? name_function(symbol) : NULL;
    for (size_t i = 0; name && i < COUNT_OF(words); i++)
        if (strcasestr(name, words[i]))
            return true;
    return false;
}

uint32_t object_names_add_origin(struct object_names *names, enum wait_kind kind,
                                 const struct report *report)
{
    struct call_paths *paths = names->paths;
    struct origin origin = {.module = call_paths_site(paths, report->module)->module,
                            .address = report->module ? report->number : 0,
                            .kind = kind,
                            .is_made = report->kind == REPORT_MADE};
    int best = -1;
    for (size_t i = 0; i + (i && report->is_whole) < report->site_count && best < OF_PROGRAM; i++) {
        int rank =
            (int)call_paths_ownership(paths, call_paths_site(paths, report->sites[i])->function);
        if (rank > best) {
            best = rank;
            origin.site = report->sites[i];
            bool has_caller = i + 1 < report->site_count && seems_to_wrap(paths, origin.site);
            origin.caller = has_caller ? call_paths_site(paths, report->sites[i + 1])->function : 0;
            origin.caller *= call_paths_ownership(paths, origin.caller) != OF_LANGUAGE;
        }
    }
    uint64_t key[] = {
        (uintptr_t)origin.module, origin.address, origin.site, origin.caller, kind, origin.is_made};
    uint64_t hash = XXH3_64bits(key, sizeof key);
    if (!map_get(&names->by_hash, hash)) {
        VEC_RESIZE(&names->origins, MAX(names->origins.count, 1));
        map_put(&names->by_hash, hash, names->origins.count);
        VEC_PUSH(&names->origins, origin);
    }
    return map_get(&names->by_hash, hash);
}

static void write_object(const struct object_names *names, uint32_t id)
{
    char *key = names->names.strings.items[id - 1];
    writer_record(names->paths->code_map->writer, RECORD_OBJECT, id,
                  &(struct object_record){key + 1, *key - 'a', names->uncontended.items[id - 1]});
}

uint32_t object_names_of_text(struct object_names *names, enum wait_kind kind, const char *text)
{
    AUTO_FREE char *key = string_format("%c%s", 'a' + kind, text);
    uint32_t number;
    if (intern_find(&names->names, key, &number))
        return number + 1;
    if (names->uncontended.count >= MOST_NAMES) {
        notes_add(names->paths->code_map->notes, 0,
                  "more than %s things were waited for, and the later ones are all called [others]",
                  text_count(MOST_NAMES).text);
        free(key);
        key = string_format("%c[others]", 'a' + kind);
    }
    number = intern_add(&names->names, key);
    if (number == names->uncontended.count) {
        VEC_PUSH(&names->uncontended, 0);
        write_object(names, number + 1);
    }
    return number + 1;
}

static char *name_global(const struct origin *origin)
{
    static const uint8_t sizes[WAIT_KIND_COUNT] = {
        [WAIT_MUTEX] = sizeof(pthread_mutex_t),     [WAIT_RWLOCK] = sizeof(pthread_rwlock_t),
        [WAIT_CONDITION] = sizeof(pthread_cond_t),  [WAIT_SEMAPHORE] = sizeof(sem_t),
        [WAIT_BARRIER] = sizeof(pthread_barrier_t), [WAIT_FUTEX] = sizeof(uint32_t)};
    struct code_module *module = origin->module;
    char *name =
        variables_name(&module->variables, module->binary, origin->address, sizes[origin->kind]);
    return name ? name : string_format("%s+%#" PRIx64, path_base(module->path), origin->address);
}

static char *name_by_site(const struct call_paths *paths, const struct origin *origin)
{
    const struct site *site = call_paths_site(paths, origin->site);
    const struct code_function *function = &paths->code_map->functions.items[site->function];
    const char *verb = origin->is_made                  ? "initialised"
                       : wait_is_for_lock(origin->kind) ? "first taken"
                                                        : "first used";
    if (!site->function)
        return string_format("%s in unknown code", verb);
    if (!function->symbol)
        return string_format("%s at %s+%#" PRIx64, verb, path_base(site->module->path),
                             site->address);

    AUTO_FREE char *name = name_function(function->symbol);
    const char *symbol = paths->code_map->functions.items[origin->caller].symbol;
    AUTO_FREE char *caller = symbol ? name_function(symbol) : NULL;
    struct sources *sources = code_map_sources(site->module);
    uint64_t line = 0;
    AUTO_FREE char *file = sources_own_line(sources, function->address, site->address, &line);
    AUTO_FREE char *place = file ? string_format(" (%s:%" PRIu64 ")", path_base(file), line)
                                 : string_format("+%#" PRIx64, site->address - function->address);
    return string_format("%s in %s%s%s%s", verb, name, place, caller ? " for " : "",
                         caller ? caller : "");
}

uint32_t object_names_of_origin(struct object_names *names, uint32_t origin)
{
    if (!origin)
        return 0;
    struct origin *it = &names->origins.items[origin];
    if (!it->id) {
        AUTO_FREE char *name = it->module ? name_global(it) : name_by_site(names->paths, it);
        it->id = object_names_of_text(names, it->kind, name);
    }
    return it->id;
}

void object_names_write_counts(struct object_names *names)
{
    VEC_EACH(origin, &names->origins) {
        if (!origin->uncontended)
            continue;
        uint32_t id = object_names_of_origin(names, origin - names->origins.items);
        names->uncontended.items[id - 1] += origin->uncontended;
        origin->uncontended = 0;
        write_object(names, id);
    }
}

void object_names_fini(struct object_names *names)
{
    vec_fini(&names->origins);
    map_fini(&names->by_hash);
    intern_fini(&names->names);
    vec_fini(&names->uncontended);
}
