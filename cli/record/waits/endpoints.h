// What a report says of a descriptor: its name, and the channels that link it to other threads.
#pragma once

#include <ftrace-c/followed.h>
#include <ftrace-c/format.h>

#include "base/map.h"

// A channel is known by a key, which both of its ends can work out. 0 is none.
struct endpoint {
    enum wait_kind kind;
    bool is_stored; // A file or a disk, which has its data without anyone's help.
    uint64_t in;    // What it reads from or accepts.
    uint64_t out;   // What it writes or connects to.
    bool is_vague;  // Other sockets may have the same keys.
};

// The sockets that were made as pairs. A zeroed one is empty.
struct socket_pairs {
    struct map peers; // From an inode to an inode.
};

void socket_pairs_add(struct socket_pairs *pairs, const struct report *report);

struct endpoint endpoint_of(const struct report *report, const struct socket_pairs *pairs,
                            uint32_t process);
// Its path, its pipe, or the address of its peer or else its own.
char *endpoint_name(const struct report *report);

// The key of something that is known by two numbers. Keys are even.
enum channel_space { OF_INODE, OF_COUNTER, OF_LISTENER, OF_CONNECTION, OF_THREAD, OF_CHILD };
uint64_t channel_key(enum channel_space space, uint64_t first, uint64_t second);
