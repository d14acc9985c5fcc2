// Numbers the processes and threads of a recording, and writes their records.
#pragma once

#include "trace/writer.h"

struct registry {
    struct writer *writer;
    uint32_t process_count;
    uint32_t thread_count;
};

// A thread gets its id only once it has something to store, so idle ones cost the trace nothing.
struct thread_info {
    uint32_t id; // 0 until then.
    uint32_t process;
    uint32_t tid;
    char name[16]; // As long as the kernel's.
};

// Gives its id.
uint32_t registry_add_process(struct registry *registry, const struct process_record *process);

// Gives its id, which it gets now if it has none yet.
uint32_t registry_thread_id(struct registry *registry, struct thread_info *thread);

// `name` is cut to fit, and need not end within that.
void registry_name_thread(struct registry *registry, struct thread_info *thread, const char *name);
