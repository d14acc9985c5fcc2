#include "trace/registry.h"

uint32_t registry_add_process(struct registry *registry, const struct process_record *process)
{
    writer_record(registry->writer, RECORD_PROCESS, ++registry->process_count, process);
    return registry->process_count;
}

static void write_thread(struct registry *registry, struct thread_info *thread)
{
    writer_record(registry->writer, RECORD_THREAD, thread->id,
                  &(struct thread_record){
                      .process = thread->process, .tid = thread->tid, .name = thread->name});
}

uint32_t registry_thread_id(struct registry *registry, struct thread_info *thread)
{
    if (!thread->id) {
        thread->id = ++registry->thread_count;
        write_thread(registry, thread);
    }
    return thread->id;
}

void registry_name_thread(struct registry *registry, struct thread_info *thread, const char *name)
{
    if (strncmp(thread->name, name, sizeof thread->name - 1) == 0)
        return;
    *stpncpy(thread->name, name, sizeof thread->name - 1) = 0;
    if (thread->id)
        write_thread(registry, thread);
}
