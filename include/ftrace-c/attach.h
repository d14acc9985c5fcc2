// What the recorder needs of a runtime that it has loaded into a running process.
//
// Such a runtime changes nothing of the program's itself. It lists the changes, and the recorder
// makes them, and takes them back, while every thread is stopped. The lists are in the process, so
// that a later recorder can clear up after one that was killed.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum { CHANGE_BYTES = 12 };

struct change {
    uint64_t address;
    uint8_t size_bytes;
    uint8_t is_detour; // It replaces filling, so a thread at its very start is inside it.
    uint8_t old[CHANGE_BYTES];
    uint8_t new[CHANGE_BYTES];
};

// Memory that the runtime holds until it is released.
struct kept_memory {
    struct kept_memory *next;
    uint64_t start;
    uint64_t size_bytes;
};

// The runtime exports one, as ftrace_c_attachment.
struct attachment {
    uint64_t is_attached; // It was not preloaded. This and the next six outlast a recording.
    uint64_t stub_pool;   // Their destinations follow it.
    uint64_t stub_pool_bytes;
    int64_t thread_offset; // Of each thread's state, from its thread pointer.
    uint64_t thread_bytes;
    uint64_t wrappers; // Code that a thread may return to even after a release.
    uint64_t wrappers_bytes;
    _Atomic uint64_t is_in_use;
    struct kept_memory *_Atomic kept;
    struct change *_Atomic changes; // In the order in which to make them.
    _Atomic uint64_t change_count;
    uint64_t made_count;    // The recorder sets it. Those may be of modules that are gone.
    uint64_t seccomp_level; // Likewise: the highest among its threads when it came.
};

// ftrace_c_attach() joins the session whose memfd is `fd`, and lists the changes. It gives 0 or an
// errno. The filters are a list of words in the session: for each, its length and its instructions.
typedef long attach_function(long fd, uint64_t filters_offset, uint64_t filters_bytes);

// ftrace_c_release() forgets the recording. The changes must be undone, each thread's state zeroed,
// and no thread in the runtime or in its memory. It takes no lock.
typedef void release_function(void);

// A word that the loader has filled in, and that is to lead to the runtime instead.
struct binding {
    uint64_t got_slot; // Each is an address in its file.
    uint64_t function;
};

struct bindings {
    uint64_t count;
    struct binding items[];
};
