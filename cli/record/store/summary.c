#include "record/store/summary.h"

#include "base/text.h"

enum { MOST_PATHS = 1 << 20, MOST_ENDED_THREADS = 64 };

void summary_init(struct summary *summary, struct code_map *code_map)
{
    *summary = (struct summary){.code_map = code_map};
}

static struct summary_tree *summary_tree_new(struct summary *summary, uint32_t thread)
{
    struct summary_tree *sums = NEW(struct summary_tree);
    sums->thread = thread;
    tree_init(&sums->tree, MOST_PATHS, summary->code_map->rules.counter_count);
    VEC_RESIZE(&sums->open, 1);
    VEC_PUSH(&summary->threads, sums);
    return sums;
}

static void summary_tree_free(struct summary_tree *sums)
{
    tree_fini(&sums->tree);
    vec_fini(&sums->open);
    free(sums);
}

struct summary_tree *summary_add_thread(struct summary *summary, struct encoder *encoder)
{
    struct summary_tree *sums = summary_tree_new(summary, encoder->info.thread);
    sums->latest = event_at(encoder->info.end_ns, encoder->run_ns, EVENT_CUT, 0);
    memcpy(sums->counter_values, encoder->counter_values, sizeof sums->counter_values);
    VEC_EACH(function, &encoder->stack)
        VEC_PUSH(&sums->open,
                 {.node = tree_child(&sums->tree, VEC_LAST(&sums->open).node, *function)});
    while (encoder->stack.count)
        encoder_add(encoder, &sums->latest, 1);
    encoder_flush(encoder);
    return sums;
}

static void take_mark(struct summary_tree *sums, uint32_t node, const struct event *mark,
                      size_t first_state)
{
    uint64_t amount = event_amount(mark);
    bool is_value = mark->kind >= EVENT_COUNTER;
    size_t counter = is_value ? (size_t)mark->kind - EVENT_COUNTER
                              : first_state + 1 + mark->kind - EVENT_BLOCKED;
    if (counter >= sums->tree.width)
        return;
    if (amount != COUNTER_LOST)
        tree_counts(&sums->tree, node)[counter] +=
            amount - (is_value ? sums->counter_values[counter] : 0);
    if (is_value)
        sums->counter_values[counter] = amount;
}

// Gives the innermost call its time off the CPU up to `now_ns`, in place of what it was given
// before.
static void lend_off_cpu(const struct summary *summary, struct summary_tree *sums, uint64_t now_ns)
{
    const struct off_cpu_record *off_cpu = &sums->off_cpu;
    for (size_t i = 0; i < COUNT_OF(sums->lent_ns); i++) {
        uint64_t waited_ns = off_cpu->waited_ns[i];
        if (off_cpu->state == i + 1)
            waited_ns += now_ns - MIN(off_cpu->time_ns, now_ns);
        if (waited_ns == sums->lent_ns[i])
            continue;
        uint64_t *counts = tree_counts(&sums->tree, VEC_LAST(&sums->open).node);
        counts[summary->code_map->rules.first_state + 1 + i] += waited_ns - sums->lent_ns[i];
        sums->lent_ns[i] = waited_ns;
    }
}

void summary_take(struct summary *summary, struct summary_tree *sums, const event_vec *events)
{
    if (!events->count)
        return;
    sums->off_cpu = (struct off_cpu_record){0};
    lend_off_cpu(summary, sums, 0);
    struct summed_call *top = VEC_RESERVE(&sums->open, events->count) + sums->open.count - 1;
    uint64_t run_ns = sums->latest.run_ns;
    for (const struct event *event = events->items, *end = event + events->count; event < end;
         event++) {
        sums->tree.nodes.items[top->node].self_ns += event->run_ns - run_ns;
        run_ns = event->run_ns;
        if (event_is_mark(event->kind)) {
            take_mark(sums, top->node, event, summary->code_map->rules.first_state);
        } else if (event_opens(event->kind)) {
            bool is_call = event->kind == EVENT_ENTER;
            top[1] =
                (struct summed_call){.start_run_ns = run_ns,
                                     .callees_ns = 0,
                                     .node = tree_child(&sums->tree, top->node, event->function),
                                     .function = is_call ? event->function : 0};
            sums->tree.nodes.items[(++top)->node].calls += is_call;
        } else {
            struct histograms *histograms = VEC_AT(&summary->histograms, top->function);
            uint64_t total_ns = run_ns - top->start_run_ns;
            histogram_add(&histograms->total, total_ns, true);
            histogram_add(&histograms->self, total_ns - top->callees_ns, false);
            (--top)->callees_ns += total_ns;
        }
    }
    sums->open.count = top + 1 - sums->open.items;
    sums->latest = VEC_LAST(events);
}

void summary_end_thread(struct summary *summary, struct summary_tree *sums,
                        struct registry *registry)
{
    if (++summary->ended_count <= MOST_ENDED_THREADS)
        return;
    if (!summary->others)
        summary->others = summary_tree_new(
            summary,
            registry_thread_id(registry, &(struct thread_info){.name = "[other threads]"}));
    tree_absorb(&summary->others->tree, &sums->tree);
    for (size_t i = 0; i < LIMIT_COUNTERS; i++)
        if (sums->counter_values[i] == COUNTER_LOST)
            summary->others->counter_values[i] = COUNTER_LOST;
    size_t index = summary->threads.count - 1;
    while (summary->threads.items[index] != sums)
        index--;
    summary->threads.items[index] = summary->threads.items[--summary->threads.count];
    summary_tree_free(sums);
}

void summary_prepare(struct summary *summary)
{
    struct code_map *code_map = summary->code_map;
    VEC_EACH(sums, &summary->threads) {
        if (summary->folded_function || !(*sums)->tree.folded)
            continue;
        summary->folded_function =
            code_map_trace_id(code_map, code_map_pseudo_function(code_map, TREE_FOLDED_NAME));
        notes_add(code_map->notes, 0,
                  "a thread has more than %s call paths; the rest are under " TREE_FOLDED_NAME
                  ", with exact calls and self times but no callers",
                  text_count(MOST_PATHS).text);
    }
}

struct tour {
    struct encoder encoder;
    struct payloads payloads;
    uint64_t time_ns;
};

static void put(struct tour *tour, struct event event)
{
    event.time_ns = event.run_ns = tour->time_ns;
    encoder_add(&tour->encoder, &event, 1);
    payloads_clear(&tour->payloads);
}

// An idle thread is given the time up to now. If some of that turns out to be the tracer's, it is
// taken back, perhaps after it has been written.
static uint64_t due_of(uint64_t sum)
{
    return MAX((int64_t)sum, 0);
}

static void catch_up(struct summary_tree *sums, uint64_t now_ns)
{
    uint64_t idle_ns = now_ns - MIN(sums->latest.time_ns, now_ns);
    sums->tree.nodes.items[VEC_LAST(&sums->open).node].self_ns += idle_ns;
    sums->latest.time_ns += idle_ns;
    sums->latest.run_ns += idle_ns;
}

static void visit(struct tour *tour, const struct summary_tree *sums, uint32_t index,
                  uint32_t function)
{
    const struct node *node = &sums->tree.nodes.items[index];
    uint32_t handle = payloads_add(&tour->payloads);
    put_varint(&payloads_at(&tour->payloads, handle)->bytes, node->calls);
    put(tour, (struct event){.function = function, .kind = EVENT_ENTER, .payload = handle});
    tour->time_ns += due_of(node->self_ns);
    for (size_t i = 0; i < sums->tree.width; i++) {
        uint64_t growth = sums->counter_values[i] == COUNTER_LOST
                              ? COUNTER_LOST
                              : due_of(tree_counts(&sums->tree, index)[i]);
        put(tour, event_mark(0, 0, EVENT_COUNTER + i,
                             counter_value_add(tour->encoder.counter_values[i], growth)));
    }
}

static void write_sums(const struct summary *summary, struct summary_tree *sums,
                       struct writer *writer, uint64_t now_ns, bool starts_afresh)
{
    catch_up(sums, now_ns);
    lend_off_cpu(summary, sums, now_ns);
    struct tour tour = {0};
    encoder_init(&tour.encoder, writer, sums->thread, &tour.payloads);
    tour.encoder.kind = CHUNK_SUMS;
    AUTO(tree_order_fini) struct tree_order order;
    tree_order_init(&order, &sums->tree, NULL, NULL);
    uint64_t calls = 0;
    for (const uint32_t *index = order.nodes + 1; index < order.nodes + sums->tree.nodes.count;
         index++) {
        struct node *node = &sums->tree.nodes.items[*index];
        while (tour.encoder.stack.count >= order.depths[*index])
            put(&tour, (struct event){.kind = EVENT_RETURN});
        visit(&tour, sums, *index,
              node->row == TREE_FOLDED_ROW ? summary->folded_function : node->row);
        calls += node->calls;
        if (starts_afresh) {
            node->calls = 0;
            node->self_ns -= due_of(node->self_ns);
        }
    }
    while (tour.encoder.stack.count)
        put(&tour, (struct event){.kind = EVENT_RETURN});
    for (size_t i = 0; starts_afresh && i < sums->tree.counts.count; i++)
        sums->tree.counts.items[i] -= due_of(sums->tree.counts.items[i]);
    encoder_flush(&tour.encoder);
    encoder_fini(&tour.encoder);
    payloads_fini(&tour.payloads);
    writer_record(writer, RECORD_SUMMED, 0, &(struct summed_record){sums->thread, calls});
}

static void clear_histograms(struct summary *summary)
{
    VEC_EACH(histograms, &summary->histograms)
        histogram_fini(&histograms->total);
    vec_fini(&summary->histograms);
}

uint64_t summary_end_ns(const struct summary *summary, uint64_t now_ns)
{
    VEC_EACH(sums, &summary->threads)
        now_ns = MAX(now_ns, (*sums)->latest.time_ns);
    return now_ns;
}

void summary_write(struct summary *summary, struct writer *writer, uint64_t now_ns,
                   bool starts_afresh)
{
    VEC_EACH(sums, &summary->threads)
        write_sums(summary, *sums, writer, now_ns, starts_afresh);
    for (size_t id = 1; id < summary->histograms.count; id++) {
        const struct histograms *histograms = &summary->histograms.items[id];
        if (!histograms->total.count)
            continue;
        struct histogram_record record = {.function = id,
                                          .total = histogram_text(&histograms->total),
                                          .self = histogram_text(&histograms->self)};
        writer_record(writer, RECORD_HISTOGRAM, 0, &record);
        record_fini(RECORD_HISTOGRAM, &record);
    }
    if (starts_afresh)
        clear_histograms(summary);
}

void summary_fini(struct summary *summary)
{
    VEC_EACH(sums, &summary->threads)
        summary_tree_free(*sums);
    vec_fini(&summary->threads);
    clear_histograms(summary);
}
