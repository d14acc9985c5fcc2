// One thread's calls in time order. A line's number is its first step's.
#include <inttypes.h>

#include "analysis/causes/latency.h"
#include "query/step_cache.h"
#include "views/common/counts.h"
#include "views/common/modes.h"
#include "views/tui/pane.h"
#include "views/tui/screen.h"

enum { FIGURE_COLUMNS = 28, STEPS_BETWEEN_LOOKS = 1 << 22 };

// A jump walks this far, as that gives each call its time. It takes a fraction of a second.
enum { MOST_WALKED_OPS = 1 << 24 };

// The two steps of a call that is shown as one line.
struct folded {
    uint64_t opening;
    uint64_t closing;
};

struct replay_pane {
    struct pane pane;
    VEC(struct chunk_range) ranges; // Of the threads that have calls.
    size_t range;
    struct step_cache *steps;
    VEC(struct folded) folds;
    uint64_t moment_ns; // Where the last change of thread was meant to go,
    uint64_t placed;    // and the line that it went to.
};

static struct step step_at(struct pane *pane, uint64_t index)
{
    const struct step *step = step_cache_at(((struct replay_pane *)pane)->steps, index);
    return step ? *step : (struct step){.kind = EVENT_BLOCKED};
}

static bool opens(struct step step)
{
    return !event_is_mark(step.kind) && event_opens(step.kind);
}

static bool closes(struct step step)
{
    return !event_is_mark(step.kind) && !event_opens(step.kind);
}

// The step at the other end of the line that begins or ends with this one.
static uint64_t other_end(struct pane *pane, uint64_t index)
{
    VEC_EACH(it, &((struct replay_pane *)pane)->folds)
        if (index == it->opening || index == it->closing)
            return it->opening + it->closing - index;
    if (opens(step_at(pane, index)) && closes(step_at(pane, index + 1)))
        return index + 1;
    return closes(step_at(pane, index)) && opens(step_at(pane, index - 1)) ? index - 1 : index;
}

static uint64_t step(struct pane *pane, uint64_t line, bool forward)
{
    if (!forward)
        return step_cache_at(((struct replay_pane *)pane)->steps, line - 1)
                   ? other_end(pane, line - 1)
                   : NO_LINE;
    line = other_end(pane, line) + 1;
    return step_cache_at(((struct replay_pane *)pane)->steps, line) ? line : NO_LINE;
}

static void jump(struct replay_pane *replay, uint64_t time_ns)
{
    if (step_cache_jump(replay->steps, time_ns, MOST_WALKED_OPS)) {
        replay->folds.count = 0;
        replay->pane.top = NO_LINE;
    }
}

static uint64_t edge(struct pane *pane, bool is_last)
{
    struct step_cache *steps = ((struct replay_pane *)pane)->steps;
    if (!steps)
        return NO_LINE;
    jump((struct replay_pane *)pane, is_last ? UINT64_MAX : 0);
    if (is_last)
        return step(pane, step_cache_count(steps), false);
    return step_cache_at(steps, 0) ? 0 : NO_LINE;
}

static void add_comment(string_vec *parts, const char *text)
{
    if (text)
        strings_add(parts, " /* %s */", text);
}

static char *text(struct pane *pane, uint64_t line)
{
    uint64_t end = other_end(pane, line);
    struct step first = step_at(pane, line);
    AUTO_FREE char *arguments =
        step_values(&first) ? string_format("(%s)", step_values(&first)) : NULL;
    struct step last = step_at(pane, end); // What the first one owns may be gone after this.
    AUTO_FREE char *result =
        closes(last) && step_values(&last) ? string_format(" = %s;", step_values(&last)) : NULL;
    const struct query *query = pane->query;
    const struct name *name = &query->names[first.function];
    AUTO(strings_fini) string_vec parts = {0};
    bool is_partial = last.total_ns == COUNT_UNKNOWN;
    bool has_time = !opens(last) && !is_partial && trace_measures(query->trace, last.total_ns) &&
                    !(closes(last) && query_is_untimed(query, last.function));
    bool is_probe = opens(first) && query->functions.items[first.function].kind == FUNCTION_PROBE;
    AUTO_FREE char *indent = pane_indent(pane, first.depth, screen_columns() - FIGURE_COLUMNS);
    strings_add(&parts, "%11s %14s  %s",
                has_time && !is_probe ? text_duration(last.total_ns).text : "",
                text_elapsed(first.time_ns - query->trace->first_ns).text, indent);
    if (event_is_mark(first.kind))
        strings_add(&parts, "/* %s */", event_remark(first.kind));
    else if (is_probe)
        strings_add(&parts, "/* %s%s%s */", name->brief, arguments ? " " : "",
                    arguments ? arguments : "");
    else if (closes(first))
        strings_add(&parts, "}%s /* %s */", result ? result : "", name->brief);
    else
        strings_add(&parts, "%s%s%s%s", name->brief,
                    arguments                  ? arguments
                    : strchr(name->brief, ')') ? ""
                                               : "()",
                    end == line       ? " {"
                    : end == line + 1 ? ""
                                      : " { ... }",
                    result            ? result
                    : end == line + 1 ? ";"
                                      : "");
    add_comment(&parts, opens(first) ? event_remark(first.kind) : NULL);
    add_comment(&parts, closes(last) ? event_remark(last.kind) : NULL);
    add_comment(&parts, step_cause(&last).text);
    add_comment(&parts, is_partial ? "its start was jumped over" : NULL);
    AUTO_FREE char *counts =
        last.counts ? counts_describe(&query->metrics, last.function, last.counts) : NULL;
    add_comment(&parts, counts);
    return strings_join(&parts, "");
}

static uint32_t function_at(struct pane *pane, uint64_t line)
{
    struct step step = step_at(pane, line);
    return event_is_mark(step.kind) ? NO_FUNCTION : step.function;
}

// Unfolds the calls that a step lies inside, and with `within`, those from it up to that step.
static void unfold(struct replay_pane *replay, uint64_t index, uint64_t within)
{
    size_t kept = 0;
    VEC_EACH(it, &replay->folds)
        if (!(it->opening < index && index < it->closing) &&
            !(index <= it->opening && it->opening < within))
            replay->folds.items[kept++] = *it;
    replay->folds.count = kept;
}

static uint64_t find(struct pane *pane, const bool *chosen, bool forward)
{
    struct replay_pane *replay = (struct replay_pane *)pane;
    uint64_t index = pane->cursor;
    for (const struct step *step;
         (step = step_cache_at(replay->steps, index += forward ? 1 : -1));) {
        if (opens(*step) && chosen[step->function]) {
            unfold(replay, index, 0);
            return index;
        }
        if (index % STEPS_BETWEEN_LOOKS == 0 && index && screen_is_interrupted())
            break;
    }
    return NO_LINE;
}

static void fold(struct pane *pane, enum fold_request request)
{
    struct replay_pane *replay = (struct replay_pane *)pane;
    uint64_t line = pane->cursor;
    uint64_t end = other_end(pane, line);
    struct step step = step_at(pane, line);
    bool is_open = end == line && !event_is_mark(step.kind);
    uint64_t partner = is_open && request != FOLD_OPEN
                           ? step_cache_find_depth(replay->steps, line, opens(step), step.depth)
                           : end;
    if (request == FOLD_OPEN_ALL) {
        unfold(replay, MIN(line, partner), MAX(line, partner));
    } else if (is_open && request != FOLD_OPEN && partner != NO_STEP) {
        VEC_PUSH(&replay->folds, {pane->cursor = MIN(line, partner), MAX(line, partner)});
        if (pane->top > pane->cursor)
            pane->top = pane->cursor;
    } else if (request != FOLD_CLOSE) {
        unfold(replay, line, line + 1);
    } else if (step.depth) {
        pane->cursor = MIN(step_cache_find_depth(replay->steps, line, false, step.depth - 1), line);
    }
}

static void open_thread(struct replay_pane *replay, size_t range)
{
    struct pane *pane = &replay->pane;
    if (replay->steps)
        step_cache_free(replay->steps);
    replay->range = range;
    replay->placed = NO_LINE;
    replay->steps = step_cache_new(pane->query, replay->ranges.items[range]);
    replay->folds.count = 0;
    AUTO_FREE char *name = query_thread_label(pane->query, replay->ranges.items[range].thread);
    pane_set_text(&pane->title,
                  string_format("thread %zu of %zu: %s", range + 1, replay->ranges.count, name));
    pane->top = pane->cursor = edge(pane, false);
}

static void go_to_time(struct pane *pane, uint64_t time_ns)
{
    struct replay_pane *replay = (struct replay_pane *)pane;
    jump(replay, time_ns);
    uint64_t index = step_cache_before(replay->steps, time_ns);
    const struct step *found;
    while ((found = step_cache_at(replay->steps, index)) && found->time_ns < time_ns)
        index++;
    if (!found) {
        pane->cursor = edge(pane, true);
        return;
    }
    unfold(replay, index, 0);
    pane->cursor = MIN(index, other_end(pane, index));
}

static void switch_thread(struct pane *pane, bool forward)
{
    struct replay_pane *replay = (struct replay_pane *)pane;
    // A thread with no step near the moment must not make the next one lose it.
    if (pane->cursor != replay->placed)
        replay->moment_ns = step_at(pane, pane->cursor).time_ns;
    open_thread(replay,
                (replay->range + (forward ? 1 : replay->ranges.count - 1)) % replay->ranges.count);
    go_to_time(pane, replay->moment_ns);
    replay->placed = pane->cursor;
}

static void lay_out(struct pane *pane)
{
    pane_follow_depth(pane, step_at(pane, pane->cursor).depth, screen_columns() - FIGURE_COLUMNS);
}

// Under a coarse clock, many calls of one function begin at one time, and only its end tells which.
static bool ends_at(struct replay_pane *replay, uint64_t opening, uint64_t end_ns)
{
    struct pane *pane = &replay->pane;
    if (!trace_has(pane->query->trace, HAS_COARSE_CLOCK))
        return true;
    uint32_t depth = step_at(pane, opening).depth;
    return step_at(pane, step_cache_find_depth(replay->steps, opening, true, depth)).time_ns ==
           end_ns;
}

// A recursion may have several calls that begin at one time. The first is the outermost.
static void go_to_call(struct replay_pane *replay, uint32_t function, const struct slow_call *call)
{
    for (size_t range = 0; range < replay->ranges.count; range++)
        if (replay->ranges.items[range].thread == call->thread && range != replay->range)
            open_thread(replay, range);
    jump(replay, call->start_ns);
    uint64_t index = step_cache_before(replay->steps, call->start_ns);
    replay->pane.cursor = step_cache_at(replay->steps, index)
                              ? MIN(index, other_end(&replay->pane, index))
                              : edge(&replay->pane, true);
    for (const struct step *step; (step = step_cache_at(replay->steps, index)); index++) {
        if (step->time_ns == call->start_ns && opens(*step) && step->function == function &&
            ends_at(replay, index, call->end_ns)) {
            unfold(replay, index, 0);
            replay->pane.top = replay->pane.cursor = index;
            return;
        }
    }
}

char *replay_pane_go_to_slowest(struct pane *pane, uint32_t function)
{
    const char *label = pane->query->names[function].brief;
    if (query_is_untimed(pane->query, function))
        return string_format("The calls of %s cannot be timed.", label);
    AUTO_FREE bool *focus = NEW_ARRAY(bool, pane->query->functions.count);
    focus[function] = true;
    AUTO(latency_fini) struct latency latency;
    latency_init(&latency, pane->query, focus, 1, (struct weight){0});
    if (!latency.slowest.count)
        return string_format("%s has no call of its own here.", label);
    go_to_call((struct replay_pane *)pane, function, latency.slowest.items);
    return string_format(
        "The slowest call of %s took %s; the median is %s.", label,
        duration_text(pane->query->trace, latency.slowest.items->total_ns).text,
        duration_text(pane->query->trace, histogram_percentile_ns(&latency.histogram, 50)).text);
}

char *replay_pane_go_to_waker(struct pane *pane)
{
    struct replay_pane *replay = (struct replay_pane *)pane;
    struct step step = step_at(pane, pane->cursor);
    uint64_t end =
        closes(step) ? pane->cursor
                     : step_cache_find_depth(replay->steps, pane->cursor, true,
                                             step.depth - (event_is_mark(step.kind) && step.depth));
    struct cause cause = step_cause(step_cache_at(replay->steps, end));
    if (!cause.thread)
        return string_copy("This is no wait with a known waker; record --waits finds those.");
    AUTO_FREE char *text = string_copy(cause.text);
    for (size_t range = 0; range < replay->ranges.count; range++) {
        if (replay->ranges.items[range].thread != cause.thread)
            continue;
        open_thread(replay, range);
        go_to_time(pane, cause.time_ns);
        return string_format("Here it was %s.", text);
    }
    return string_format("It was %s; that thread has no calls here.", text);
}

static void release(struct pane *pane)
{
    struct replay_pane *replay = (struct replay_pane *)pane;
    if (replay->steps)
        step_cache_free(replay->steps);
    vec_fini(&replay->ranges);
    vec_fini(&replay->folds);
    free(replay);
}

struct pane *replay_pane_new(struct query *query, const struct profile *profile)
{
    static const struct pane_type type = {.edge = edge,
                                          .step = step,
                                          .text = text,
                                          .function = function_at,
                                          .find = find,
                                          .free = release,
                                          .fold = fold,
                                          .switch_thread = switch_thread,
                                          .go_to_time = go_to_time,
                                          .lay_out = lay_out};
    struct replay_pane *replay = NEW(struct replay_pane);
    replay->pane =
        (struct pane){.type = &type,
                      .query = query,
                      .title = string_copy(""),
                      .heading = string_format("%11s %14s  %s", "Duration", "Elapsed", "Function"),
                      .top = NO_LINE,
                      .cursor = NO_LINE};
    VEC_EACH(range, &query->ranges)
        if (profile->threads[range->thread].seen)
            VEC_PUSH(&replay->ranges, *range);
    if (replay->ranges.count)
        open_thread(replay, 0);
    return &replay->pane;
}
