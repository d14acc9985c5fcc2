// What a descriptor is at this moment. Nothing is remembered, so it may be closed in any way.
#pragma once

#include <ftrace-c/followed.h>

#include "base/runtime.h"

// Does nothing for one that is not open.
void descriptor_describe(struct report *report, int fd);

// The same for the one that a call waits for, if it has only one.
void descriptor_describe_awaited(struct report *report, enum role role, const long *arguments);

// The same for the first that a poll has found ready.
void descriptor_describe_ready(struct report *report, enum role role, const long *arguments);

// Notes what an epoll instance will give for a descriptor.
void descriptor_note_epoll(int epoll, uint64_t data, int fd);

// Reports that two sockets are each other's peers.
void descriptor_describe_pair(struct report *report, const int fds[2]);
