// The tables that are made at once: what the trace says of itself, and calls added up.
#include <sys/wait.h>

#include "analysis/arcs.h"
#include "analysis/causes/wait_table.h"
#include "analysis/overhead.h"
#include "analysis/profile.h"
#include "base/text.h"
#include "library/table.h"
#include "query/waits.h"

static void add_raw_text(struct ftrace_table *table, const char *text)
{
    AUTO_FREE char *printable = text_printable(text);
    table_add_text(table, printable);
}

static void add_if(struct ftrace_table *table, bool is_known, uint64_t number)
{
    table_add_number(table, is_known ? number : FTRACE_UNKNOWN);
}

static struct error *open_info(struct ftrace_table *table)
{
    struct trace *trace = table->trace;
    trace_verify(trace);
    *table->query->found = true; // Filters have no part in it.
    table_add_columns(table,
                      "command:text directory:text host:text kernel:text mode:text filters:text "
                      "start_unix_s first_ns duration_ns tick_ns calls exit_status complete");
    const char *texts[] = {trace->run.command, trace->run.directory,   trace->run.host,
                           trace->run.kernel,  trace_mode_name(trace), trace->run.filters};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        add_raw_text(table, texts[i]);
    table_add_number(table, trace->run.start_unix_s);
    table_add_number(table, trace->first_ns);
    table_add_number(table, trace->last_ns - trace->first_ns);
    add_if(table, trace_tick_ns(trace), trace_tick_ns(trace));
    add_if(table, trace_has(trace, HAS_CALL_COUNTS), trace->call_count);
    int status = (int)trace->end.wait_status;
    add_if(table, trace->ended && !trace->end.is_snapshot && !trace->end.lacks_status,
           WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
    table_add_number(table, trace_is_whole(trace));
    return NULL;
}

static struct error *open_functions(struct ftrace_table *table)
{
    static const char *const kinds[] = {"code",  "imported", "span", "mark",
                                        "value", "value",    "probe"};
    const struct query *query = table->query;
    *query->found = true; // Likewise.
    table_add_columns(table,
                      "function:text name:text symbol:text module:text kind:text file:text line "
                      "address size_bytes");
    for (size_t id = 1; id < query->functions.count; id++) {
        const struct function_record *function = &query->functions.items[id];
        const struct name *name = &query->names[id];
        if (function->original && table->trace->hides_callsites)
            continue;
        const char *texts[] = {name_field(name),
                               name->text,
                               name->symbol,
                               name->module,
                               function->kind < COUNT_OF(kinds) ? kinds[function->kind] : NULL,
                               *name->file ? name->file : NULL};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            table_add_text(table, texts[i]);
        add_if(table, *name->file, function->line);
        table_add_number(table, function->address);
        table_add_number(table, function->size_bytes);
    }
    return NULL;
}

static void add_totals_columns(struct ftrace_table *table)
{
    table_add_columns(table, "calls total_ns self_ns");
    if (sampling_period_ns(table->trace))
        table_add_columns(table, "total_error_ns self_error_ns");
    table_add_metric_columns(table, OF_SELF);
}

static void add_totals(struct ftrace_table *table, const struct totals *totals, bool has_calls)
{
    const struct metrics *metrics = &table->query->metrics;
    bool is_timed = trace_has(table->trace, HAS_TIMES) && !totals->untimed;
    uint64_t period_ns = sampling_period_ns(table->trace);
    add_if(table, has_calls && trace_has(table->trace, HAS_CALL_COUNTS), totals->calls);
    add_if(table, is_timed, totals->total_ns);
    add_if(table, is_timed, totals->self_ns);
    if (period_ns) {
        add_if(table, is_timed, sampling_error_ns(period_ns, totals->total_ns));
        add_if(table, is_timed, sampling_error_ns(period_ns, totals->self_ns));
    }
    for (size_t i = 0; i < 2 * metrics->count; i++)
        table_add_number(table, totals_count(totals, metrics, i / 2, i % 2));
}

static struct error *open_threads(struct ftrace_table *table)
{
    AUTO(profile_fini) struct profile profile = {0};
    profile_init_plain(&profile, table->query);
    table_add_columns(table, "pid:small tid:small name:text command:text");
    add_totals_columns(table);
    for (size_t id = 0; id < table->trace->threads.count; id++) {
        const struct thread_record *thread = query_thread(table->query, id);
        const struct process_record *process = &table->trace->processes.items[thread->process];
        if (!profile.threads[id].seen)
            continue;
        table_add_number(table, process->pid);
        table_add_number(table, thread->tid);
        add_raw_text(table, thread->name);
        add_raw_text(table, process->command);
        add_totals(table, &profile.threads[id], true);
    }
    return NULL;
}

struct ranking {
    const struct totals *rows;
    const struct name *names;
};

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct ranking *it = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = COMPARE(it->rows[b].total_ns, it->rows[a].total_ns);
    order = order ? order : COMPARE(it->rows[b].calls, it->rows[a].calls);
    return order ? order : strcmp(it->names[a].label, it->names[b].label);
}

static struct error *open_report(struct ftrace_table *table)
{
    const struct query *query = table->query;
    AUTO(profile_fini) struct profile profile = {0};
    profile_init_plain(&profile, query);
    AUTO(vec_fini) id_vec order = {0};
    for (size_t id = 0; id < profile.row_count; id++)
        if (profile.rows[id].seen)
            VEC_PUSH(&order, id);
    VEC_SORT(&order, compare_rows, (&(struct ranking){profile.rows, query->names}));

    table_add_columns(table, "function:text module:text");
    add_totals_columns(table);
    VEC_EACH(id, &order) {
        table_add_text(table, name_field(&query->names[*id]));
        table_add_text(table, query->names[*id].module);
        add_totals(table, &profile.rows[*id], query_counts_calls(query, *id));
    }
    return NULL;
}

static struct error *open_arcs(struct ftrace_table *table)
{
    const struct query *query = table->query;
    AUTO(arcs_fini) struct arcs arcs = {0};
    arcs_collect(&arcs, query);
    table_add_columns(table, "caller:text callee:text calls total_ns self_ns");
    VEC_EACH(arc, &arcs.all) {
        bool is_timed = trace_has(query->trace, HAS_TIMES) && !query_is_untimed(query, arc->callee);
        table_add_text(
            table, arc->caller == ARC_NO_CALLER ? NULL : name_field(&query->names[arc->caller]));
        table_add_text(table, name_field(&query->names[arc->callee]));
        add_if(table, query_counts_calls(query, arc->callee), arc->calls);
        add_if(table, is_timed, arc->total_ns);
        add_if(table, is_timed, arc->self_ns);
    }
    return NULL;
}

static struct error *open_waits(struct ftrace_table *table)
{
    const struct query *query = table->query;
    TRY(trace_require(query->trace, HAS_WAITS));
    AUTO(wait_table_fini) struct wait_table waits = {0};
    wait_table_init(&waits, query, KEY_OBJECT | KEY_WAITER | KEY_WAKER | KEY_KIND);
    table_add_columns(table, "kind:text object:text waiter:text waker:text count wait_ns max_ns "
                             "hold_ns bytes errors inferred may_be_idle");
    VEC_EACH(group, &waits.groups) {
        const struct wait_row *sum = &group->sum;
        AUTO_FREE char *object = waits_object_name(query, sum->object);
        table_add_text(table, wait_kind_names[sum->kind]);
        table_add_text(table, object);
        table_add_text(table, sum->path ? name_field(&query->names[sum->path]) : NULL);
        table_add_text(table, sum->waker_path ? name_field(&query->names[sum->waker_path]) : NULL);
        const uint64_t numbers[] = {
            sum->count, sum->wait_ns, sum->max_ns,   sum->hold_ns,
            sum->bytes, sum->errors,  sum->inferred, wait_group_may_be_idle(group)};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            table_add_number(table, numbers[i]);
    }
    return NULL;
}

const struct table_source info_source = {"info", .open = open_info};
const struct table_source functions_source = {"functions", .open = open_functions};
const struct table_source threads_source = {"threads", METRICS_OF_PATHS, .open = open_threads};
const struct table_source report_source = {"report", METRICS_OF_PATHS, .open = open_report};
const struct table_source arcs_source = {"arcs", .open = open_arcs};
const struct table_source waits_source = {"waits", .open = open_waits};
