// The socket at which a process gets the session if it cannot open that through /proc. A caller
// must be a descendant of the recorder and know the password, so no other user or process can.
#pragma once

#include <ftrace-c/session.h>
#include <sys/types.h>

#include "base/error.h"

struct listener {
    int fd;
    struct session_key key;
};

// Fills the text with hexadecimal ones.
struct error *random_digits(char *digits, size_t count);

// Opens an abstract socket for messages.
struct error *socket_listen(const char *name, size_t size, int *fd);

struct error *listener_open(struct listener *listener);

// The next connection from a descendant, or -1. Others are turned away.
int listener_accept(const struct listener *listener);

// Reads a caller's message. False unless it has the password.
bool listener_receive(const struct listener *listener, int caller, struct hello *hello);

void listener_welcome(const struct listener *listener, int caller, int memfd);
