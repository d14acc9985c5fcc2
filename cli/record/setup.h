// The parts of one recording, and how they are put together before the program starts.
#pragma once

#include "record/control.h"
#include "record/processes.h"
#include "record/programs.h"
#include "record/shm/listener.h"
#include "record/target/launch.h"

struct recorder {
    struct record_config config;
    struct program program;
    struct programs programs;
    struct signals signals;
    struct shm shm;
    struct listener listener;
    struct poller poller;
    struct ticker ticker;
    struct notes notes;

    struct code code;
    struct call_paths paths;
    struct joiner joiner;
    struct drain_context drain;
    struct control_state state;
    struct store store;
    struct sampler *sampler; // Or NULL.
    struct processes processes;
    struct retention retention;
    struct control control;
    struct attacher attacher;
    id_vec unattached;             // Those of -p that are yet to get the runtime.
    struct cpu_time attached_time; // Theirs, as last seen.
    char *command;
    uint64_t end_ns; // By --duration.
    uint64_t start_unix_s;
    pid_t program_pid;
    pid_t child; // 0 once it has exited.
    int wait_status;
    bool have_attached_ended;
    bool has_descendants;
    bool told_to_stop;
    uint64_t check_due_ns; // When next to look whether any of them is traced.
    uint64_t deadline_ns;  // For the descendants, once the child has exited.
};

// Gets everything ready to launch `argv`, or to attach. Call recorder_fini() even if it fails.
struct error *recorder_init(struct recorder *recorder, char *const *argv,
                            const struct record_options *options,
                            const struct filter_options *filters, struct staged_file *output);

// Begins the trace with what is known of the run.
void recorder_begin_trace(struct recorder *recorder, const char *filters);

// Writes that record, which takes the place of an earlier one.
void recorder_write_run(struct recorder *recorder, const char *filters, uint64_t call_cost_ps);

void recorder_fini(struct recorder *recorder);
