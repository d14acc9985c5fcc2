#include "trace/trace.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "trace/old_notes.h"

// Every id has a record of at least this size, so a larger id cannot be true.
static bool id_is_possible(const struct trace *trace, uint64_t id)
{
    enum { LEAST_RECORD_BYTES = 4 };
    return id <= LIMIT_ID && id <= trace->size_bytes / LEAST_RECORD_BYTES;
}

static struct off_cpu_record *add_off_cpu(struct trace *trace, uint64_t thread)
{
    off_cpu_vec *records = &VEC_AT(&trace->threads, thread)->off_cpu;
    if (records->count)
        VEC_LAST(records).until_ns = trace->end.time_ns;
    return VEC_ADD(records);
}

// Where a record is kept, or NULL for a type that this version does not know.
static void *record_home(struct trace *trace, uint64_t type, uint64_t id)
{
    switch (type) {
    case RECORD_RUN:
        return &trace->run;
    case RECORD_MODULE:
        return VEC_AT(&trace->modules, id);
    case RECORD_FUNCTION:
        return VEC_AT(&trace->functions, id);
    case RECORD_PROCESS:
        return VEC_AT(&trace->processes, id);
    case RECORD_THREAD:
        return &VEC_AT(&trace->threads, id)->record;
    case RECORD_NOTE:
        return VEC_AT(&trace->notes, id);
    case RECORD_HEAP:
        return VEC_ADD(&trace->heap);
    case RECORD_OFF_CPU:
        return add_off_cpu(trace, id);
    case RECORD_COUNTER:
    case RECORD_PATH_COUNTER:
        if (id - 1 >= LIMIT_COUNTERS)
            return NULL;
        trace->counter_count = MAX(trace->counter_count, id);
        return &trace->counters[id - 1];
    case RECORD_CALLS:
        return VEC_ADD(&trace->counted_arcs);
    case RECORD_HITS:
        return VEC_ADD(&trace->hits);
    case RECORD_PARAMETER:
        return VEC_ADD(&trace->loose_parameters);
    case RECORD_UNPATCHED:
        return VEC_ADD(&trace->unpatched);
    case RECORD_SUMMED:
        return VEC_ADD(&trace->summed);
    case RECORD_HISTOGRAM:
        return VEC_ADD(&trace->histograms);
    case RECORD_LEAK:
        return VEC_ADD(&trace->leaks);
    case RECORD_PATH:
        return VEC_AT(&trace->paths, id);
    case RECORD_OBJECT:
        return VEC_AT(&trace->objects, id);
    case RECORD_SAMPLING:
        return &trace->sampling;
    case RECORD_CHECKPOINT:
    case RECORD_END:
        trace->ended |= type == RECORD_END;
        return &trace->end;
    default:
        return NULL;
    }
}

// Whether a note's fields end before `is_gap`.
static bool is_old_note(struct cursor fields)
{
    cursor_block(&fields);
    cursor_varint(&fields);
    return !cursor_left(&fields);
}

static void read_note(struct cursor *fields, struct note_record *note)
{
    bool is_old = is_old_note(*fields);
    record_get(fields, RECORD_NOTE, note);
    if (is_old)
        note->is_gap = old_note_is_gap(note->text);
}

static bool read_records(struct trace *trace, const struct chunk_body *body)
{
    AUTO(vec_fini) byte_vec bytes = {0};
    if (!chunk_read(trace->fd, body, &bytes))
        return false;
    for (struct cursor cursor = cursor_over(&bytes); cursor_left(&cursor);) {
        uint64_t type = cursor_varint(&cursor);
        struct cursor fields = cursor_block(&cursor);
        uint64_t id = cursor_varint(&fields);
        if (fields.failed || !id_is_possible(trace, id))
            return false;
        void *record = record_home(trace, type, id);
        if (type == RECORD_NOTE)
            read_note(&fields, record);
        else if (record)
            record_get(&fields, type, record);
        if (fields.failed)
            return false;
    }
    return true;
}

static bool index_events(struct trace *trace, const struct chunk_lead *lead,
                         const struct chunk_body *body)
{
    struct chunk_info info;
    if (lead->header.summary_bytes < sizeof info)
        return false;
    memcpy(&info, lead->summary, sizeof info);
    if (!id_is_possible(trace, info.thread) || !id_is_possible(trace, info.function_limit) ||
        info.op_count > LIMIT_CHUNK_OPS || info.call_count > info.op_count ||
        info.depth > LIMIT_DEPTH || info.kept_depth > info.depth || info.start_ns > info.end_ns ||
        info.end_ns > INT64_MAX)
        return false;
    struct trace_thread *thread = VEC_AT(&trace->threads, info.thread);
    bool is_summary = lead->header.kind == CHUNK_SUMS;
    if (!is_summary && thread->chunks.count &&
        info.start_ns < VEC_LAST(&thread->chunks).info.end_ns)
        return false;

    VEC_PUSH(is_summary ? &thread->summary_tree : &thread->chunks, {.info = info, .body = *body});
    if (info.function_limit > trace->functions.count)
        VEC_RESIZE(&trace->functions, info.function_limit);
    if (is_summary)
        return true;
    if (thread->off_cpu.count && VEC_LAST(&thread->off_cpu).after_ns < info.end_ns)
        thread->off_cpu.count = 0;
    thread->call_count += info.call_count;
    trace->call_count += info.call_count;
    trace->first_ns = MIN(trace->first_ns, info.start_ns);
    trace->last_ns = MAX(trace->last_ns, info.end_ns);
    return true;
}

static bool index_rows(struct trace *trace, const struct chunk_lead *lead,
                       const struct chunk_body *body)
{
    struct chunk_info info;
    if (lead->header.summary_bytes < sizeof info)
        return false;
    memcpy(&info, lead->summary, sizeof info);
    if (lead->header.kind == CHUNK_HEAP) {
        VEC_PUSH(&trace->heap_chunks, {.info = info, .body = *body});
        return true;
    }
    bool is_open = lead->header.kind == CHUNK_OPEN_WAITS;
    if (!is_open || !info.sequence) // What was open has ended, or is told of again.
        trace->wait_chunks.count = trace->closed_wait_chunks;
    info.thread = 0;
    VEC_PUSH(&trace->wait_chunks, {.info = info, .body = *body});
    trace->closed_wait_chunks += !is_open;
    return true;
}

static void read_chunks(struct trace *trace)
{
    struct chunk_lead lead;
    uint64_t offset = sizeof(struct file_header);
    for (uint64_t found = offset; chunk_find(trace->fd, &found, &lead); found = offset) {
        struct chunk_body body = {.offset = found + sizeof lead.header + lead.header.summary_bytes,
                                  .sum = lead.header.body_sum,
                                  .size_bytes = lead.header.body_bytes};
        trace->unreadable_bytes += found - offset;
        offset = body.offset + body.size_bytes;
        if (offset > trace->size_bytes)
            return;
        if ((lead.header.kind == CHUNK_RECORDS && !read_records(trace, &body)) ||
            ((lead.header.kind == CHUNK_EVENTS || lead.header.kind == CHUNK_SUMS) &&
             !index_events(trace, &lead, &body)) ||
            (lead.header.kind >= CHUNK_WAITS && lead.header.kind <= CHUNK_HEAP &&
             !index_rows(trace, &lead, &body)))
            trace->unreadable_bytes += offset - found;
    }
}

static void fill_if_missing(const char *a_string, enum record_type type, void *record)
{
    if (!a_string)
        record_get(&(struct cursor){0}, type, record);
}

static uint64_t known_id(uint64_t id, size_t count)
{
    return id < count ? id : 0;
}

static void add_counted_calls(struct trace *trace)
{
    size_t functions = trace->functions.count;
    VEC_EACH(it, &trace->counted_arcs) {
        *it = (struct calls_record){.thread = known_id(it->thread, trace->threads.count),
                                    .caller = known_id(it->caller, functions),
                                    .callee = known_id(it->callee, functions),
                                    .calls = it->calls,
                                    .holder = known_id(it->holder, functions),
                                    .offset = it->offset};
        trace->threads.items[it->thread].call_count += it->calls;
        trace->counted_calls += it->calls;
    }
    trace->call_count += trace->counted_calls;
}

static void sort_parameters(struct trace *trace)
{
    VEC_EACH(it, &trace->loose_parameters) {
        size_t function = known_id(it->function, trace->functions.count);
        parameter_vec *parameters = VEC_AT(&trace->parameters, function);
        VEC_PUSH(parameters, *it);
        *it = (struct parameter_record){0};
    }
    vec_fini(&trace->loose_parameters);
}

COMPARATOR(compare_leaks, struct leak_record)
{
    return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->time_ns, b->time_ns);
}

static void add_summed_calls(struct trace *trace)
{
    VEC_EACH(it, &trace->summed) {
        trace->threads.items[known_id(it->thread, trace->threads.count)].call_count += it->calls;
        trace->call_count += it->calls;
    }
    VEC_EACH(it, &trace->histograms)
        it->function = known_id(it->function, trace->functions.count);
}

static void repair_waits(struct trace *trace)
{
    record_home(trace, RECORD_PATH, 0);
    record_home(trace, RECORD_OBJECT, 0);
    for (size_t id = 0; id < trace->paths.count; id++) {
        struct path_record *path = &trace->paths.items[id];
        *path = (struct path_record){known_id(path->parent, id),
                                     known_id(path->function, id ? trace->functions.count : 0)};
    }
    VEC_EACH(object, &trace->objects) {
        fill_if_missing(object->name, RECORD_OBJECT, object);
        object->kind = MIN(object->kind, WAIT_OTHER);
    }
}

// A leak from before a ring's start, or from after a timeline's end, is known by its path only.
// Under a coarse clock, its time does not tell which call made it.
static void repair_heap(struct trace *trace)
{
    size_t kept = 0;
    VEC_EACH(leak, &trace->leaks) {
        const chunk_vec *chunks =
            &trace->threads.items[known_id(leak->thread, trace->threads.count)].chunks;
        if (leak->path &&
            (trace->run.tick_ns || !chunks->count || leak->time_ns < chunks->items->info.start_ns ||
             leak->time_ns >= VEC_LAST(chunks).info.end_ns))
            VEC_PUSH(&trace->heap, {leak->thread, leak->path, .leaked_bytes = leak->size_bytes,
                                    .time_ns = leak->time_ns});
        else
            trace->leaks.items[kept++] = *leak;
    }
    trace->leaks.count = kept;
    VEC_SORT(&trace->leaks, compare_leaks, NULL);
    VEC_EACH(it, &trace->heap) {
        it->thread = known_id(it->thread, trace->threads.count);
        it->path = known_id(it->path, trace->paths.count);
    }
}

static void settle_times(struct trace *trace)
{
    if (trace->first_ns > trace->last_ns) {
        trace->first_ns = trace->run.start_ns;
        trace->last_ns = MAX(trace->first_ns, trace->counted_calls ? trace->end.time_ns : 0);
    }
    if ((trace->is_live || trace->end.is_snapshot) && !trace_has(trace, HAS_SAMPLES))
        trace->open_until_ns = MIN(trace->end.time_ns, INT64_MAX);
    trace->last_ns = MAX(trace->last_ns, trace_has(trace, HAS_SUMMARY_TREE) ? trace->end.time_ns
                                                                            : trace->open_until_ns);
}

// Makes every entry and every id in it safe to use.
static void repair(struct trace *trace)
{
    for (enum record_type type = RECORD_MODULE; type <= RECORD_NOTE; type++)
        record_home(trace, type, 0);
    fill_if_missing(trace->run.command, RECORD_RUN, &trace->run);
    for (size_t i = 0; i < trace->counter_count; i++)
        fill_if_missing(trace->counters[i].name, RECORD_COUNTER, &trace->counters[i]);
    VEC_EACH(module, &trace->modules)
        fill_if_missing(module->path, RECORD_MODULE, module);
    VEC_EACH(note, &trace->notes)
        fill_if_missing(note->text, RECORD_NOTE, note);
    VEC_EACH(function, &trace->functions) {
        fill_if_missing(function->symbol, RECORD_FUNCTION, function);
        if (function->module >= trace->modules.count)
            function->module = 0;
        function->original = known_id(function->original, function - trace->functions.items);
        if (trace->functions.items[function->original].original)
            function->original = 0;
    }
    VEC_EACH(process, &trace->processes) {
        fill_if_missing(process->command, RECORD_PROCESS, process);
        if (process->parent >= (uint64_t)(process - trace->processes.items))
            process->parent = 0;
    }
    VEC_EACH(thread, &trace->threads) {
        fill_if_missing(thread->record.name, RECORD_THREAD, &thread->record);
        if (thread->record.process >= trace->processes.count)
            thread->record.process = 0;
    }
    fill_if_missing(trace->sampling.event, RECORD_SAMPLING, &trace->sampling);
    add_counted_calls(trace);
    sort_parameters(trace);
    add_summed_calls(trace);
    repair_waits(trace);
    repair_heap(trace);
    trace_find_abilities(trace);
    settle_times(trace);
}

static struct error *read_header(struct trace *trace)
{
    struct stat status;
    if (fstat(trace->fd, &status) != 0)
        return error_errno("cannot read '%s'", trace->path);
    if (S_ISDIR(status.st_mode))
        return error_new(
            "'%s' is a directory, not a trace; ftrace-c keeps a trace in one file, and "
            "does not read uftrace's",
            trace->path);
    if (!S_ISREG(status.st_mode))
        return error_new("'%s' is not a regular file; save the trace to one first", trace->path);
    trace->size_bytes = status.st_size;

    struct file_header header = {0};
    ssize_t size = pread(trace->fd, &header, sizeof header, 0);
    if (size < 0)
        return error_errno("cannot read '%s'", trace->path);
    if (size == 0)
        return error_new("'%s' is empty, not a trace; record it again", trace->path);
    if (memcmp(header.magic, FORMAT_MAGIC, MIN((size_t)size, sizeof header.magic)) != 0)
        return error_new("'%s' is not a trace; 'ftrace-c record' makes one", trace->path);
    if ((size_t)size < sizeof header)
        return error_new("'%s' is not a trace, or is one cut short in its header", trace->path);
    if (header.version > FORMAT_VERSION)
        return error_new("'%s' is from a newer version of ftrace-c (format %u, and this one reads "
                         "up to %d); upgrade to read it",
                         trace->path, header.version, FORMAT_VERSION);
    trace->version = header.version;
    return NULL;
}

void trace_show_callsites(struct trace *trace, bool shows)
{
    trace->hides_callsites = !shows && trace_has(trace, HAS_CALLING_LINES);
    if (!trace->hides_callsites)
        return;
    VEC_EACH(path, &trace->paths)
        path->function = trace_plain_function(trace, path->function);
    VEC_EACH(histogram, &trace->histograms)
        histogram->function = trace_plain_function(trace, histogram->function);
}

static bool is_locked(int fd)
{
    struct flock lock = {.l_type = F_RDLCK};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool trace_is_being_written(const char *path)
{
    AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return is_locked(fd);
}

struct error *trace_open_fd(int fd, const char *name, struct trace **out)
{
    AUTO(fd_close) int unowned = fd;
    AUTO(trace_drop) struct trace *trace = NEW(struct trace);
    trace->fd = fd;
    unowned = -1;
    trace->path = string_copy(name);
    trace->first_ns = UINT64_MAX;
    // Before its size is read. A summary's file may just have been replaced by a newer one.
    bool was_locked = is_locked(fd) || trace_is_being_written(name);
    TRY(read_header(trace));
    read_chunks(trace);
    trace->is_live = was_locked && !trace->ended;
    repair(trace);
    *out = TAKE(trace);
    return NULL;
}

struct error *trace_open(const char *path, struct trace **out)
{
    if (strcmp(path, "-") == 0)
        return error_new(
            "this needs a file that it can read again; redirect the trace to one, and name that");
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // A FIFO must not block.
    if (fd < 0 && errno == ENOENT)
        return error_new("cannot open '%s': %s; make a trace with 'ftrace-c record PROGRAM', or "
                         "name one with {path} FILE",
                         path, strerror(errno));
    return fd < 0 ? error_errno("cannot open '%s'", path) : trace_open_fd(fd, path, out);
}

#define RECORDS_FINI(type, vec)                                                                    \
    do {                                                                                           \
        VEC_EACH(it, vec)                                                                          \
            record_fini(type, it);                                                                 \
        vec_fini(vec);                                                                             \
    } while (0)

void trace_close(struct trace *trace)
{
    record_fini(RECORD_RUN, &trace->run);
    record_fini(RECORD_SAMPLING, &trace->sampling);
    for (size_t i = 0; i < trace->counter_count; i++)
        record_fini(RECORD_COUNTER, &trace->counters[i]);
    RECORDS_FINI(RECORD_MODULE, &trace->modules);
    RECORDS_FINI(RECORD_FUNCTION, &trace->functions);
    RECORDS_FINI(RECORD_PROCESS, &trace->processes);
    RECORDS_FINI(RECORD_NOTE, &trace->notes);
    RECORDS_FINI(RECORD_OBJECT, &trace->objects);
    strings_fini(&trace->left_out);
    RECORDS_FINI(RECORD_UNPATCHED, &trace->unpatched);
    RECORDS_FINI(RECORD_HISTOGRAM, &trace->histograms);
    VEC_EACH(thread, &trace->threads) {
        record_fini(RECORD_THREAD, &thread->record);
        vec_fini(&thread->chunks);
        vec_fini(&thread->summary_tree);
        vec_fini(&thread->off_cpu);
    }
    VEC_EACH(part, &trace->parts) {
        close(part->fd);
        free(part->path);
        vec_fini(&part->functions);
    }
    parameters_fini(&trace->loose_parameters);
    parameter_table_fini(&trace->parameters);
    vec_fini(&trace->threads);
    vec_fini(&trace->parts);
    vec_fini(&trace->summed);
    vec_fini(&trace->leaks);
    vec_fini(&trace->heap);
    vec_fini(&trace->heap_chunks);
    vec_fini(&trace->paths);
    vec_fini(&trace->wait_chunks);
    vec_fini(&trace->counted_arcs);
    vec_fini(&trace->hits);
    fd_close(&trace->fd);
    free(trace->path);
    free(trace);
}
