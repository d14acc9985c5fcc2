// What a program and the libraries that it starts with are like, known before it runs.
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "base/intern.h"
#include "symbols/inspect.h"

struct survey {
    char *path;             // Of the program, or of a script's interpreter.
    struct inspection file; // That file alone. The rest is of its libraries too.
    string_vec libraries;
    bool lacks_libraries;
    bool has_hooks;
    bool loads_libraries;
    bool starts_programs;
    bool uses_libunwind; // The one that is not LLVM's.
    bool has_other_new;  // An `operator new` that is not the C++ library's.
    uint64_t library_tls_bytes;
    bool forbids_auditor; // Then a library would not find its thread-local storage aligned.
};

struct surveys {
    struct intern keys;
    VEC(struct survey *) items;
    pthread_t thread;
    bool has_thread;
    sem_t asked;
    sem_t answered;
    struct listing *listing; // What the thread is to do next, or NULL to end.
};

// Libraries are listed by a child process. Call this before any perf event is opened, as the thread
// that starts those children must have none for them to inherit.
void surveys_init(struct surveys *surveys);
void surveys_fini(struct surveys *surveys);

// Of the program that process `pid` means by `name`; 0 is this process. NULL if it cannot be read.
const struct survey *surveys_get(struct surveys *surveys, pid_t pid, const char *name,
                                 char *const *environment);
