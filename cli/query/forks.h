// A forked child is born inside the calls that were open in its parent. Its copies of those are no
// calls, and their time is no part of the parent's. So each gets a function of its own:
//
//     parent   main > spawn                          main: 1 call       spawn: 1 call, 0.2 ms
//     child    main{forked} > spawn{forked} > work   spawn{forked}: no call, 500 ms
//
// The copies are the first events of the child's thread and the bottom of its stack, so a walker
// has only to rename the first few calls that it opens.
#pragma once

#include "base/map.h"
#include "trace/decoder.h"

struct forked_thread {
    id_vec copies;        // Their own functions, outermost first.
    size_t lasting_count; // How many of them outlive the thread's first chunk.
    bool needs_start;
};

struct forks {
    VEC(struct forked_thread) threads; // By id, up to the last that has copies.
    id_vec originals; // Of the functions that are added, in the order of their ids.
    struct map added; // From such an original.
    bool has_unknown; // Some child's copies cannot be told from its calls.
};

// Reads the start of each forked child. New functions get ids after the trace's.
void forks_find(struct forks *forks, struct trace *trace);
void forks_fini(struct forks *forks);

// Whether only a walk from the thread's start can tell a copy from a later call in its place.
bool forks_needs_start(const struct forks *forks, uint32_t thread);

// A counted call knows only its caller's function. If the thread has a copy of that, it is chosen.
uint32_t forks_caller(const struct forks *forks, uint32_t thread, uint32_t function);

// The copies that a walker has still to open.
struct copies_due {
    const uint32_t *next;
    size_t count;
};

struct copies_due forks_copies_in(const struct forks *forks, const struct trace *trace,
                                  struct chunk_range range);

// Gives the copies among the decoder's next events their own functions.
void forks_rename(const struct forks *forks, struct copies_due *due, event_vec *events);
