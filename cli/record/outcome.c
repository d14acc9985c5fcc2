#include "record/outcome.h"

#include "base/text.h"
#include "record/counting.h"
#include "record/losses.h"
#include "record/setup.h"

void outcome_note(struct recorder *recorder, const char *filters)
{
    const struct writer *writer = &recorder->store.writer;
    const count_vec *toggles = &recorder->state.toggles.times_ns;
    losses_note(recorder->processes.context, &recorder->notes);
    counting_note_losses(&recorder->drain, &recorder->notes);
    if (recorder->config.options.brief_ns && counting_slows_hooks(&recorder->config))
        notes_add(&recorder->notes, 0,
                  "reading these counters makes every call long, so --adaptive may find none "
                  "brief; use --count-in");
    bool saw_hooks =
        recorder->sampler ? writer_call_count(writer) : recorder->code.map.modules.count;
    bool stayed_off = toggles->count == 1 && !*toggles->items;
    if (!saw_hooks && recorder->config.needs_hooks && !writer->failure && !stayed_off)
        explainer_empty(&recorder->programs.explainer, &recorder->notes, recorder->program.path,
                        recorder->sampler);
    else if (stayed_off)
        notes_add(
            &recorder->notes, 0,
            "recording was never turned on; use -T FUNC@trace_on, --signal or ftrace_start()");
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
        VEC_PUSH(&result->notes, string_copy(*text));
    if (code_map->modules.count) {
        filter_rules_warnings(&code_map->rules, &result->warnings);
        patcher_warnings(&code_map->patcher, &result->warnings);
        argspecs_warnings(&code_map->argspecs, &result->warnings);
        selector_warnings(code_map->count_in, &result->warnings);
    }
    if (writer->failure)
        VEC_PUSH(&result->warnings,
                 string_format("the trace is incomplete: writing failed (%s), and the program went "
                               "on untraced%s",
                               strerror(writer->failure),
                               writer->failure == EPIPE
                                   ? ""
                                   : "; make room, or record less with -F, -D or -t"));
}

void recording_fini(struct recording *recording)
{
    strings_fini(&recording->notes);
    strings_fini(&recording->warnings);
}
