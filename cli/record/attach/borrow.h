// Calling functions in a running process, on one of its threads.
//
// The thread's state goes into a signal frame on its stack, and a stub in the spare end of some
// module's last page makes each call. The stub ends by returning from that "signal". The recorder
// catches the thread before that, but if it has died, the thread restores itself.
#pragma once

#include "record/attach/image.h"

struct borrowed {
    struct image *image;
    struct chore chore;
    struct tracee thread;
    struct tracee original;
    struct vector_state vectors;
    uint64_t mask;
    uint64_t stub;    // 0 unless a thread is borrowed.
    byte_vec covered; // What the stub has taken the place of.
    uint64_t frame;
    uint64_t scratch;     // SCRATCH_BYTES for arguments.
    uint64_t system_call; // libc's syscall().
    uint64_t errno_place;
    int saved_errno;
};

enum { SCRATCH_BYTES = 256 };

// Stops a thread where it holds none of the loader's locks and none of the allocator's.
struct error *borrow_find_thread(struct image *image, struct chore chore, struct tracee *thread);

// Takes over a stopped thread, whatever comes of it.
struct error *borrow_begin(struct borrowed *it, struct image *image, struct chore chore,
                           struct tracee *thread);

// Gives -1 if the thread has gone.
int64_t borrow_call(struct borrowed *it, uint64_t function,
                    const uint64_t arguments[CALL_ARGUMENTS]);

#define BORROW_CALL(it, function, ...)                                                             \
    borrow_call(it, function, (const uint64_t[CALL_ARGUMENTS]){__VA_ARGS__})

// Gives the thread back its state, with its errno, and lets it go. A zeroed one is left alone.
void borrow_end(struct borrowed *it);
