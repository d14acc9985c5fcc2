#include "query/step_cache.h"

#include "query/timeline.h"

// A saved walker holds the open calls, so deep stacks get longer pages.
enum { LEAST_PAGE_EVENTS = 50000, EVENTS_AN_OPEN_CALL = 16, KEPT_PAGES = 4 };

struct page {
    struct walker start;
    size_t read_count; // Of walker_read().
    uint64_t first;
    uint64_t step_count;
    uint64_t first_ns;
    uint32_t least_depth;
};

struct kept_page {
    const struct page *page;
    step_vec steps;
};

struct step_cache {
    struct unpacker unpacker;
    struct walker scout; // At the end of the last page.
    bool has_ended;
    uint64_t step_count;
    VEC(struct page *) pages;
    struct kept_page kept[KEPT_PAGES]; // The latest first.
};

struct step_cache *step_cache_new(const struct query *query, struct chunk_range range)
{
    struct step_cache *pages = NEW(struct step_cache);
    walker_init(&pages->scout, query, range, &pages->unpacker);
    pages->scout.deltas.keeps_waits = true;
    return pages;
}

static void forget(struct kept_page *kept)
{
    VEC_EACH(step, &kept->steps)
        step_fini(step);
    kept->steps.count = 0;
}

void step_cache_free(struct step_cache *pages)
{
    VEC_EACH(page, &pages->pages) {
        walker_fini(&(*page)->start);
        free(*page);
    }
    for (size_t i = 0; i < KEPT_PAGES; i++) {
        forget(&pages->kept[i]);
        vec_fini(&pages->kept[i].steps);
    }
    vec_fini(&pages->pages);
    walker_fini(&pages->scout);
    unpacker_fini(&pages->unpacker);
    free(pages);
}

static void note_events(struct page *page, struct walker *walker, const event_vec *events)
{
    if (!page->step_count && events->count)
        page->first_ns = events->items[0].time_ns;
    page->step_count += events->count;
    VEC_EACH(event, events) {
        bool is_mark = event_is_mark(event->kind);
        if (!is_mark && !event_opens(event->kind))
            walker_close(walker, event);
        page->least_depth = MIN(page->least_depth, walker_depth(walker));
        if (!is_mark && event_opens(event->kind))
            walker_open(walker, event);
    }
}

// False if there are no more.
static bool add_page(struct step_cache *pages)
{
    if (pages->has_ended)
        return false;
    struct walker *scout = &pages->scout;
    struct page *page = NEW(struct page);
    *page = (struct page){.first = pages->step_count, .least_depth = UINT32_MAX};
    walker_copy(&page->start, scout);
    // Each read is of at most DECODER_BATCH_OPS, and filters may leave few of them.
    while (!decoder_is_between_chunks(&scout->decoder) ||
           page->read_count * DECODER_BATCH_OPS <
               LEAST_PAGE_EVENTS + EVENTS_AN_OPEN_CALL * scout->decoder.depth) {
        const event_vec *events = walker_read(scout);
        pages->has_ended = !events;
        if (!events)
            break;
        page->read_count++;
        note_events(page, scout, events);
    }
    if (!page->step_count) {
        walker_fini(&page->start);
        free(page);
        return true;
    }
    pages->step_count += page->step_count;
    VEC_PUSH(&pages->pages, page);
    return true;
}

// The number of the page that has a step, or the count of pages if it is past the end.
static size_t find_page(struct step_cache *pages, uint64_t index)
{
    while (index >= pages->step_count)
        if (!add_page(pages))
            return pages->pages.count;
    return PARTITION_POINT(i, 1, pages->pages.count, pages->pages.items[i]->first <= index) - 1;
}

static void load(struct step_cache *pages, const struct page *page)
{
    size_t place = 0;
    while (place < KEPT_PAGES - 1 && pages->kept[place].page != page)
        place++;
    struct kept_page latest = pages->kept[place];
    memmove(pages->kept + 1, pages->kept, place * sizeof latest);
    struct kept_page *kept = pages->kept;
    *kept = latest;
    if (kept->page == page)
        return;
    forget(kept);
    AUTO(walker_fini) struct walker walker = {0};
    walker_copy(&walker, &page->start);
    const event_vec *events;
    for (size_t i = 0; i < page->read_count && (events = walker_read(&walker)); i++)
        VEC_EACH(event, events)
            timeline_take_step(&walker, event, VEC_ADD(&kept->steps));
    VEC_RESIZE(&kept->steps,
               MAX(kept->steps.count, page->step_count)); // The file may have changed.
    kept->page = page;
}

const struct step *step_cache_at(struct step_cache *pages, uint64_t index)
{
    const struct page *page = pages->kept[0].page;
    if (!page || index - page->first >= page->step_count) {
        size_t number = index == NO_STEP ? pages->pages.count : find_page(pages, index);
        if (number == pages->pages.count)
            return NULL;
        load(pages, page = pages->pages.items[number]);
    }
    return &pages->kept[0].steps.items[index - page->first];
}

uint64_t step_cache_count(struct step_cache *pages)
{
    find_page(pages, NO_STEP);
    return pages->step_count;
}

uint64_t step_cache_find_depth(struct step_cache *pages, uint64_t index, bool forward,
                               uint32_t depth)
{
    uint64_t step = forward ? 1 : (uint64_t)-1;
    for (index += step; index != NO_STEP;) {
        size_t number = find_page(pages, index);
        if (number == pages->pages.count)
            break;
        const struct page *page = pages->pages.items[number];
        if (page->least_depth > depth)
            index = forward ? page->first + page->step_count : page->first - 1;
        for (; index - page->first < page->step_count; index += step)
            if (step_cache_at(pages, index)->depth <= depth)
                return index;
    }
    return NO_STEP;
}

uint64_t step_cache_before(struct step_cache *pages, uint64_t time_ns)
{
    while ((!pages->pages.count || VEC_LAST(&pages->pages)->first_ns < time_ns) &&
           add_page(pages)) {
    }
    uint64_t index = 0;
    VEC_EACH(page, &pages->pages)
        index = (*page)->first_ns < time_ns ? (*page)->first : index;
    return index;
}
