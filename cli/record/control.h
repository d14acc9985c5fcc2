// What is done to a recording while it runs: the orders of `ftrace-c ctl`, and snapshots.
#pragma once

#include "record/control_socket.h"
#include "record/processes.h"
#include "record/store/retention.h"

// Set the first five, and zero the rest but for `control.fd` and `stopper`, which start at -1.
struct steering {
    struct processes *processes;
    struct keeper *keeper;
    unsigned mode;
    struct filter_options filters; // Those in force.
    pid_t program_pid;
    struct control control;
    int stopper;              // A caller who waits for the trace to be complete.
    VEC(struct order) orders; // They own patterns that are in force.
};

// Reads a caller's order, carries it out and answers.
void steering_obey(struct steering *steering, int caller);

// Turns recording, after all that has happened so far.
void steering_turn(struct steering *steering, enum turn which);

// Takes a snapshot, if the program has asked for one. Call it after each round.
void steering_serve(struct steering *steering);

// Takes no more orders. Call it once the trace is complete.
void steering_close(struct steering *steering);
void steering_fini(struct steering *steering);
