#include "trace/merge.h"

#include <glob.h>
#include <inttypes.h>

#include "base/host.h"
#include "base/intern.h"
#include "base/text.h"

struct merger {
    struct trace *all;
    struct intern modules; // These two number their keys as `all` does its entries.
    struct intern functions;
    struct intern runs;
    struct intern paths;
};

// Different builds of one file are one module, and the same name from the same source one function.
// One that only some traces timed stays two, so that each time belongs to the calls beside it.
static char *function_key(const struct function_record *function, size_t twin)
{
    return string_format("%" PRIu64 " %" PRIu64 " %" PRIu64 " %zu %" PRIu64 " %s %s %" PRIu64 " %s",
                         function->module, function->kind, function->untimed, twin,
                         *function->symbol ? 0 : function->address, function->symbol,
                         path_base(function->file), function->original, function->site_text);
}

static id_vec take_functions(struct merger *merger, struct trace *part)
{
    struct trace *all = merger->all;
    AUTO(vec_fini) id_vec modules = {0};
    VEC_RESERVE(&modules, part->modules.count);
    VEC_EACH(module, &part->modules) {
        VEC_PUSH(&modules, intern_add(&merger->modules, path_base(module->path)));
        if (VEC_LAST(&modules) == all->modules.count) {
            VEC_PUSH(&all->modules, *module);
            record_unshare(RECORD_MODULE, &VEC_LAST(&all->modules));
        }
    }
    id_vec ids = {0};
    VEC_RESERVE(&ids, part->functions.count);
    // Static functions may look alike, and go by their order.
    AUTO(map_fini) struct map twins = {0};
    VEC_EACH(function, &part->functions) {
        function->module = modules.items[function->module];
        function->original = function->original ? ids.items[function->original] : 0;
        AUTO_FREE char *first_key = function_key(function, 0);
        uint32_t id = intern_add(&merger->functions, first_key);
        uint32_t twin = map_get(&twins, id);
        map_put(&twins, id, twin + 1);
        AUTO_FREE char *key = function_key(function, twin);
        VEC_PUSH(&ids, intern_add(&merger->functions, key));
        if (VEC_LAST(&ids) == all->functions.count) {
            VEC_PUSH(&all->functions, *function);
            record_unshare(RECORD_FUNCTION, &VEC_LAST(&all->functions));
        }
    }
    return ids;
}

static void take_threads(struct trace *all, struct trace *part, const uint32_t *functions)
{
    size_t first_process = all->processes.count;
    size_t first_thread = all->threads.count;
    // What is moved has two owners for a while, so nothing may fail meanwhile.
    VEC_RESERVE(&all->processes, part->processes.count);
    VEC_RESERVE(&all->threads, part->threads.count);
    VEC_RESERVE(&all->histograms, part->histograms.count);
    VEC_EACH(process, &part->processes) {
        process->parent += process->parent ? first_process : 0;
        VEC_PUSH(&all->processes, *process);
    }
    VEC_EACH(thread, &part->threads) {
        thread->record.process += first_process;
        thread->part = all->parts.count;
        VEC_PUSH(&all->threads, *thread);
    }
    part->processes.count = part->threads.count = 0;
    VEC_EACH(it, &part->counted_arcs)
        VEC_PUSH(&all->counted_arcs, {.thread = it->thread + first_thread,
                                      .caller = functions[it->caller],
                                      .callee = functions[it->callee],
                                      .calls = it->calls,
                                      .holder = functions[it->holder],
                                      .offset = it->offset});
    VEC_EACH(it, &part->leaks)
        if (it->thread < all->threads.count - first_thread)
            VEC_PUSH(&all->leaks, {.thread = it->thread + first_thread,
                                   .time_ns = it->time_ns,
                                   .size_bytes = it->size_bytes});
    VEC_EACH(it, &part->histograms) {
        it->function = functions[it->function];
        VEC_PUSH(&all->histograms, *it);
    }
    part->histograms.count = 0;
}

static void take_paths(struct trace *all, struct trace *part, const uint32_t *functions,
                       size_t first_thread)
{
    size_t first_path = all->paths.count;
    VEC_EACH(it, &part->paths)
        VEC_PUSH(&all->paths, {it->parent ? first_path + it->parent : 0, functions[it->function]});
    VEC_EACH(it, &part->heap) {
        it->thread += first_thread;
        it->path += it->path ? first_path : 0;
        VEC_PUSH(&all->heap, *it);
    }
    VEC_EACH(chunk, &part->wait_chunks) {
        chunk->info.thread = all->parts.count;
        VEC_PUSH(&all->wait_chunks, *chunk);
    }
    VEC_RESERVE(&all->objects, part->objects.count);
    VEC_EACH(object, &part->objects)
        VEC_PUSH(&all->objects, *object);
    part->objects.count = 0;
}

static void take_totals(struct trace *all, const struct trace *part)
{
    all->size_bytes += part->size_bytes;
    all->call_count += part->call_count;
    all->counted_calls += part->counted_calls;
    all->end.paused_ns += part->end.paused_ns;
    all->end.all_paused_ns += trace_paused_ns(part);
    all->sampling.samples += part->sampling.samples;
    all->sampling.tracer_samples += part->sampling.tracer_samples;
    all->sampling.cut_samples += part->sampling.cut_samples;
    all->run.tick_ns = MAX(all->run.tick_ns, part->run.tick_ns); // Its errors cover the others'.
    all->first_ns = MIN(all->first_ns, part->first_ns);
    all->last_ns = MAX(all->last_ns, part->last_ns);
    AUTO(strings_fini) string_vec losses = {0};
    trace_losses(part, &losses);
    AUTO_FREE char *gap = trace_is_whole(part) ? NULL : trace_chief_loss(part);
    VEC_EACH(loss, &losses)
        VEC_PUSH(&all->notes, {.text = string_format("%s: %s", part->path, *loss),
                               .is_gap = gap && strcmp(*loss, gap) == 0});
    if (gap && !*gap) // A note without a text has no sentence.
        VEC_PUSH(&all->notes, {.text = string_copy(""), .is_gap = true});
}

static struct error *check_alike(struct trace *all, const struct trace *part)
{
    if (!trace_tick_ns(all) != !trace_tick_ns(part))
        return error_new("only one of '%s' and '%s' has a coarse clock, so they cannot be added "
                         "up; record them alike",
                         all->parts.items->path, part->path);
    bool same = all->counter_count == part->counter_count &&
                strcmp(all->run.count_in, part->run.count_in) == 0 && trace_join_modes(all, part) &&
                all->sampling.rate_hz == part->sampling.rate_hz &&
                strcmp(all->sampling.event, part->sampling.event) == 0;
    for (size_t i = 0; same && i < all->counter_count; i++)
        same = strcmp(all->counters[i].name, part->counters[i].name) == 0;
    return same ? NULL
                : error_new("'%s' and '%s' differ in their mode or their counters, so they cannot "
                            "be added up; use diff",
                            all->parts.items->path, part->path);
}

static void begin_like(struct trace *all, const struct trace *part)
{
    all->path = string_format("%s and the rest", part->path);
    all->version = part->version;
    all->counter_count = part->counter_count;
    all->run = part->run;
    record_unshare(RECORD_RUN, &all->run);
    all->sampling = (struct sampling_record){.event = part->sampling.event,
                                             .rate_hz = part->sampling.rate_hz,
                                             .is_time = part->sampling.is_time,
                                             .sees_kernel = part->sampling.sees_kernel};
    record_unshare(RECORD_SAMPLING, &all->sampling);
    for (size_t i = 0; i < all->counter_count; i++) {
        all->counters[i] = part->counters[i];
        record_unshare(RECORD_COUNTER, &all->counters[i]);
    }
}

static struct error *open_one(const char *path, struct trace **out)
{
    if (strcmp(path, "-") != 0 || !host.open_input)
        return trace_open(path, out);
    int fd = -1;
    TRY(host.open_input(&fd));
    return trace_open_fd(fd, path, out);
}

// A glob also finds a run's snapshots, and the run before it.
static bool repeats(struct merger *merger, const char *path, const struct trace *part)
{
    const char *dot = strrchr(path, '.');
    AUTO_FREE char *newer = string_slice(path, dot && strcmp(dot, ".old") == 0 ? dot - path : 0);
    bool is_old = intern_find(&merger->paths, newer, &(uint32_t){0});
    bool is_part =
        part->end.is_snapshot && intern_find(&merger->runs, part->run.control, &(uint32_t){0});
    intern_add(&merger->paths, path);
    intern_add(&merger->runs, part->run.control);
    if (is_old || is_part)
        strings_add(&merger->all->left_out, "'%s' is left out, as it is %s", path,
                    is_old ? "an earlier run's" : "a snapshot of a run that is already there");
    return is_old || is_part;
}

static struct error *add_part(struct merger *merger, const char *path)
{
    struct trace *all = merger->all;
    AUTO(trace_drop) struct trace *part = NULL;
    TRY(open_one(path, &part));
    if (repeats(merger, path, part))
        return NULL;
    if (!all->parts.count)
        begin_like(all, part);
    TRY(check_alike(all, part));
    take_totals(all, part);
    id_vec functions = take_functions(merger, part);
    struct trace_part taken = {.fd = part->fd,
                               .functions = functions,
                               .open_until_ns = part->open_until_ns,
                               .first_thread = all->threads.count,
                               .first_path = all->paths.count,
                               .first_object = all->objects.count};
    take_threads(all, part, functions.items);
    take_paths(all, part, functions.items, taken.first_thread);
    taken.path = TAKE(part->path);
    VEC_PUSH(&all->parts, taken);
    part->fd = -1;
    return NULL;
}

static string_vec expand(const string_vec *names)
{
    string_vec paths = {0};
    VEC_EACH(name, names) {
        AUTO(globfree) glob_t found = {0};
        int result = access(*name, F_OK) == 0 ? GLOB_NOMATCH : glob(*name, 0, NULL, &found);
        if (result == GLOB_NOSPACE)
            memory_fail();
        if (result)
            VEC_PUSH(&paths, string_copy(*name));
        for (size_t i = 0; i < found.gl_pathc; i++)
            VEC_PUSH(&paths, string_copy(found.gl_pathv[i]));
    }
    return paths;
}

static void merger_fini(struct merger *merger)
{
    trace_drop(&merger->all);
    intern_fini(&merger->runs);
    intern_fini(&merger->paths);
    intern_fini(&merger->modules);
    intern_fini(&merger->functions);
}

struct error *traces_open(const string_vec *names, struct trace **out)
{
    AUTO(strings_fini) string_vec paths = expand(names);
    if (paths.count == 1)
        return open_one(*paths.items, out);
    if (host.allow_more_files)
        host.allow_more_files();
    AUTO(merger_fini) struct merger merger = {.all = NEW(struct trace)};
    *merger.all = (struct trace){.fd = -1, .ended = true, .first_ns = UINT64_MAX};
    VEC_EACH(path, &paths)
        TRY(add_part(&merger, *path));
    trace_find_abilities(merger.all);
    *out = TAKE(merger.all);
    return NULL;
}
