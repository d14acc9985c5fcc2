// The parts of one recording, and how they are put together before the program starts.
#pragma once

#include "record/control.h"
#include "record/processes.h"
#include "record/recorder.h"
#include "record/shm/listener.h"
#include "record/target/explain.h"
#include "record/target/launch.h"
#include "record/target/preload.h"

struct recorder {
    struct program program;
    struct preload preload;
    struct preload auditor; // Only for -P.
    struct signals signals;
    struct shm shm;
    struct listener listener;
    struct poller poller;
    struct notes notes;
    struct explainer explainer;
    struct pipeline pipeline;
    struct processes processes;
    struct retention retention;
    struct control control;
    unsigned mode; // A set of enum run_mode.
    bool needs_hooks;
    pid_t program_pid;
    pid_t child; // 0 once it has exited.
    int wait_status;
    bool has_descendants;
    bool told_to_stop;
    uint64_t deadline_ns; // For the descendants, once the child has exited.
};

// A recorder that holds nothing yet.
#define RECORDER_EMPTY                                                                             \
    {                                                                                              \
        .signals.fd = -1, .shm.fd = -1, .listener.fd = -1, .control = {                            \
            .socket.fd = -1,                                                                       \
            .stopper = -1                                                                          \
        }                                                                                          \
    }

// Gets everything ready to launch `argv`. Call recorder_fini() even if it fails.
struct error *recorder_init(struct recorder *recorder, char *const *argv,
                            const struct record_options *options,
                            const struct filter_options *filters, struct output *output);

// Begins the trace with what is known of the run.
void recorder_write_run(struct recorder *recorder, const char *filters, const string_vec *count_in);

void recorder_fini(struct recorder *recorder);
