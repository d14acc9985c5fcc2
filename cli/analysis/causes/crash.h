// What each thread was doing when a signal killed the program.
#pragma once

#include "query/query.h"

enum { CRASH_FINISHED_CALLS = 5 };

// A run of open calls of one function is one of these.
struct crash_call {
    uint32_t function;
    uint64_t count;
    uint64_t total_ns; // Of the outermost.
};

typedef VEC(struct crash_call) crash_call_vec;

struct crash_thread {
    uint32_t thread;
    uint64_t quiet_ns;       // From its last call or return to the end.
    crash_call_vec open;     // Innermost first.
    crash_call_vec finished; // Latest first.
};

struct crash {
    int signal;                       // 0 if the program was not killed.
    VEC(struct crash_thread) threads; // Those with open calls, the latest to be active first.
};

// The query must have no filters. Only the ends of the threads are read.
void crash_init(struct crash *crash, const struct query *query);
void crash_fini(struct crash *crash);
