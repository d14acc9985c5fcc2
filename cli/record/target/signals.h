// Signals sent to the recorder are meant for the program, and must reach it exactly once.
//
// One sent to the whole process group, as Ctrl-C is, has reached it already, and nothing in the
// signal says so. So a witness process in the group, which nobody addresses by pid, is asked
// whether it got the signal too.
#pragma once

#include <signal.h>

#include "base/error.h"

struct signals {
    int fd;              // A signalfd.
    unsigned unanswered; // Questions to the witness.
    int witness_fd;
    pid_t witness;
    sigset_t original_mask;
    struct sigaction original_child_action;
};

// Blocks the signals. Call it while there is one thread.
struct error *signals_init(struct signals *signals);
void signals_fini(struct signals *signals);

// Gives the calling process the mask and actions that the recorder started with.
void signals_restore(const struct signals *signals);

// The next signal, or 0. `to_group` says whether the recorder's whole process group got it.
int signals_next(struct signals *signals, bool *to_group);
