// What the reading library leaves to the program that uses it. Any member may be NULL.
//
// The library knows no command-line flag. A message names a setting in braces, as in "{range} takes
// one trace", and the host's `terms` say what its users call that.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct term {
    const char *name; // With its braces.
    const char *text; // It has no '%'.
};

struct host {
    const struct term *terms; // Ends with a zeroed one.
    // Called from any thread: with `done` at 0 when a walk starts, and with both at 0 at its end.
    void (*show_progress)(uint64_t done, uint64_t total);
    // Gives a file that can be read out of order, for the trace that is named "-".
    struct error *(*open_input)(int *fd);
    // For the catalog of a trace; see selector.h.
    bool (*is_inlined)(const void *trace, const char *name);
    void (*allow_more_files)(void); // Before several traces are opened at once.
    void (*out_of_memory)(void);    // Outside any memory_guard(). It must not return.
};

// Set it before any thread starts.
extern struct host host;
