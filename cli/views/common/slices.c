#include "views/common/slices.h"

#include "analysis/profile.h"
#include "base/text.h"
#include "console/json.h"
#include "query/parallel.h"

// For the three notes that are made after the rehearsal.
enum { NOTES_ROOM_BYTES = 850 };

// Beside each of the walker's open calls.
struct frame {
    uint64_t id;
    uint64_t start_ns;
    uint64_t clock_ns; // The same, before place() moved it.
    uint64_t opening_bytes;
    uint32_t grown; // A bit for each metric that grew since the event before it.
};

struct job {
    struct slicing slicing;
    const struct slice_format *format;
    bool wall_clock;
    bool spreads_ties;
    uint64_t max_size_bytes;

    uint64_t least_ns;
    unsigned least_bucket;
    uint64_t *bucket_bytes; // While rehearsing.
    uint64_t dropped_bytes;
    uint64_t open_bytes; // Of calls whose length is not yet known.

    uint64_t last_id;
    uint64_t dropped_calls;
    uint64_t dropped_waits;
    uint64_t deep_slices;
    uint64_t greatest_shift_ns;

    // Of the current thread.
    struct walker *walker;
    bool has_begun;
    uint64_t thread_bytes; // They go with its longest call.
    uint64_t longest_ns;
    uint64_t origin_ns; // Takes the thread's own clock to the trace's.
    uint64_t free_ns;   // With `spreads_ties`, the earliest time that no event has.
    VEC(struct frame) frames;
    size_t opened_depth;
    count_vec opening_counts; // For each frame, one for each metric.
    uint64_t first_values[LIMIT_COUNTERS];
    uint64_t counts[LIMIT_COUNTERS];
    uint64_t told[LIMIT_COUNTERS];
};

const char *const slice_value_keys[] = {"arguments", "result"};

const char *slice_remark(const struct slice *slice)
{
    const char *remark =
        event_remark(slice->closed == EVENT_RETURN ? slice->opened : slice->closed);
    return !remark && slice->is_unmeasured ? "not measured" : remark;
}

bool slice_is_number(const struct query *query, const struct slice *slice)
{
    const char *text = slice->values[0];
    const parameter_vec *all = parameters_of(&query->parameters, slice->function);
    return text && function_is_number(&query->functions.items[slice->function]) &&
           all->count == 1 && !*all->items->before && !*all->items->after &&
           (all->items->form == FORM_SIGNED || all->items->form == FORM_DOUBLE) && *text &&
           !text[strspn(text, "0123456789+-.e")];
}

static uint64_t time_of(struct job *job, const struct event *event)
{
    uint64_t wall_ns = event->time_ns - job->slicing.query->trace->first_ns;
    if (job->wall_clock)
        return wall_ns;
    if (!job->frames.count) // With no call open, the thread can catch up.
        job->origin_ns = wall_ns - event->run_ns;
    uint64_t own_ns = job->origin_ns + event->run_ns;
    job->greatest_shift_ns = MAX(job->greatest_shift_ns, wall_ns - own_ns);
    return own_ns;
}

// Where the thread's next event is drawn.
static uint64_t place(struct job *job, uint64_t time_ns)
{
    if (!job->spreads_ties)
        return time_ns;
    time_ns = MAX(time_ns, job->free_ns);
    job->free_ns = time_ns + 1;
    return time_ns;
}

// Brings `counts` up to an event, and tells which grew.
static uint32_t read_counts(struct job *job, const struct event *event, bool is_first)
{
    const struct counter_deltas *deltas = &job->walker->deltas;
    uint32_t grown = 0;
    for (size_t i = 0; job->format->count && i < deltas->width; i++) {
        uint64_t value = counter_deltas_values(deltas, event)[i];
        if (is_first)
            job->first_values[i] = value;
        uint64_t count = value - job->first_values[i];
        if (i != deltas->metrics->first_state && value != COUNTER_LOST &&
            (is_first || count != job->counts[i])) {
            job->counts[i] = count;
            grown |= 1U << i;
        }
    }
    return grown;
}

// The rehearsal tells all, because which counts repeat depends on the calls that are kept.
static void tell_counts(struct job *job, uint32_t which, const uint64_t *counts, uint64_t time_ns)
{
    for (size_t i = 0; which >> i; i++)
        if (which >> i & 1 && (job->slicing.is_rehearsal || counts[i] != job->told[i]))
            job->format->count(&job->slicing, i, time_ns, job->told[i] = counts[i]);
}

static struct slice slice_at(const struct job *job, size_t depth)
{
    const struct call *call = &job->walker->calls.items[depth + 1];
    const struct frame *frame = &job->frames.items[depth];
    return (struct slice){.id = frame->id,
                          .parent_id = depth ? frame[-1].id : 0,
                          .start_ns = frame->start_ns,
                          .function = call->function,
                          .depth = depth,
                          .begins_with_caller = depth && frame[-1].start_ns == frame->start_ns,
                          .opened = call->opened};
}

// Calls are opened only once something inside them, or their own end, shows that they are kept.
static void open_frames(struct job *job)
{
    struct slicing *slicing = &job->slicing;
    if (!job->has_begun && job->format->begin_thread) {
        uint64_t before_bytes = out_size(slicing->out);
        job->format->begin_thread(slicing);
        job->open_bytes += job->thread_bytes = out_size(slicing->out) - before_bytes;
    }
    job->has_begun = true;
    for (; job->opened_depth < job->frames.count; job->opened_depth++) {
        struct frame *frame = &job->frames.items[job->opened_depth];
        uint64_t before_bytes = out_size(slicing->out);
        frame->id = ++job->last_id;
        if (frame->grown)
            tell_counts(job, frame->grown,
                        job->opening_counts.items + job->opened_depth * job->walker->deltas.width,
                        frame->start_ns);
        if (job->format->open) {
            struct slice slice = slice_at(job, job->opened_depth);
            job->format->open(slicing, &slice);
        }
        job->open_bytes += frame->opening_bytes = out_size(slicing->out) - before_bytes;
    }
}

static bool fits(const struct job *job)
{
    return out_size(job->slicing.out) - job->dropped_bytes - job->open_bytes + NOTES_ROOM_BYTES <=
           job->max_size_bytes;
}

static void drop_until_it_fits(struct job *job)
{
    while (job->least_bucket < HISTOGRAM_BUCKETS - 1 && !fits(job)) {
        job->dropped_bytes += job->bucket_bytes[job->least_bucket];
        job->least_ns = histogram_bucket_start(++job->least_bucket);
    }
}

// In a rehearsal, charges bytes to the slices of one length.
static void charge(struct job *job, uint64_t total_ns, uint64_t size_bytes)
{
    if (!job->slicing.is_rehearsal)
        return;
    if (total_ns < job->least_ns)
        job->dropped_bytes += size_bytes;
    else
        job->bucket_bytes[histogram_bucket(total_ns)] += size_bytes;
    drop_until_it_fits(job);
}

static void take_opening(struct job *job, const struct event *event, bool is_first)
{
    walker_open(job->walker, event);
    uint64_t clock_ns = time_of(job, event);
    VEC_RESERVE(&job->frames, 1);
    struct frame *frame = &job->frames.items[job->frames.count++];
    frame->clock_ns = clock_ns;
    frame->start_ns = place(job, clock_ns);
    frame->grown = read_counts(job, event, is_first);
    for (size_t i = 0; i < job->walker->deltas.width; i++)
        VEC_PUSH(&job->opening_counts, job->counts[i]);
}

// The metrics that a call has any of.
static uint32_t counted_in(const struct job *job, size_t depth)
{
    size_t width = job->walker->deltas.width;
    uint32_t which = 0;
    for (size_t i = 0; i < width; i++)
        which |= (uint32_t)(job->counts[i] != job->opening_counts.items[depth * width + i]) << i;
    return which;
}

static void take_closing(struct job *job, const struct event *event)
{
    const struct call *call = walker_close(job->walker, event);
    size_t depth = job->frames.count - 1;
    read_counts(job, event, false);
    if (call->total_ns >= job->least_ns || job->opened_depth > depth) {
        open_frames(job);
        struct slice slice = slice_at(job, depth);
        slice.closed = event->kind;
        uint64_t clock_ns = time_of(job, event);
        slice.end_ns = place(job, clock_ns);
        slice.paused_ns = clock_ns - job->frames.items[depth].clock_ns - call->total_ns;
        slice.is_unmeasured = !trace_measures(job->slicing.query->trace, call->total_ns);
        slice.total_ns = call->total_ns;
        slice.self_ns = call_self_ns(call);
        slice.deltas = &job->walker->deltas;
        AUTO_FREE char *arguments = call->payload ? walker_arguments(job->walker, call) : NULL;
        AUTO_FREE char *result =
            event_values(event) ? walker_result(job->walker, call, event) : NULL;
        slice.values[0] = arguments;
        slice.values[1] = result;
        struct cause cause = walker_cause(job->walker, call, event);
        AUTO_FREE char *cause_text = cause.text;
        const struct query *query = job->slicing.query;
        slice.cause = cause_text;
        if (cause.thread && query->threads[cause.thread] && cause.time_ns >= query->from_ns) {
            slice.waker = cause.thread;
            slice.wake_ns = cause.time_ns - MIN(query->trace->first_ns, cause.time_ns);
        }
        uint64_t before_bytes = out_size(job->slicing.out) - job->frames.items[depth].opening_bytes;
        job->open_bytes -= job->frames.items[depth].opening_bytes;
        tell_counts(job, counted_in(job, depth), job->counts, slice.end_ns);
        job->format->close(&job->slicing, &slice);
        job->deep_slices += slice.depth >= PERFETTO_DEPTH;
        charge(job, call->total_ns, out_size(job->slicing.out) - before_bytes);
        job->opened_depth = depth;
        job->longest_ns = MAX(job->longest_ns, call->total_ns);
    } else {
        job->dropped_calls += call->opened == EVENT_ENTER;
        if (job->spreads_ties) // So that the others' places do not depend on what is left out.
            place(job, time_of(job, event));
    }
    job->frames.count = depth;
    job->opening_counts.count = depth * job->walker->deltas.width;
}

static void take_wait(struct job *job, const struct event *mark)
{
    uint64_t ns = event_amount(mark);
    if (!job->frames.count || ns < job->least_ns) {
        job->dropped_waits += job->frames.count > 0;
        return;
    }
    open_frames(job);
    uint64_t clock_ns = time_of(job, mark);
    uint64_t start_ns = place(job, clock_ns - ns);
    uint64_t end_ns = place(job, clock_ns);
    struct slice slice = {.id = ++job->last_id,
                          .parent_id = VEC_LAST(&job->frames).id,
                          .start_ns = start_ns,
                          .function = 0,
                          .depth = job->frames.count,
                          .begins_with_caller = VEC_LAST(&job->frames).start_ns == start_ns,
                          .opened = mark->kind,
                          .closed = mark->kind,
                          .end_ns = end_ns,
                          .total_ns = ns,
                          .self_ns = ns,
                          .deltas = NULL};
    uint64_t before_bytes = out_size(job->slicing.out);
    uint32_t state =
        1U << (job->walker->deltas.metrics->first_state + 1 + mark->kind - EVENT_BLOCKED);
    uint64_t earlier[LIMIT_COUNTERS];
    memcpy(earlier, job->counts, sizeof earlier);
    state &= read_counts(job, mark, false);
    if (state) // The start of a wait is worth telling though its count is not new.
        job->told[__builtin_ctz(state)] = COUNT_UNKNOWN;
    tell_counts(job, state, earlier, slice.start_ns);
    tell_counts(job, state, job->counts, slice.end_ns);
    if (job->format->open)
        job->format->open(&job->slicing, &slice);
    job->format->close(&job->slicing, &slice);
    job->deep_slices += slice.depth >= PERFETTO_DEPTH;
    charge(job, ns, out_size(job->slicing.out) - before_bytes);
}

static void walk(void *context, UNUSED size_t worker, struct walker *walker)
{
    struct job *job = context;
    struct slicing *slicing = &job->slicing;
    job->walker = walker;
    job->has_begun = false;
    job->thread_bytes = job->longest_ns = job->free_ns = 0;
    memset(job->told, 0xff, sizeof job->told);
    slicing->thread = walker->decoder.range.thread;
    slicing->item_count = 0;
    walker->deltas.keeps_waits = job->format->has_waits;
    bool is_first = true;
    WALK_EACH(event, walker) {
        if (slicing->out->failure)
            return;
        if (event_is_mark(event->kind)) {
            take_wait(job, event);
        } else if (event_opens(event->kind)) {
            take_opening(job, event, is_first);
            is_first = false;
        } else {
            take_closing(job, event);
        }
    }
    uint64_t before_bytes = out_size(slicing->out) - job->thread_bytes;
    if (job->has_begun && job->format->end_thread)
        job->format->end_thread(slicing);
    job->open_bytes -= job->thread_bytes;
    charge(job, job->longest_ns, out_size(slicing->out) - before_bytes);
    slicing->thread_count += job->has_begun;
}

static void write_slices(struct job *job)
{
    job->slicing.thread_count = job->last_id = 0;
    job->dropped_calls = job->dropped_waits = job->deep_slices = job->greatest_shift_ns = 0;
    if (job->format->begin)
        job->format->begin(&job->slicing);
    if (trace_has(job->slicing.query->trace, HAS_TIMELINE))
        parallel_walk(job->slicing.query, WALK_IN_TURN, walk, job);
}

static struct error *rehearse(struct job *job)
{
    AUTO_FREE struct out *nowhere = NEW(struct out);
    AUTO_FREE uint64_t *bucket_bytes = NEW_ARRAY(uint64_t, HISTOGRAM_BUCKETS);
    nowhere->fd = -1;
    job->slicing.out = nowhere;
    job->slicing.is_rehearsal = true;
    job->bucket_bytes = bucket_bytes;
    write_slices(job);
    if (job->format->end)
        job->format->end(&job->slicing);
    drop_until_it_fits(job);
    if (fits(job) && job->least_bucket < HISTOGRAM_BUCKETS - 1)
        return NULL;
    return error_new(
        "--max-size: %s is too little, as names and notes alone take about %s; raise it",
        text_size(job->max_size_bytes).text,
        text_size(out_size(nowhere) - job->dropped_bytes + NOTES_ROOM_BYTES).text);
}

static void add_notes(const struct job *job, struct query *query)
{
    if (job->dropped_calls || job->dropped_waits) {
        AUTO_FREE char *waits = string_format(" and %s wait%s", text_count(job->dropped_waits).text,
                                              plural(job->dropped_waits));
        query_warn(query,
                   "to stay under %s, the timeline leaves out %s call%s%s shorter than %s; "
                   "narrow it with -r or -F, or raise --max-size",
                   text_size(job->max_size_bytes).text, text_count(job->dropped_calls).text,
                   plural(job->dropped_calls), job->dropped_waits ? waits : "",
                   text_duration(job->least_ns + trace_tick_ns(query->trace)).text);
    }
    if (job->deep_slices && job->format->too_deep)
        query_warn(query,
                   "Perfetto takes %d levels, so %s deeper slice%s %s; use --format=speedscope, or "
                   "start further in with -F",
                   PERFETTO_DEPTH, text_count(job->deep_slices).text,
                   job->deep_slices == 1 ? " is" : "s are", job->format->too_deep);
    if (job->greatest_shift_ns && job->slicing.thread_count > 1)
        query_warn(query,
                   "the tracer's pauses are cut out, as in report, which puts a thread up to "
                   "%s early; --wall-clock leaves them in, and keeps threads in line",
                   text_duration(job->greatest_shift_ns).text);
}

// Without a filter, nearly every function in a trace has a call.
static uint32_t *number_functions(const struct query *query)
{
    uint32_t *numbers = NEW_ARRAY(uint32_t, query->functions.count);
    AUTO(profile_fini) struct profile profile = {0};
    if (query->rules.active || query_has_range(query) || query_chooses_threads(query))
        profile_init_plain(&profile, query);
    for (size_t id = 0, count = 0; id < query->functions.count; id++)
        numbers[id] = !profile.rows || profile.rows[id].seen ? ++count : 0;
    return numbers;
}

struct error *slices_write(struct query *query, const struct slice_format *format, void *context,
                           struct slice_options options, struct out *out)
{
    AUTO(strings_fini) string_vec labels = {0};
    for (size_t id = 0; id < query->functions.count; id++)
        VEC_PUSH(&labels, json_quote(format->has_function_field ? name_field(&query->names[id])
                                                                : query->names[id].label));
    AUTO_FREE uint32_t *numbers = format->lists_names ? number_functions(query) : NULL;
    struct job job = {
        .slicing = {.query = query,
                    .context = context,
                    .quoted_labels = labels.items,
                    .numbers = numbers},
        .format = format,
        // Waits lead from thread to thread, and all share the heap, so those must be in line.
        .wall_clock = options.wall_clock || format->has_own_durations ||
                      trace_has(query->trace, HAS_WAITS) ||
                      (format->has_heap && query->trace->heap_chunks.count),
        .spreads_ties = trace_has(query->trace, HAS_COARSE_CLOCK) && !format->is_table,
        .max_size_bytes = options.max_size_bytes,
    };
    struct error *error = options.max_size_bytes == UINT64_MAX ? NULL : rehearse(&job);
    if (!error) {
        job.slicing.out = out;
        job.slicing.is_rehearsal = false;
        write_slices(&job);
        add_notes(&job, query);
        if (format->end)
            format->end(&job.slicing);
    }
    vec_fini(&job.frames);
    vec_fini(&job.opening_counts);
    return error;
}
