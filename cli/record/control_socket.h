// How `ftrace-c ctl` reaches a recorder: an abstract socket, whose name is in the trace. Each end
// makes sure that the other is the same user.
#pragma once

#include "filter/selector.h"

enum control_kind {
    CONTROL_FILTER,
    CONTROL_ON,
    CONTROL_OFF,
    CONTROL_SNAPSHOT,
    CONTROL_STOP,
    CONTROL_STATUS
};

// Only -F, -N, -D and -t of its filters count.
struct control_request {
    int kind;    // An enum control_kind.
    bool clears; // Those four start from nothing.
    struct filter_options filters;
};

void control_request_fini(struct control_request *request);

struct control_socket {
    int fd;
    char name[33];
};

struct error *control_socket_open(struct control_socket *socket);

// The next connection from the same user, or -1. Others are turned away.
int control_socket_accept(const struct control_socket *socket);

// False if the message is none.
bool control_socket_receive(int caller, struct control_request *request);

// Sends the error, which it frees, or else the text; and hangs up.
void control_socket_answer(int caller, struct error *error, const char *text);

// The other end. The caller frees the answer.
struct error *control_socket_send(const char *name, const struct control_request *request,
                                  char **answer);
