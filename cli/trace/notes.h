// What a recording lost, estimated or left out. Each note goes into the trace at once.
#pragma once

#include "base/intern.h"
#include "trace/writer.h"

struct notes {
    struct writer *writer;
    struct intern texts;
};

static inline void notes_init(struct notes *notes, struct writer *writer)
{
    *notes = (struct notes){.writer = writer};
}

// A note that repeats an earlier one is dropped. Past a limit, so is one that counts no calls.
PRINTF(3) void notes_add(struct notes *notes, uint64_t lost_calls, const char *format, ...);

// The same where calls are missing, and it is not known how many. The trace is then not complete.
PRINTF(2) void notes_add_gap(struct notes *notes, const char *format, ...);

void notes_fini(struct notes *notes);
