// The live processes of a recording, and the rounds in which they are served.
#pragma once

#include "record/attach/attach.h"
#include "record/process.h"
#include "record/programs.h"
#include "record/rounds.h"
#include "record/sample/sampler.h"
#include "record/shm/poller.h"

struct processes {
    struct pipeline_context context;
    struct shm *shm;
    struct poller *poller;
    struct programs *programs;
    struct sampler *sampler;   // Or NULL. If there is one, it registers the processes and threads.
    struct attacher *attacher; // Or NULL.
    process_vec items;
    struct map ring_owners; // The id of the process that last got the ring at a page.
    struct rounds rounds;
    uint64_t scan_due_ns; // When all rings are to be looked at again.
    bool has_scanned;     // They were in the last round.
    uint32_t last_id;
    uint64_t flushed_ns;
    uint64_t counts_due_ns;
    unsigned stuck_flushes[MAILBOX_COUNT];
};

void processes_init(struct processes *processes, struct pipeline_context context, struct shm *shm,
                    struct poller *poller, struct programs *programs, struct sampler *sampler);

// Answers every request, and drains the rings that are ready; now and then, all.
void processes_serve_ready(struct processes *processes);

// Drains every ring, answers every request, and finishes the processes that have exited.
void processes_serve(struct processes *processes);

void processes_note_exit(struct processes *processes, uint32_t id);

// Whether any is still there, or a child that one has forked and that has made no call yet.
bool processes_any_alive(const struct processes *processes);

// Passes a signal to every live process but those in the process group `except`.
void processes_signal(const struct processes *processes, int number, pid_t except);

// Takes what is left in the rings, and finishes every process.
void processes_finish(struct processes *processes);

// Writes out all that has been drained, and gives the time up to which that is everything.
// `with_stacks` has even idle threads write their open calls.
uint64_t processes_flush(struct processes *processes, bool with_stacks);

// Swaps the code map's rules with these, which are new.
void processes_change_rules(struct processes *processes, struct filter_rules *rules);
