// Events can only be decoded forwards, and the TUI goes both ways through millions of them.
//
//     steps     0 ........ 50,210 ........ 101,377 ........>  the scout goes on when asked
//     segments  [walker]   [walker]        [walker]           saved between chunks: no streams
//     kept                 [steps]         [steps]            the latest few
//
// A segment knows its least depth, so the search for the end of a long call skips it unread. If the
// file changes between two walks, a segment is padded to its first length, so numbers stay valid.
#include "query/step_cache.h"

#include "query/timeline.h"

// A saved walker holds the open calls, so deep stacks get longer segments.
enum { LEAST_SEGMENT_EVENTS = 50000, EVENTS_AN_OPEN_CALL = 16, KEPT_SEGMENTS = 4 };

struct segment {
    struct walker start;
    size_t read_count; // Of walker_read().
    uint64_t first;
    uint64_t step_count;
    uint64_t first_ns;
    uint32_t least_depth;
};

struct kept_segment {
    const struct segment *segment;
    step_vec steps;
};

struct step_cache {
    struct unpacker unpacker;
    struct walker scout; // At the end of the last segment.
    bool has_ended;
    uint64_t step_count;
    VEC(struct segment *) segments;
    struct kept_segment kept[KEPT_SEGMENTS]; // The latest first.
};

struct step_cache *step_cache_new(const struct query *query, struct chunk_range range)
{
    struct step_cache *cache = NEW(struct step_cache);
    walker_init(&cache->scout, query, range, &cache->unpacker);
    cache->scout.deltas.keeps_waits = true;
    return cache;
}

static void forget(struct kept_segment *kept)
{
    VEC_EACH(step, &kept->steps)
        step_fini(step);
    kept->steps.count = 0;
}

void step_cache_free(struct step_cache *cache)
{
    VEC_EACH(segment, &cache->segments) {
        walker_fini(&(*segment)->start);
        free(*segment);
    }
    for (size_t i = 0; i < KEPT_SEGMENTS; i++) {
        forget(&cache->kept[i]);
        vec_fini(&cache->kept[i].steps);
    }
    vec_fini(&cache->segments);
    walker_fini(&cache->scout);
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

// False if there are no more.
static bool add_segment(struct step_cache *cache)
{
    if (cache->has_ended)
        return false;
    struct walker *scout = &cache->scout;
    struct segment *segment = NEW(struct segment);
    *segment = (struct segment){.first = cache->step_count, .least_depth = UINT32_MAX};
    walker_copy(&segment->start, scout);
    // Each read is of at most DECODER_BATCH_OPS, and filters may leave few of them.
    while (!decoder_is_between_chunks(&scout->decoder) ||
           segment->read_count * DECODER_BATCH_OPS <
               LEAST_SEGMENT_EVENTS + EVENTS_AN_OPEN_CALL * scout->decoder.depth) {
        const event_vec *events = walker_read(scout);
        cache->has_ended = !events;
        if (!events)
            break;
        segment->read_count++;
        note_events(segment, scout, events);
    }
    if (!segment->step_count) {
        walker_fini(&segment->start);
        free(segment);
        return true;
    }
    cache->step_count += segment->step_count;
    VEC_PUSH(&cache->segments, segment);
    return true;
}

// The number of the segment that has a step, or the count of segments if it is past the end.
static size_t find_segment(struct step_cache *cache, uint64_t index)
{
    while (index >= cache->step_count)
        if (!add_segment(cache))
            return cache->segments.count;
    return PARTITION_POINT(i, 1, cache->segments.count, cache->segments.items[i]->first <= index) -
           1;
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
    const event_vec *events;
    for (size_t i = 0; i < segment->read_count && (events = walker_read(&walker)); i++)
        VEC_EACH(event, events)
            timeline_take_step(&walker, event, VEC_ADD(&kept->steps));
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
    uint64_t index = 0;
    VEC_EACH(segment, &cache->segments)
        index = (*segment)->first_ns < time_ns ? (*segment)->first : index;
    return index;
}
