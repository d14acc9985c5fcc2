// Whether a call repeats the one before it is known only at its end, so steps are held back.
// Callees fold first, which leaves two equal calls as two equal runs of steps at the end of `held`:
//
//     a( b() x3 )  a( b() x3 )   ->   a( b() x3 ) x2        with the durations added up
//
// Only the latest steps are held. A call whose elder sibling has been released is not compared, so
// a very long call is shown again, though it is never folded wrongly.
#include "query/fold.h"

#include "query/metrics.h"

static void release(struct fold *fold, size_t count, step_vec *ready)
{
    if (!count)
        return;
    VEC_RESERVE(ready, count);
    memcpy(ready->items + ready->count, fold->held.items, count * sizeof *ready->items);
    ready->count += count;
    fold->held.count -= count;
    memmove(fold->held.items, fold->held.items + count, fold->held.count * sizeof *ready->items);
    fold->released += count;
}

static bool have_same_values(const struct step *a, const struct step *b)
{
    const char *first = step_values(a);
    const char *second = step_values(b);
    return (first && second ? strcmp(first, second) == 0 : first == second) &&
           !step_cause(a).thread && !step_cause(b).thread;
}

// Folds the last `size` steps into the `size` before them, if they are alike.
static bool absorb(struct fold *fold, size_t size)
{
    struct step *second = fold->held.items + fold->held.count - size;
    struct step *first = second - size;
    for (size_t i = 0; i < size; i++)
        if (first[i].function != second[i].function || first[i].kind != second[i].kind ||
            !have_same_values(&first[i], &second[i]) ||
            (i > 0 && first[i].repeats != second[i].repeats))
            return false;
    for (size_t i = 0; i < size; i++) {
        first[i].total_ns += second[i].total_ns;
        if (first[i].counts)
            counts_add(first[i].counts, second[i].counts, LIMIT_COUNTERS);
        step_fini(&second[i]);
    }
    first->repeats++;
    first[size - 1].time_ns = second[size - 1].time_ns;
    fold->held.count -= size;
    return true;
}

void fold_add(struct fold *fold, const struct step *step, step_vec *ready)
{
    if (fold->held.count == 2 * (size_t)FOLD_LIMIT_STEPS)
        release(fold, FOLD_LIMIT_STEPS, ready);
    VEC_PUSH(&fold->held, *step);
    uint64_t end = fold->released + fold->held.count;
    if (event_opens(step->kind)) {
        VEC_AT(&fold->levels, step->depth + 1)->previous = 0;
        fold->levels.items[step->depth].start = end - 1;
        return;
    }
    struct fold_level *level = &fold->levels.items[step->depth];
    uint64_t size = end - level->start;
    bool comparable =
        level->previous > fold->released && level->start + 1 - level->previous == size;
    if (!comparable || !absorb(fold, size))
        level->previous = level->start + 1;
}

void fold_finish(struct fold *fold, step_vec *ready)
{
    release(fold, fold->held.count, ready);
}

void fold_fini(struct fold *fold)
{
    VEC_EACH(step, &fold->held)
        step_fini(step);
    vec_fini(&fold->held);
    vec_fini(&fold->levels);
}
