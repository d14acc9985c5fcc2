#include "record/losses.h"

#include "base/text.h"

enum { LATE_SHARE = 20 };

static void note_runtime_losses(const struct session *session, struct notes *notes)
{
    static const char *const causes[] = {
        [RUNTIME_LOST_NO_MEMORY] =
            "not recorded: there was no memory for buffers; raise the limits "
            "on address space and file size",
        [RUNTIME_LOST_NO_MODULE] = "not recorded: the process's memory map could not be read",
        [RUNTIME_LOST_EARLY] = "not recorded: they ran before the runtime was loaded",
        [RUNTIME_LOST_SANDBOX] = "not recorded: the program's seccomp filter left no way to get "
                                 "memory for buffers; let it allow mmap, mremap and madvise",
        [RUNTIME_LOST_RETURN] = "counted, but timed only up to the next call: their returns could "
                                "not be hooked; -finstrument-functions avoids this",
    };
    for (size_t cause = 0; cause < COUNT_OF(causes); cause++) {
        uint64_t count = session->lost[cause];
        if (count)
            notes_add(notes, cause == RUNTIME_LOST_RETURN ? 0 : count, "%s call%s %s",
                      text_count(count).text, count == 1 ? " was" : "s were", causes[cause]);
    }
    uint64_t values = session->lost[RUNTIME_LOST_VALUES];
    if (values)
        notes_add(notes, 0,
                  "%s value%s could not be read from memory: the process may not call "
                  "process_vm_readv",
                  text_count(values).text, plural(values));
    uint64_t functions = session->lost[RUNTIME_LOST_PATCHES];
    if (functions)
        notes_add_gap(
            notes,
            "%s function%s could not be patched: there was no memory, or the code may not be "
            "changed",
            text_count(functions).text, plural(functions));
    uint64_t places = session->lost[RUNTIME_LOST_LIBCALLS];
    if (places)
        notes_add_gap(notes,
                      "the library calls from %s place%s are not traced: the code could not be "
                      "changed, or it imports too many functions",
                      text_count(places).text, plural(places));
}

void losses_note(struct pipeline_context context, struct notes *notes)
{
    if (context.drain->garbled_count)
        notes_add_gap(
            notes,
            "the program overwrote the tracer's buffers, so calls are lost or wrong; look for "
            "a wild write in it");
    note_runtime_losses(context.drain->code->map.shm->session, notes);
    const struct ticker *ticker = context.drain->ticker;
    if (ticker && ticker->late_ns > ticker->ticking_ns / LATE_SHARE)
        notes_add(notes, 0,
                  "the coarse clock's ticks came up to %s apart, as the machine was busy; a call's "
                  "time may be off by that much",
                  text_duration(ticker->longest_ns).text);
    uint64_t unmatched = context.drain->unmatched_returns;
    if (unmatched)
        notes_add(
            notes, 0,
            "%s return%s matched no open call, after a fork or a switch of stacks; counts are "
            "exact, but some callers and times are missing",
            text_count(unmatched).text, plural(unmatched));
    uint64_t ends = context.drain->unmatched_span_ends;
    if (ends)
        notes_add(notes, 0,
                  "%s span end%s found no open span of that name; a span ends at the latest with "
                  "the function that began it",
                  text_count(ends).text, plural(ends));
    bool ends_attachment =
        context.control->toggles.is_finished && context.drain->config->options.pids.count;
    if (context.control->toggles.times_ns.count > ends_attachment &&
        context.store->registry.thread_count)
        notes_add(notes, 0, "recording was off for part of the run, and those calls are left out");
}
