// Looks up source lines, and which alias names a function, on a thread of its own. A large unit of
// DWARF takes so long to read that the program would otherwise fill its rings and wait.
#pragma once

#include <pthread.h>

#include "symbols/sources.h"
#include "trace/writer.h"

struct lookup {
    const struct binary *binary;
    struct sources **sources; // Made when it is first needed. Only that thread may touch it.
    uint32_t id;
    struct function_record record;
    char *defined; // The alias that takes the place of its symbol, or NULL.
};

// A zeroed one is ready.
struct srcline {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool started;
    bool closing;
    VEC(struct lookup) lookups;
    size_t done;
    size_t written;
};

void srcline_add(struct srcline *srcline, struct lookup lookup);

// Writes anew the records of the functions whose source has been found since the last time.
void srcline_write(struct srcline *srcline, struct writer *writer);

// Waits for the rest, and writes them too.
void srcline_finish(struct srcline *srcline, struct writer *writer);
