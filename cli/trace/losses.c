// What a trace lacks, in words.
#include "base/text.h"
#include "trace/trace.h"

enum { GIST_WIDTH = 80, WHOLE_WIDTH = 100 };

void trace_verify(struct trace *trace)
{
    AUTO(vec_fini) byte_vec bytes = {0};
    VEC_EACH(thread, &trace->threads)
        for (int is_summary = 0; is_summary < 2; is_summary++)
            VEC_EACH(chunk, is_summary ? &thread->summary_tree : &thread->chunks)
                if (!chunk_read(trace_part_of(trace, thread).fd, &chunk->body, &bytes))
                    chunk->damaged = true;
    VEC_EACH(chunk, &trace->wait_chunks)
        if (!chunk_read(trace_part_at(trace, chunk->info.thread).fd, &chunk->body, &bytes))
            chunk->damaged = true;
}

static struct short_text elapsed(const struct trace *trace, uint64_t time_ns)
{
    return text_duration(time_ns - MIN(time_ns, trace->first_ns));
}

// Up to the last checkpoint nothing is missing, nor before the earliest of the threads that were
// cut off in the middle of a call.
static char *describe_cut(const struct trace *trace)
{
    if (trace->is_live && !trace_has(trace, HAS_START))
        return string_copy("the ring is still being recorded, and is saved at the end; 'ftrace-c "
                           "ctl snapshot' saves it now");
    if (trace->is_live)
        return string_format(
            "the trace is incomplete, as it is still being recorded; it goes up to %s",
            elapsed(trace, trace->end.time_ns).text);
    uint64_t from_ns = trace->last_ns;
    VEC_EACH(thread, &trace->threads)
        if (thread->chunks.count && VEC_LAST(&thread->chunks).info.end_depth)
            from_ns = MIN(from_ns, VEC_LAST(&thread->chunks).info.end_ns);
    return string_format("the trace is incomplete from %s on: the file was cut short, the disk "
                         "was full, or the recorder was killed",
                         elapsed(trace, MAX(from_ns, trace->end.time_ns)).text);
}

static char *describe_damage(const struct trace *trace)
{
    uint64_t chunk_count = 0;
    uint64_t from_ns = UINT64_MAX;
    VEC_EACH(thread, &trace->threads) {
        uint32_t expected = !trace_has(trace, HAS_START) && thread->chunks.count
                                ? thread->chunks.items->info.sequence
                                : 0;
        uint64_t reached_ns = trace->first_ns;
        VEC_EACH(chunk, &thread->chunks) {
            bool after_gap = chunk->info.sequence != expected;
            if (after_gap || chunk->damaged)
                from_ns = MIN(from_ns, after_gap ? reached_ns : chunk->info.start_ns);
            chunk_count += (uint32_t)(chunk->info.sequence - expected) + chunk->damaged;
            expected = chunk->info.sequence + 1;
            reached_ns = chunk->info.end_ns;
        }
        VEC_EACH(chunk, &thread->summary_tree) {
            chunk_count += chunk->damaged;
            from_ns = chunk->damaged ? MIN(from_ns, reached_ns) : from_ns;
        }
    }
    VEC_EACH(chunk, &trace->wait_chunks) {
        chunk_count += chunk->damaged;
        from_ns = chunk->damaged ? MIN(from_ns, chunk->info.start_ns) : from_ns;
    }
    if (!chunk_count)
        return NULL;
    return string_format("the trace is damaged: the calls in %s chunk%s are left out, the first "
                         "from %s on",
                         text_count(chunk_count).text, plural(chunk_count),
                         elapsed(trace, from_ns).text);
}

static void describe_missing_chunks(const struct trace *trace, string_vec *sentences)
{
    if (trace->end.whole_from_ns)
        strings_add(
            sentences, "the ring has all calls of the last %s; %s earlier ones are gone",
            text_duration(trace->end.time_ns - MIN(trace->end.whole_from_ns, trace->end.time_ns))
                .text,
            text_count(trace->end.dropped_calls).text);
    if (trace->unreadable_bytes)
        strings_add(sentences,
                    "the trace is damaged: %s could not be read, so names or "
                    "calls may be missing",
                    text_size(trace->unreadable_bytes).text);
    char *damage = describe_damage(trace);
    if (damage)
        VEC_PUSH(sentences, damage);
}

void trace_losses_so_far(const struct trace *trace, string_vec *sentences)
{
    VEC_EACH(note, &trace->notes)
        if (*note->text)
            VEC_PUSH(sentences, string_copy(note->text));
    describe_missing_chunks(trace, sentences);
}

void trace_losses(const struct trace *trace, string_vec *sentences)
{
    trace_losses_so_far(trace, sentences);
    if (!trace->ended)
        VEC_PUSH(sentences, describe_cut(trace));
}

char *trace_chief_loss(const struct trace *trace)
{
    AUTO(strings_fini) string_vec sentences = {0};
    if (!trace->ended)
        return describe_cut(trace);
    VEC_EACH(note, &trace->notes)
        if (note->lost_calls || note->is_gap)
            return string_copy(note->text);
    describe_missing_chunks(trace, &sentences);
    if (!sentences.count)
        trace_losses(trace, &sentences);
    return sentences.count ? string_copy(*sentences.items) : NULL;
}

// A sentence is the fact, perhaps ": " and its cause, and perhaps "; " and advice.
static char *gist_of(const char *sentence)
{
    const char *advice = strstr(sentence, "; ");
    AUTO_FREE char *gist = text_into_printable(
        string_slice(sentence, advice ? (size_t)(advice - sentence) : strlen(sentence)));
    for (char *colon; text_width(gist) > GIST_WIDTH && (colon = strrchr(gist, ':')) &&
                      colon[1] == ' ' && colon - gist > GIST_WIDTH / 4;)
        *colon = 0;
    return text_cut(gist, GIST_WIDTH);
}

void trace_losses_briefly(const struct trace *trace, string_vec *sentences)
{
    AUTO(strings_fini) string_vec all = {0};
    trace_losses(trace, &all);
    if (!all.count)
        return;
    if (all.count == 1 && strlen(*all.items) <= WHOLE_WIDTH) {
        VEC_PUSH(sentences, string_copy(*all.items));
        return;
    }
    AUTO_FREE char *chief = trace_chief_loss(trace);
    AUTO_FREE char *gist = gist_of(chief);
    AUTO_FREE char *more = string_format(" (and %zu more)", all.count - 1);
    strings_add(sentences, "%s%s; see 'ftrace-c info'%s", gist, all.count > 1 ? more : "",
                trace->parts.count ? " on each trace" : "");
}

void trace_warn_of_pauses(const struct trace *trace, string_vec *sentences)
{
    enum { LEAST_NS = 10000000, LEAST_PART_OF_RUN = 20 };
    uint64_t paused_ns = trace_paused_ns(trace);
    size_t threads = 0;
    VEC_EACH(thread, &trace->threads)
        threads += thread->chunks.count || thread->summary_tree.count;
    if (trace_has(trace, HAS_DURATIONS) && threads > MAX(trace->parts.count, 1) &&
        paused_ns >= LEAST_NS &&
        paused_ns >= (trace->last_ns - trace->first_ns) / LEAST_PART_OF_RUN)
        strings_add(sentences,
                    "the tracer paused threads for %s; the times of any that waited for them "
                    "include that",
                    text_duration(paused_ns).text);
}

bool trace_is_whole(const struct trace *trace)
{
    VEC_EACH(note, &trace->notes)
        if (note->lost_calls || note->is_gap)
            return false;
    AUTO_FREE char *damage = describe_damage(trace);
    return trace->ended && !trace->end.whole_from_ns && !trace->unreadable_bytes && !damage;
}
