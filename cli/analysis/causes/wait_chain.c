#include "analysis/causes/wait_chain.h"

#include "query/walker.h"

enum { MOST_LINKS = 8, LEAST_PART = 10 };

struct stretch {
    uint64_t from_ns;
    uint64_t to_ns;
};

typedef VEC(struct stretch) stretch_vec;

// One thread's waits in the stretches for which another was waiting for it.
struct job {
    const struct query *query;
    uint32_t thread;
    stretch_vec stretches;         // In order, and apart.
    struct wait_sums classes;      // By kind, call and, but for files, object.
    wait_row_vec longest;          // In each of those.
    struct wait_sums files;        // By call and object.
    uint64_t idle_ns;              // Off the CPU, or in a followed call.
    const struct wait_row *chosen; // Once it is known, the stretches of its waker are gathered.
    stretch_vec next;
    uint64_t hold_ns;
    bool is_inferred;
};

static void job_fini(struct job *job)
{
    vec_fini(&job->stretches);
    wait_sums_fini(&job->classes);
    vec_fini(&job->longest);
    wait_sums_fini(&job->files);
    vec_fini(&job->next);
}

static struct wait_row class_of(const struct query *query, struct wait_row row)
{
    row.path = row.kind == WAIT_FILE ? query->wait_paths[row.path].call : 0;
    row.object = row.kind == WAIT_FILE ? 0 : row.object;
    row.flags = row.waker = row.waker_path = 0;
    return row;
}

static void add_up(struct job *job, const struct wait_row *row)
{
    struct wait_row class = class_of(job->query, *row);
    if (row->kind == WAIT_READY && job->query->wait_paths[row->path].call)
        return; // That call has the time.
    size_t index = wait_sums_add(&job->classes, &class) - job->classes.rows.items;
    if (row->wait_ns >= VEC_AT(&job->longest, index)->wait_ns)
        job->longest.items[index] = *row;
    class.object = row->object;
    if (row->kind == WAIT_FILE)
        wait_sums_add(&job->files, &class);
    job->idle_ns += row->wait_ns;
}

static void gather(struct job *job, const struct wait_row *row)
{
    if (row->kind != job->chosen->kind || row->object != job->chosen->object ||
        row->waker != job->chosen->waker)
        return;
    uint64_t wake_ns = row->end_ns - MIN(row->lead_ns, row->end_ns);
    if (wake_ns > wait_start_ns(row))
        VEC_PUSH(&job->next, {wait_start_ns(row), wake_ns});
    job->hold_ns += row->hold_ns;
    job->is_inferred |= row->inferred;
}

static void take(void *context, const struct wait_row *row)
{
    struct job *job = context;
    const stretch_vec *all = &job->stretches;
    if (row->thread != job->thread || row->kind == WAIT_LIFE || !row->count)
        return;
    for (size_t at = PARTITION_POINT(i, 0, all->count, all->items[i].to_ns <= wait_start_ns(row));
         at < all->count && all->items[at].from_ns < row->end_ns; at++) {
        struct wait_row part = *row;
        if (wait_row_clip(&part, all->items[at].from_ns, all->items[at].to_ns))
            (job->chosen ? gather : add_up)(job, &part);
    }
}

static void read_waits(struct job *job)
{
    waits_within(job->query, job->stretches.items->from_ns, VEC_LAST(&job->stretches).to_ns, take,
                 job);
}

// The time that the stretches have up to a moment.
static uint64_t covered_ns(const stretch_vec *stretches, size_t *passed, uint64_t *passed_ns,
                           uint64_t time_ns)
{
    for (; *passed < stretches->count && stretches->items[*passed].to_ns <= time_ns; ++*passed)
        *passed_ns += stretches->items[*passed].to_ns - stretches->items[*passed].from_ns;
    return *passed_ns + (*passed < stretches->count
                             ? time_ns - MIN(stretches->items[*passed].from_ns, time_ns)
                             : 0);
}

static void find_busiest(const struct job *job, struct link *link)
{
    const chunk_vec *chunks = &job->query->trace->threads.items[job->thread].chunks;
    struct query_options options = {0};
    _Atomic bool found = false;
    struct query part = {.trace = job->query->trace,
                         .functions = job->query->functions,
                         .options = &options,
                         .from_ns = job->stretches.items->from_ns,
                         .to_ns = VEC_LAST(&job->stretches).to_ns,
                         .found = &found};
    struct chunk_range range = {
        .thread = job->thread,
        .first = PARTITION_POINT(i, 0, chunks->count, chunks->items[i].info.end_ns < part.from_ns),
        .end = chunks->count};
    if (range.first == range.end)
        return;
    AUTO(unpacker_fini) struct unpacker unpacker = {0};
    AUTO(walker_fini) struct walker walker = {0};
    AUTO_FREE uint64_t *self_ns = NEW_ARRAY(uint64_t, part.functions.count);
    walker_init(&walker, &part, range, &unpacker);
    size_t passed = 0;
    uint64_t passed_ns = 0;
    uint64_t previous_ns = 0;
    WALK_EACH(event, &walker) {
        if (event_is_mark(event->kind))
            continue;
        uint64_t now_ns = covered_ns(&job->stretches, &passed, &passed_ns, event->time_ns);
        self_ns[VEC_LAST(&walker.calls).function] += now_ns - previous_ns;
        previous_ns = now_ns;
        (event_opens(event->kind) ? walker_open : walker_close)(&walker, event);
    }
    for (size_t id = 1; id < part.functions.count; id++) {
        if (self_ns[id] > link->function_ns && !part.functions.items[id].is_followed) {
            link->function = id;
            link->function_ns = self_ns[id];
        }
    }
}

static void name_file(const struct job *job, uint64_t call, struct link *link)
{
    uint64_t most_ns = 0;
    VEC_EACH(file, &job->files.rows) {
        link->other_files += file->path == call;
        if (file->path == call && file->wait_ns >= most_ns) {
            most_ns = file->wait_ns;
            link->sum.object = file->object;
        }
    }
    link->other_files--;
}

// Its kind is WAIT_LIFE if no wait matters.
static struct link choose(const struct job *job, bool is_first)
{
    uint64_t whole_ns = covered_ns(&job->stretches, &(size_t){0}, &(uint64_t){0}, UINT64_MAX);
    uint64_t running_ns = whole_ns - MIN(job->idle_ns, whole_ns);
    const struct wait_row *best = NULL;
    VEC_EACH(class, &job->classes.rows) {
        // Any long call is pre-empted now and then. That is its cause only if it outweighs the
        // work.
        bool may_be_cause = class->kind != WAIT_READY || class->wait_ns > running_ns;
        best = may_be_cause && (!best || class->wait_ns > best->wait_ns) ? class : best;
    }
    if (!best || best->wait_ns < (is_first ? whole_ns / LEAST_PART : running_ns))
        return (struct link){
            .sum = {.thread = job->thread, .kind = WAIT_LIFE, .wait_ns = running_ns}};
    struct link link = {.sum = job->longest.items[best - job->classes.rows.items]};
    link.sum.wait_ns = best->wait_ns;
    link.sum.count = best->count;
    if (best->kind == WAIT_FILE)
        name_file(job, best->path, &link);
    return link;
}

COMPARATOR(compare_stretches, struct stretch)
{
    return COMPARE(a->from_ns, b->from_ns);
}

void wait_chain_follow(const struct query *query, uint32_t thread, uint64_t from_ns, uint64_t to_ns,
                       link_vec *chain)
{
    AUTO(vec_fini) stretch_vec next = {0};
    VEC_PUSH(&next, {from_ns, to_ns});
    while (next.count && chain->count < MOST_LINKS) {
        AUTO(job_fini) struct job job = {.query = query, .thread = thread};
        VEC_SORT(&next, compare_stretches, NULL);
        VEC_PUSH(&job.stretches, next.items[0]);
        for (size_t i = 1; i < next.count; i++) // A signal handler's wait lies inside another.
            if (next.items[i].from_ns >= VEC_LAST(&job.stretches).to_ns)
                VEC_PUSH(&job.stretches, next.items[i]);
        read_waits(&job);
        struct link link = choose(&job, !chain->count);
        if (link.sum.kind == WAIT_LIFE && !chain->count)
            return;
        if (link.sum.kind == WAIT_LIFE)
            find_busiest(&job, &link);
        thread = link.sum.waker;
        if (thread) {
            job.chosen = &link.sum;
            read_waits(&job);
            link.sum.hold_ns = job.hold_ns;
            link.sum.inferred = job.is_inferred;
        }
        VEC_PUSH(chain, link);
        vec_fini(&next);
        next = job.next;
        job.next = (stretch_vec){0};
        VEC_EACH(earlier, chain) // A deadlock leads round and round.
            if (earlier->sum.thread == thread && earlier->sum.flags & WAIT_IS_UNFINISHED)
                return;
    }
}
