// One busy thread may be most of a trace, so threads are cut into pieces of whole chunks. Workers
// take the next piece until there are none, and each fills its own result for the caller to merge.
//
//     [main a b ...CUT CUT] [CARRY CARRY... c b ...CUT] [CARRY... main]
//          worker 0                 worker 1                worker 0
//
// A call that lies in several pieces counts once, at its EVENT_ENTER, and its times add up. A
// filter that needs a call's length, callees or arguments would judge each piece apart, so then
// threads stay whole. If a worker runs out of memory, the caller fails once all are joined.
#include "query/parallel.h"

#include <pthread.h>

#include "base/threads.h"

// Several pieces a worker even out their speeds. Each piece pays for reopening its stack, so a cut
// needs some ops before it for each call that is open there. All cuts then cost a fixed share.
enum { PIECES_PER_WORKER = 8, LEAST_PIECE_CHUNKS = 2, OPS_AN_OPEN_CALL = 16 };

// A stack of so few calls costs less than a chunk does.
enum { SHALLOW_CALLS = 256 };

struct job {
    const struct query *query;
    void (*walk)(void *context, size_t worker, struct walker *walker);
    void *context;
    chunk_range_vec pieces;
    _Atomic size_t next_piece;
    _Atomic size_t next_worker;
    _Atomic bool lacks_memory;
    struct progress progress;
};

size_t parallel_worker_count(const struct query *query)
{

    size_t useful = query_chunk_count(query) / LEAST_PIECE_CHUNKS;
    return MAX(MIN(cpu_count(), useful), 1);
}

static struct error *take_pieces(void *opaque)
{
    struct job *job = opaque;
    size_t worker = job->next_worker++;
    AUTO(unpacker_fini) struct unpacker unpacker = {.progress = &job->progress};
    for (size_t i; (i = job->next_piece++) < job->pieces.count;) {
        AUTO(walker_fini) struct walker walker = {0};
        walker_init(&walker, job->query, job->pieces.items[i], &unpacker);
        job->walk(job->context, worker, &walker);
    }
    return NULL;
}

static void *work(void *opaque)
{
    struct job *job = opaque;
    if (memory_guard(take_pieces, job)) {
        job->lacks_memory = true;
        job->next_piece = job->pieces.count;
    }
    return NULL;
}

// Where the piece that begins with `range` ends.
static uint32_t piece_end(const struct query *query, struct chunk_range range,
                          uint64_t least_chunks)
{
    const struct chunk *chunks = query->trace->threads.items[range.thread].chunks.items;
    uint64_t ops = 0;
    for (uint32_t at = range.first; at < range.end; ops += chunks[at++].info.op_count)
        if (at - range.first >= least_chunks &&
            (chunks[at].info.depth <= SHALLOW_CALLS ||
             ops >= (uint64_t)OPS_AN_OPEN_CALL * chunks[at].info.depth))
            return at;
    return range.end;
}

void parallel_walk(const struct query *query, enum walk_style style,
                   void (*walk)(void *context, size_t worker, struct walker *walker), void *context)
{
    struct job job = {.query = query, .walk = walk, .context = context};
    size_t workers = style == WALK_IN_TURN ? 1 : parallel_worker_count(query);
    uint64_t step =
        MAX(query_chunk_count(query) / (workers * PIECES_PER_WORKER), LEAST_PIECE_CHUNKS);
    if (style != WALK_PIECES || workers == 1)
        step = UINT32_MAX;
    VEC_EACH(range, &query->ranges) {
        uint64_t length = query_can_start_anywhere(query, range->thread) ? step : UINT32_MAX;
        for (struct chunk_range rest = *range; rest.first < rest.end;) {
            VEC_PUSH(&job.pieces, rest);
            rest.first = VEC_LAST(&job.pieces).end = piece_end(query, rest, length);
        }
    }
    for (size_t i = 0; style != WALK_IN_TURN && i < query->summary_ranges.count; i++)
        VEC_PUSH(&job.pieces, query->summary_ranges.items[i]);

    AUTO(vec_fini) VEC(pthread_t) helpers = {0};
    VEC_RESERVE(&helpers, workers);
    progress_init(&job.progress, query_chunk_count(query));
    pthread_t helper;
    while (helpers.count + 1 < MIN(workers, job.pieces.count) &&
           pthread_create(&helper, NULL, work, &job) == 0)
        VEC_PUSH(&helpers, helper);
    work(&job);
    VEC_EACH(started, &helpers)
        pthread_join(*started, NULL);
    progress_fini(&job.progress);
    vec_fini(&job.pieces);
    if (job.lacks_memory)
        memory_fail();
}
