// Events can only be decoded forwards, and the TUI goes both ways through millions of them.
//
//     steps     0 ........ 50,210 ........ 101,377 ........>  the scout goes on when asked
//     segments  [walker]   [walker]        [walker]           saved between chunks: no streams
//     kept                 [steps]         [steps]            the latest few
//
// A segment knows its least depth, so the search for the end of a long call skips it unread. If the
// file changes between two walks, a segment is padded to its first length, so numbers stay valid.
//
// A far jump starts a new scout at a chunk that the index names. How many steps lie before it is
// not known, so numbers go on from the middle of their range, and earlier blocks of chunks are
// scouted and numbered downwards when they are wanted.
#include "query/step_cache.h"

#include "query/timeline.h"

// A saved walker holds the open calls, so deep stacks get longer segments.
enum { LEAST_SEGMENT_EVENTS = 50000, EVENTS_AN_OPEN_CALL = 16, KEPT_SEGMENTS = 4 };
enum { EARLIER_BLOCK_OPS = 1 << 20 };

#define MIDDLE_STEP (UINT64_C(1) << 62)

struct segment {
    struct walker start;
    size_t read_count; // Of walker_read().
    uint64_t first;
    uint64_t step_count;
    uint64_t first_ns;
    uint32_t least_depth;
    bool follows_jump; // Its first read only reopens calls, and makes no steps.
};

typedef VEC(struct segment *) segment_vec;

struct kept_segment {
    const struct segment *segment;
    step_vec steps;
};

struct step_cache {
    const struct query *query;
    struct chunk_range range;
    uint32_t first_chunk; // These two are where the segments begin.
    uint64_t first_step;
    struct unpacker unpacker;
    struct walker scout; // At the end of the last segment.
    bool has_ended;
    uint64_t step_count;
    segment_vec segments;
    struct kept_segment kept[KEPT_SEGMENTS]; // The latest first.
};

static void start_scout(struct step_cache *cache, struct walker *scout, uint32_t chunk)
{
    struct chunk_range range = cache->range;
    range.first = chunk;
    walker_init(scout, cache->query, range, &cache->unpacker);
    scout->deltas.keeps_waits = true;
}

struct step_cache *step_cache_new(const struct query *query, struct chunk_range range)
{
    struct step_cache *cache = NEW(struct step_cache);
    cache->query = query;
    cache->range = range;
    cache->first_chunk = range.first;
    start_scout(cache, &cache->scout, range.first);
    return cache;
}

static void forget(struct kept_segment *kept)
{
    VEC_EACH(step, &kept->steps)
        step_fini(step);
    kept->steps.count = 0;
}

static void drop_segments(struct step_cache *cache)
{
    VEC_EACH(segment, &cache->segments) {
        walker_fini(&(*segment)->start);
        free(*segment);
    }
    for (size_t i = 0; i < KEPT_SEGMENTS; i++) {
        forget(&cache->kept[i]);
        vec_fini(&cache->kept[i].steps);
        cache->kept[i].segment = NULL;
    }
    vec_fini(&cache->segments);
    walker_fini(&cache->scout);
}

void step_cache_free(struct step_cache *cache)
{
    drop_segments(cache);
    unpacker_fini(&cache->unpacker);
    free(cache);
}

static void note_events(struct segment *segment, struct walker *walker, const event_vec *events)
{
    if (!segment->step_count && events->count)
        segment->first_ns = events->items[0].time_ns;
    segment->step_count += events->count;
    VEC_EACH(event, events) {
        bool is_mark = event_is_mark(event->kind);
        if (!is_mark && !event_opens(event->kind))
            walker_close(walker, event);
        segment->least_depth = MIN(segment->least_depth, walker_depth(walker));
        if (!is_mark && event_opens(event->kind))
            walker_open(walker, event);
    }
}

// Opens the calls that a walker starts in. Their `row` says that their start was not seen.
static void reopen_calls(struct walker *walker)
{
    const event_vec *events = walker_read(walker);
    for (size_t i = 0; events && i < events->count; i++)
        if (!event_is_mark(events->items[i].kind) && event_opens(events->items[i].kind))
            walker_open(walker, &events->items[i])->row = true;
}

static bool is_before(const struct walker *scout, uint32_t chunk)
{
    return !decoder_is_between_chunks(&scout->decoder) || scout->decoder.range.first < chunk;
}

// Appends a segment, unless it has no steps. It stops short of `end_chunk`. False at the end.
static bool scout_segment(const struct step_cache *cache, struct walker *scout, uint32_t end_chunk,
                          segment_vec *segments, uint64_t *step_count)
{
    struct segment *segment = NEW(struct segment);
    *segment = (struct segment){.first = *step_count, .least_depth = UINT32_MAX};
    walker_copy(&segment->start, scout);
    segment->follows_jump =
        cache->first_chunk > cache->range.first && scout->decoder.range.first == cache->first_chunk;
    if (segment->follows_jump)
        reopen_calls(scout);
    bool has_more = true;
    // Each read is of at most DECODER_BATCH_OPS, and filters may leave few of them.
    while (!decoder_is_between_chunks(&scout->decoder) ||
           segment->read_count * DECODER_BATCH_OPS <
               LEAST_SEGMENT_EVENTS + EVENTS_AN_OPEN_CALL * scout->decoder.depth) {
        const event_vec *events = is_before(scout, end_chunk) ? walker_read(scout) : NULL;
        has_more = events;
        if (!events)
            break;
        segment->read_count++;
        note_events(segment, scout, events);
    }
    *step_count += segment->step_count;
    if (segment->step_count) {
        VEC_PUSH(segments, segment);
    } else {
        walker_fini(&segment->start);
        free(segment);
    }
    return has_more;
}

// False if there are no more.
static bool add_segment(struct step_cache *cache)
{
    if (cache->has_ended)
        return false;
    cache->has_ended =
        !scout_segment(cache, &cache->scout, UINT32_MAX, &cache->segments, &cache->step_count);
    return true;
}

static const struct chunk *chunks_of(const struct step_cache *cache)
{
    return cache->query->trace->threads.items[cache->range.thread].chunks.items;
}

// Likewise, before the first segment.
static bool add_earlier_segments(struct step_cache *cache)
{
    uint32_t end_chunk = cache->first_chunk;
    if (end_chunk == cache->range.first)
        return false;
    const struct chunk *chunks = chunks_of(cache);
    uint64_t least_ops =
        EARLIER_BLOCK_OPS + (uint64_t)EVENTS_AN_OPEN_CALL * chunks[end_chunk].info.depth;
    for (uint64_t ops = 0; cache->first_chunk > cache->range.first && ops < least_ops;)
        ops += chunks[--cache->first_chunk].info.op_count;
    AUTO(walker_fini) struct walker scout = {0};
    start_scout(cache, &scout, cache->first_chunk);
    segment_vec earlier = {0};
    uint64_t count = 0;
    while (scout_segment(cache, &scout, end_chunk, &earlier, &count)) {
    }
    cache->first_step -= count;
    VEC_EACH(segment, &earlier)
        (*segment)->first += cache->first_step;
    VEC_EACH(segment, &cache->segments)
        VEC_PUSH(&earlier, *segment);
    vec_fini(&cache->segments);
    cache->segments = earlier;
    return true;
}

static bool is_near(const struct step_cache *cache, uint32_t from, uint32_t to, uint64_t most_ops)
{
    uint64_t ops = 0;
    for (; from < to && ops <= most_ops; from++)
        ops += chunks_of(cache)[from].info.op_count;
    return ops <= most_ops;
}

bool step_cache_jump(struct step_cache *cache, uint64_t time_ns, uint64_t most_ops)
{
    struct chunk_range range = cache->range;
    if (!query_can_start_anywhere(cache->query, range.thread))
        return false;
    const struct chunk *chunks = chunks_of(cache);
    uint32_t chunk =
        PARTITION_POINT(i, range.first, range.end - 1, chunks[i].info.end_ns < time_ns);
    chunk -= chunk > range.first; // So that the calls on the screen above it have their times.
    if (is_near(cache, range.first, chunk, most_ops)) {
        if (!cache->first_step)
            return false;
        chunk = range.first;
    } else if (chunk >= cache->first_chunk &&
               is_near(cache, cache->scout.decoder.range.first, chunk, most_ops)) {
        return false;
    }
    drop_segments(cache);
    cache->has_ended = false;
    cache->first_chunk = chunk;
    cache->first_step = cache->step_count = chunk > range.first ? MIDDLE_STEP : 0;
    start_scout(cache, &cache->scout, chunk);
    add_segment(cache); // While `first_chunk` is still this scout's.
    return true;
}

// The number of the segment that has a step, or the count of segments if there is no such step.
static size_t find_segment(struct step_cache *cache, uint64_t index)
{
    while (index < cache->first_step)
        if (!add_earlier_segments(cache))
            return cache->segments.count;
    while (index >= cache->step_count)
        if (!add_segment(cache))
            return cache->segments.count;
    return PARTITION_POINT(i, 1, cache->segments.count, cache->segments.items[i]->first <= index) -
           1;
}

static void take_step(struct walker *walker, const struct event *event, struct step *step)
{
    bool is_partial =
        !event_is_mark(event->kind) && !event_opens(event->kind) && VEC_LAST(&walker->calls).row;
    timeline_take_step(walker, event, step);
    if (is_partial) {
        step->total_ns = COUNT_UNKNOWN;
        free(TAKE(step->counts));
    }
}

static void load(struct step_cache *cache, const struct segment *segment)
{
    size_t place = 0;
    while (place < KEPT_SEGMENTS - 1 && cache->kept[place].segment != segment)
        place++;
    struct kept_segment latest = cache->kept[place];
    memmove(cache->kept + 1, cache->kept, place * sizeof latest);
    struct kept_segment *kept = cache->kept;
    *kept = latest;
    if (kept->segment == segment)
        return;
    forget(kept);
    AUTO(walker_fini) struct walker walker = {0};
    walker_copy(&walker, &segment->start);
    if (segment->follows_jump)
        reopen_calls(&walker);
    const event_vec *events;
    for (size_t i = 0; i < segment->read_count && (events = walker_read(&walker)); i++)
        VEC_EACH(event, events)
            take_step(&walker, event, VEC_ADD(&kept->steps));
    VEC_RESIZE(&kept->steps,
               MAX(kept->steps.count, segment->step_count)); // The file may have changed.
    kept->segment = segment;
}

const struct step *step_cache_at(struct step_cache *cache, uint64_t index)
{
    const struct segment *segment = cache->kept[0].segment;
    if (!segment || index - segment->first >= segment->step_count) {
        size_t number = index == NO_STEP ? cache->segments.count : find_segment(cache, index);
        if (number == cache->segments.count)
            return NULL;
        load(cache, segment = cache->segments.items[number]);
    }
    return &cache->kept[0].steps.items[index - segment->first];
}

uint64_t step_cache_count(struct step_cache *cache)
{
    find_segment(cache, NO_STEP);
    return cache->step_count;
}

uint64_t step_cache_find_depth(struct step_cache *cache, uint64_t index, bool forward,
                               uint32_t depth)
{
    uint64_t step = forward ? 1 : (uint64_t)-1;
    for (index += step; index != NO_STEP;) {
        size_t number = find_segment(cache, index);
        if (number == cache->segments.count)
            break;
        const struct segment *segment = cache->segments.items[number];
        if (segment->least_depth > depth)
            index = forward ? segment->first + segment->step_count : segment->first - 1;
        for (; index - segment->first < segment->step_count; index += step)
            if (step_cache_at(cache, index)->depth <= depth)
                return index;
    }
    return NO_STEP;
}

uint64_t step_cache_before(struct step_cache *cache, uint64_t time_ns)
{
    while ((!cache->segments.count || VEC_LAST(&cache->segments)->first_ns < time_ns) &&
           add_segment(cache)) {
    }
    uint64_t index = cache->first_step;
    VEC_EACH(segment, &cache->segments)
        index = (*segment)->first_ns < time_ns ? (*segment)->first : index;
    return index;
}
