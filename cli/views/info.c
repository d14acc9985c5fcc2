#include "views/info.h"

#include <inttypes.h>
#include <time.h>

#include "views/common/counts.h"
#include "views/common/modes.h"
#include "views/crash.h"

static struct short_text start_time(const struct trace *trace)
{
    struct short_text result = {""};
    struct tm parts;
    if (trace->run.start_unix_s && gmtime_r(&(time_t){(time_t)trace->run.start_unix_s}, &parts))
        strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return result;
}

static int shell_status(const struct trace *trace)
{
    int status = (int)trace->end.wait_status;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static char *describe_exit(const struct trace *trace)
{
    int status = (int)trace->end.wait_status;
    if (!trace->ended || trace->end.is_snapshot)
        return string_copy(trace->ended || trace->is_live ? "still running" : "unknown");
    if (trace->end.lacks_status)
        return string_copy("unknown");
    if (!WIFSIGNALED(status))
        return string_format("%d", shell_status(trace));
    const char *name = sigabbrev_np(WTERMSIG(status));
    return string_format("%d (killed by signal %d%s%s)", shell_status(trace), WTERMSIG(status),
                         name ? ", SIG" : "", name ? name : "");
}

static uint64_t lost_calls(const struct trace *trace)
{
    uint64_t count = 0;
    VEC_EACH(note, &trace->notes)
        count += note->lost_calls;
    return count;
}

static int compare_by_process(const void *a, const void *b, void *trace)
{
    const struct trace_thread *threads = ((const struct trace *)trace)->threads.items;
    uint32_t left = *(const uint32_t *)a;
    uint32_t right = *(const uint32_t *)b;
    int order = COMPARE(threads[left].record.process, threads[right].record.process);
    return order ? order : COMPARE(left, right);
}

static void write_tasks(const struct trace *trace, struct out *out)
{
    AUTO(vec_fini) id_vec threads = {0};
    for (size_t id = 1; id < trace->threads.count; id++)
        VEC_PUSH(&threads, id);
    VEC_SORT(&threads, compare_by_process, (void *)trace);
    out_field(out, "processes:", "%zu", trace->processes.count - 1);
    out_field(out, "threads:", "%zu", threads.count);

    size_t next = 0;
    for (size_t id = 0; id < trace->processes.count; id++) {
        const struct process_record *process = &trace->processes.items[id];
        if (id)
            out_field(out, "", "process %" PRIu64 ": %s", process->pid, process->command);
        for (; next < threads.count; next++) {
            const struct trace_thread *thread = &trace->threads.items[threads.items[next]];
            if (thread->record.process != id)
                break;
            out_field(out, "", "  thread %" PRIu64 " (%s): %s call%s", thread->record.tid,
                      thread->record.name, text_count(thread->call_count).text,
                      plural(thread->call_count));
        }
    }
}

// A large program has hundreds of .cold parts, and nothing is lost by them.
static void write_unpatched(const struct trace *trace, struct out *out)
{
    enum { LISTED_PARTS = 5 };
    uint64_t parts = 0;
    VEC_EACH(it, &trace->unpatched) {
        if (strstr(it->reason, ".cold part") && ++parts > LISTED_PARTS)
            continue;
        AUTO_FREE char *name = demangle(it->symbol, DEMANGLE_SIMPLE);
        out_field(out, it == trace->unpatched.items ? "not patched:" : "", "%s in %s: %s", name,
                  path_base(it->module), it->reason);
    }
    if (parts > LISTED_PARTS)
        out_field(out, "", "and %s more .cold parts, which --format=json lists",
                  text_count(parts - LISTED_PARTS).text);
}

void info_write_text(const struct query *query, const string_vec *losses, struct out *out)
{
    const struct trace *trace = query->trace;
    AUTO(crash_fini) struct crash crash;
    crash_init(&crash, query);
    const struct run_record *run = &trace->run;
    AUTO_FREE char *exit_text = describe_exit(trace);
    out_field(out, "command:", "%s", run->command);
    out_field(out, "directory:", "%s", run->directory);
    out_field(out, "started:", "%s", start_time(trace).text);
    out_field(out, "host:", "%s (%s)", run->host, run->kernel);
    out_field(out, "mode:", "%s", trace_mode_name(trace));
    if (trace_has(trace, HAS_SAMPLES))
        out_field(out,
                  "samples:", "%" PRIu64 " of %s at %" PRIu64 " Hz, and %" PRIu64 " in the tracer",
                  trace->sampling.samples, trace->sampling.event, trace->sampling.rate_hz,
                  trace->sampling.tracer_samples);
    out_field(out, "clock:", "%s", run->clock);
    if (trace_has(trace, HAS_COARSE_CLOCK))
        out_field(out, "tick:", "%s", text_duration(trace_tick_ns(trace)).text);
    if (run->call_cost_ps)
        out_field(out, "call cost:", "%.1f ns", (double)run->call_cost_ps / 1000);
    out_field(out, "filters:", "%s", *run->filters ? run->filters : "none");
    for (size_t i = 0; i < trace->counter_count && trace->counters[i].kind != COUNTER_CORRECTION;
         i++) {
        const struct counter_record *counter = &trace->counters[i];
        out_field(out, i ? "" : "counters:", "%s%s%s", counter->name, *counter->remark ? ": " : "",
                  counter->remark);
    }
    if (*run->count_in)
        out_field(out, "counted in:", "%s", run->count_in);
    out_field(out, "exit status:", "%s", exit_text);
    out_field(out, "duration:", "%s", text_duration(trace->last_ns - trace->first_ns).text);
    if (trace_paused_ns(trace))
        out_field(out, "pauses:", "%s, in all threads", text_duration(trace_paused_ns(trace)).text);
    out_field(out, "calls:", "%" PRIu64, trace->call_count);
    out_field(out, "functions:", "%zu", trace->functions.count - 1);
    out_field(out, "file:", "%s, format %u", text_size(trace->size_bytes).text, trace->version);
    out_field(out, "complete:", "%s", trace_is_whole(trace) ? "yes" : "no");
    out_field(out, "losses:", "%s", losses->count ? losses->items[0] : "none");
    for (size_t i = 1; i < losses->count; i++)
        out_field(out, "", "%s", losses->items[i]);
    out_field(out, "modules:", "%zu", trace->modules.count - 1);
    for (size_t id = 1; id < trace->modules.count; id++) {
        const struct module_record *module = &trace->modules.items[id];
        out_field(out, "", "%s (build id %s)", module->path,
                  *module->build_id ? module->build_id : "none");
    }
    write_unpatched(trace, out);
    write_tasks(trace, out);
    crash_write_text(query, &crash, SIZE_MAX, out);
}

static void write_json_lists(const struct trace *trace, struct json *json)
{
    json_open(json, "modules", '[');
    for (size_t id = 1; id < trace->modules.count; id++) {
        json_open_compact(json, NULL, '{');
        json_string(json, "path", trace->modules.items[id].path);
        json_string(json, "build_id", trace->modules.items[id].build_id);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "unpatched", '[');
    VEC_EACH(it, &trace->unpatched) {
        AUTO_FREE char *name = demangle(it->symbol, DEMANGLE_SIMPLE);
        json_open_compact(json, NULL, '{');
        json_string(json, "function", name);
        json_string(json, "symbol", it->symbol);
        json_string(json, "module", path_base(it->module));
        json_string(json, "reason", it->reason);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "processes", '[');
    for (size_t id = 1; id < trace->processes.count; id++) {
        json_open_compact(json, NULL, '{');
        json_number(json, "pid", trace->processes.items[id].pid);
        json_number(json, "parent_pid", trace->processes.items[id].parent_pid);
        json_string(json, "command", trace->processes.items[id].command);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "threads", '[');
    for (size_t id = 1; id < trace->threads.count; id++) {
        const struct trace_thread *thread = &trace->threads.items[id];
        json_open_compact(json, NULL, '{');
        json_number(json, "tid", thread->record.tid);
        json_number(json, "pid", trace->processes.items[thread->record.process].pid);
        json_string(json, "task", thread->record.name);
        json_number(json, "calls", thread->call_count);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void info_write_json(const struct query *query, const string_vec *losses, struct out *out)
{
    const struct trace *trace = query->trace;
    AUTO(crash_fini) struct crash crash;
    crash_init(&crash, query);
    const struct run_record *run = &trace->run;
    struct json json;
    json_init(&json, out, JSON_INDENTED);
    json_string(&json, "command", run->command);
    json_string(&json, "directory", run->directory);
    json_string(&json, "started", start_time(trace).text);
    json_string(&json, "host", run->host);
    json_string(&json, "kernel", run->kernel);
    json_string(&json, "clock", run->clock);
    json_number(&json, "call_cost_ps", run->call_cost_ps);
    json_string(&json, "filters", run->filters);
    if (trace->ended && !trace->end.is_snapshot && !trace->end.lacks_status)
        json_number(&json, "exit_status", shell_status(trace));
    else
        json_raw(&json, "exit_status", "null");
    json_number(&json, "duration_ns", trace->last_ns - trace->first_ns);
    json_number(&json, "calls", trace->call_count);
    json_number(&json, "lost_calls", lost_calls(trace));
    json_raw(&json, "complete", trace_is_whole(trace) ? "true" : "false");
    json_number(&json, "paused_ns", trace_paused_ns(trace));
    json_number(&json, "size_bytes", trace->size_bytes);
    json_number(&json, "format_version", trace->version);
    counts_write_json(&query->metrics, &json);
    modes_write_json(trace, &json);
    write_json_lists(trace, &json);
    crash_write_json(query, &crash, &json);
    json_strings(&json, "notes", losses);
    json_close(&json, '}');
}
