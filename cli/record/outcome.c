#include "record/outcome.h"

#include "base/text.h"
#include "console/say.h"
#include "record/counting.h"
#include "record/losses.h"
#include "record/setup.h"
#include "record/target/advice.h"

static bool has_hooked_module(const struct recorder *recorder)
{
    VEC_EACH(module, &recorder->code.map.modules)
        if ((*module)->hooks)
            return true;
    return false;
}

static bool has_patched_module(const struct recorder *recorder)
{
    VEC_EACH(module, &recorder->code.map.modules)
        if ((*module)->is_patched)
            return true;
    return false;
}

// A program that -P left alone, or NULL. The last, as a wrapper ends by running what it is for.
static char *find_passed_over(const struct recorder *recorder)
{
    const struct patcher *patcher = &recorder->code.map.patcher;
    const string_vec *programs = &recorder->programs.explainer.seen.strings;
    for (size_t i = patcher->anywhere ? programs->count : 0; i-- > 0;) {
        AUTO_FREE char *path = realpath(programs->items[i], NULL);
        struct inspection inspection = path ? inspect_file(path) : (struct inspection){0};
        AUTO_FREE char *obstacle = explain_obstacle(programs->items[i], &inspection);
        if (inspection.is_elf && !obstacle && !patcher_considers(patcher, path))
            return TAKE(path);
    }
    return NULL;
}

static unsigned ways_tried(const struct recorder *recorder)
{
    const struct record_options *options = &recorder->config.options;
    return (options->patches.patched.count ? WAY_PATCH : 0) |
           (options->libcalls || options->nested_libcalls ? WAY_LIBCALL : 0) |
           (recorder->sampler ? WAY_SAMPLE : 0);
}

static void explain_empty(struct recorder *recorder, const char *passed_over)
{
    const string_vec *patterns = &recorder->config.options.patches.patched;
    const char *first = patterns->count ? *patterns->items : "";
    AUTO_FREE char *pattern = string_slice(first, strcspn(first, "@"));
    explainer_empty(&recorder->programs.explainer, &recorder->notes,
                    &(struct attempt){.path = recorder->program.path,
                                      .ways = ways_tried(recorder),
                                      .has_patches = has_patched_module(recorder),
                                      .passed_over = passed_over,
                                      .pattern = pattern});
}

void outcome_note(struct recorder *recorder, const char *filters)
{
    const struct writer *writer = &recorder->store.writer;
    const count_vec *toggles = &recorder->state.toggles.times_ns;
    losses_note(recorder->processes.context, &recorder->notes);
    counting_note_losses(&recorder->drain, &recorder->notes);
    // The system call for a string is a pause, but it slows what follows it by far more than a
    // hook.
    enum { STRINGS_SHARE = 20 };
    if (recorder->drain.text_count > writer_call_count(writer) / STRINGS_SHARE)
        recorder_write_run(recorder, filters, 0);
    if (recorder->config.options.brief_ns && counting_slows_hooks(&recorder->config))
        notes_add(&recorder->notes, 0,
                  "reading these counters makes every call long, so --adaptive may find none "
                  "brief; use --count-in");
    bool saw_hooks =
        recorder->sampler ? writer_call_count(writer) : recorder->code.map.modules.count;
    bool stayed_off = toggles->count == 1 && !*toggles->items;
    bool is_bare = !writer_call_count(writer) && !has_hooked_module(recorder);
    AUTO_FREE char *passed_over = is_bare ? find_passed_over(recorder) : NULL;
    bool is_empty =
        !writer_call_count(writer) && !recorder->store.registry.thread_count && !*filters;
    bool were_idle = is_empty && (has_patched_module(recorder) ||
                                  (is_bare && ways_tried(recorder) & WAY_LIBCALL));
    if ((!saw_hooks || passed_over || were_idle) && recorder->config.needs_hooks &&
        !(recorder->drain.joiner && recorder->store.registry.thread_count) && !writer->failure &&
        !stayed_off)
        explain_empty(recorder, passed_over);
    else if (stayed_off)
        notes_add(&recorder->notes, 0,
                  "recording was never turned on: no trace_on trigger, signal, 'ftrace-c ctl' or "
                  "ftrace_start() came");
    else if (!recorder->store.registry.thread_count && *filters)
        notes_add(&recorder->notes, 0, "all calls were filtered out; loosen %s", filters);
}

void outcome_sum_up(struct recorder *recorder, struct recording *result)
{
    const struct code_map *code_map = &recorder->code.map;
    const struct saving *writer = &recorder->retention.saved;
    int status = recorder->wait_status;
    result->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    result->was_killed = WIFSIGNALED(status);
    result->is_sampled = recorder->sampler;
    result->call_count = writer->tally.call_count;
    result->sample_count = writer->tally.sample_count;
    result->thread_count = writer->tally.thread_count;
    result->size_bytes = writer->size_bytes;
    if (recorder->retention.buffer.dropped_calls)
        VEC_PUSH(&result->warnings,
                 string_format("%s earlier calls did not fit in the ring",
                               text_count(recorder->retention.buffer.dropped_calls).text));
    VEC_EACH(text, &recorder->notes.texts.strings)
        if (!intern_find(&recorder->code.fetch_lists.said, *text, &(uint32_t){0}))
            VEC_PUSH(&result->notes, string_copy(*text));
    AUTO_FREE char *hint = result->call_count ? patcher_hint(&code_map->patcher) : NULL;
    if (hint)
        say("%s", hint);
    if (code_map->modules.count) {
        filter_rules_warnings(&code_map->rules, &result->warnings);
        patcher_warnings(&code_map->patcher, &result->warnings);
        argspecs_warnings(&code_map->argspecs, &result->warnings);
        selector_warnings(code_map->count_in, &result->warnings);
    }
    if (writer->failure)
        VEC_PUSH(
            &result->warnings,
            string_format(
                "the trace is incomplete: writing failed (%s)%s%s", strerror(writer->failure),
                recorder->store.writer.failure ? ", and the program went on untraced" : "",
                writer->failure == EPIPE ? "" : "; make room, or record less with -F, -D or -t"));
}

void recording_fini(struct recording *recording)
{
    strings_fini(&recording->notes);
    strings_fini(&recording->warnings);
}
