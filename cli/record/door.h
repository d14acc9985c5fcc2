// The socket at which new process images join. A caller must be a descendant of the recorder and
// know the password, so no other user or process can.
#pragma once

#include <ftrace-c/session.h>
#include <sys/types.h>

#include "base/error.h"

struct door {
    int fd;
    struct session_key key;
};

struct error *door_open(struct door *door);

// The next connection from a descendant, or -1. Others are turned away.
int door_accept(const struct door *door);

// Reads a caller's message. False unless it has the password.
bool door_hear(const struct door *door, int caller, struct hello *hello, pid_t *pid);

void door_welcome(const struct door *door, int caller, pid_t pid, int memfd);
