// What /proc says about other processes.
#pragma once

#include <ftrace-c/session.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "symbols/libraries.h"

// Fails unless it shows this process's pid namespace.
struct error *proc_check(void);

// 0 if the process is gone.
pid_t proc_parent(pid_t pid);

// The letter that ps shows, or 0 if it is gone.
char proc_state(pid_t tid);

// Or is exiting: it gives up its memory some time before it is a zombie.
bool proc_has_ended(pid_t tid);

id_vec proc_threads(pid_t pid);

bool proc_has_children(pid_t pid, pid_t tid);
bool proc_shares_memory_with_child(pid_t pid, pid_t tid);

// The first thread, or if that has ended, another. /proc shows the process's memory only through a
// live one.
pid_t proc_live_thread(pid_t pid);

// With that of the children that it has waited for. Zero if it is gone.
struct cpu_time proc_cpu_time(pid_t pid);

// From now on these running processes count as descendants, and so does whatever they start. As
// those may be anyone's, only one that has the memfd with this inode mapped is believed or
// searched. Borrows `pids`.
void proc_adopt(const id_vec *pids, uint64_t session_inode);

// Whether the recorder is an ancestor. Orphans stay its descendants, because it adopts them.
bool proc_is_descendant(pid_t pid);

// The first descendant that is `wanted`, or 0. It looks at every process there is.
pid_t proc_search_descendants(bool (*wanted)(pid_t pid, const void *context), const void *context);

// The descendant that has made a request, in whatever pid namespace; or 0.
pid_t proc_find_asker(const struct asker *asker);

// The last number in a line of its status, such as "Uid"; or 0.
uint32_t proc_status_number(pid_t pid, const char *label);

// 0 for a thread without seccomp. It rises with each filter that the thread takes.
uint64_t proc_seccomp_level(pid_t tid);

// Whether a signal is pending that the thread would catch.
bool proc_has_handler_due(pid_t tid);

// The command line, as a shell would take it. Empty if it cannot be read.
char *proc_command(pid_t pid);

// Access is checked here only, so the descriptor goes on working if the process gives up rights.
int proc_open_maps(pid_t pid);

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t device;
    uint64_t inode; // 0 if no file is behind it.
    bool deleted;
    char *path; // The caller frees it.
    bool is_code;
};

// Takes over `path`, without the mark that the kernel puts after a deleted file's.
void mapping_set_path(struct mapping *mapping, char *path);

static inline bool mapping_is_session(const struct mapping *mapping)
{
    static const char name[] = "/memfd:" SESSION_FILE_NAME;
    return strncmp(mapping->path, name, strlen(name)) == 0;
}

// Gives the first mapping that is `wanted`.
bool proc_search_maps(int maps_fd, bool (*wanted)(const struct mapping *mapping, void *context),
                      void *context, struct mapping *mapping);

bool proc_find_mapping(int maps_fd, uint64_t address, struct mapping *mapping);

// Where a file is first mapped, or 0.
uint64_t proc_find_file(int maps_fd, uint64_t inode);

// The id that a thread has here, from the one that it has in its own pid namespace; or 0.
pid_t proc_find_thread(pid_t pid, pid_t own_tid);

// Opens the very file that is mapped, even if it has been deleted or replaced; or returns -1.
int proc_open_mapped(pid_t pid, const struct mapping *mapping);
