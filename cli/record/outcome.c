#include "record/outcome.h"

#include <errno.h>
#include <sys/wait.h>

#include "base/text.h"
#include "record/counting.h"
#include "record/losses.h"
#include "record/sample/sampler.h"

void outcome_note(struct recorder *recorder, const char *filters)
{
    struct pipeline *pipeline = &recorder->pipeline;
    struct writer *writer = &pipeline->writer;
    losses_note(&recorder->processes, &recorder->notes);
    counting_note_losses(pipeline, &recorder->notes);
    if (recorder->mode & MODE_ADAPTIVE && counting_slows_hooks(pipeline))
        notes_add(&recorder->notes, 0,
                  "reading these counters makes every call long, so --adaptive may find none "
                  "brief; use --count-in");
    bool saw_hooks = pipeline->sampler ? writer->call_count : pipeline->code_map.modules.count;
    bool stayed_off = pipeline->toggles.times_ns.count == 1 && !*pipeline->toggles.times_ns.items;
    if (!saw_hooks && recorder->needs_hooks && !writer->failure && !stayed_off)
        explainer_empty(&recorder->explainer, &recorder->notes, recorder->program.path,
                        pipeline->sampler);
    else if (stayed_off)
        notes_add(
            &recorder->notes, 0,
            "recording was never turned on; use -T FUNC@trace_on, --signal or ftrace_start()");
    else if (!pipeline->thread_count && *filters)
        notes_add(&recorder->notes, 0, "all calls were filtered out; loosen %s", filters);
}

void outcome_sum_up(struct recorder *recorder, struct recording *result)
{
    struct pipeline *pipeline = &recorder->pipeline;
    const struct writer *writer = &recorder->retention.saved;
    int status = recorder->wait_status;
    result->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    result->was_killed = WIFSIGNALED(status);
    result->call_count = writer->call_count;
    result->sample_count = pipeline->sampler ? sampler_count(pipeline->sampler) : 0;
    result->thread_count = pipeline->thread_count;
    result->size_bytes = writer->size_bytes;
    if (recorder->retention.chunk_buffer.dropped_calls)
        VEC_PUSH(&result->warnings,
                 string_format("%s earlier calls did not fit in the ring",
                               text_count(recorder->retention.chunk_buffer.dropped_calls).text));
    VEC_EACH(text, &recorder->notes.texts.strings)
        VEC_PUSH(&result->notes, string_copy(*text));
    if (pipeline->code_map.modules.count) {
        filter_rules_warnings(&pipeline->code_map.rules, &result->warnings);
        patcher_warnings(&pipeline->code_map.patcher, &result->warnings);
        argspecs_warnings(&pipeline->code_map.argspecs, &result->warnings);
        selector_warnings(pipeline->code_map.count_in, &result->warnings);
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
