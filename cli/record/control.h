// What is done to a recording while it runs: the requests of `ftrace-c ctl`, and snapshots.
#pragma once

#include "record/control_socket.h"
#include "record/processes.h"
#include "record/store/retention.h"

struct control {
    struct processes *processes; // NULL until it is started.
    struct retention *retention;
    struct filter_options filters; // Those in force.
    pid_t program_pid;
    struct control_socket socket;
    int stopper;                          // A caller who waits for the trace to be complete.
    VEC(struct control_request) requests; // They own patterns that are in force.
};

// Opens the socket.
struct error *control_init(struct control *control, struct processes *processes,
                           struct retention *retention);

// Reads a caller's request, carries it out and answers.
void control_serve_request(struct control *control, int caller);

// Turns recording on or off, after all that has happened so far.
void control_toggle(struct control *control, enum toggle which);

// Takes a snapshot, if the program has asked for one. Call it after each round.
void control_serve(struct control *control);

// Takes no more requests. Call it once the trace is complete.
void control_close(struct control *control);
void control_fini(struct control *control);
