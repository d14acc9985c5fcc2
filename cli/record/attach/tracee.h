// One thread under ptrace. If the recorder dies, the kernel lets it go on from the state that it is
// in, so every step here leaves one that is sound.
//
// The kernel does not discard a traced thread's ignored signals, but may wake an untraced thread
// for them, whose wait then fails. SIGCHLD is the common one. So a thread that has children is
// stopped last, and let go first.

#pragma once

#include "record/attach/registers.h"

struct tracee {
    pid_t pid;
    pid_t tid;
    enum { TRACEE_GONE, TRACEE_RUNNING, TRACEE_STOPPED } state; // A gone one may only be let go.
    bool is_in_group_stop;      // SIGSTOP or its like has stopped its process.
    bool is_clear;              // For hold_clear().
    struct registers registers; // As of its latest stop.
    struct interruption interruption;
};

// What the recorder must go on doing while it waits for a thread, which may be waiting for it.
struct chore {
    void (*run)(void *context);
    void *context;
};

// Call it before stopping any thread of a process: see registers_note_call().
void tracees_observe(pid_t pid);

// Asks it to stop. Gives 0 or an errno.
int tracee_seize(struct tracee *tracee, pid_t pid, pid_t tid);

// Whether it has stopped or gone by now. A wait that the stop has cut short will go on afterwards.
bool tracee_poll(struct tracee *tracee);

// Waits for that. False if it has gone.
bool tracee_await(struct tracee *tracee, struct chore chore);

// Lets a stopped one run for a moment, and asks it to stop again.
void tracee_nudge(struct tracee *tracee);

// Whether it is in a system call that only waits, and so not in one of libc's own locks.
bool tracee_is_waiting(const struct tracee *tracee);

// Runs it until it makes the system call that ends at `address`, gives that call's first argument,
// and stops it after that call.
bool tracee_run_to(struct tracee *tracee, uint64_t address, struct chore chore, uint64_t *argument);

void tracee_let_go(struct tracee *tracee, struct chore chore);
