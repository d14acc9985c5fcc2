// How `ftrace-c ctl` reaches a recorder: an abstract socket, whose name is in the trace. Each end
// makes sure that the other is the same user.
#pragma once

#include "filter/selector.h"

enum order_kind { ORDER_FILTER, ORDER_ON, ORDER_OFF, ORDER_SNAPSHOT, ORDER_STOP, ORDER_STATUS };

// Only -F, -N, -D and -t of its filters count.
struct order {
    int kind;    // An enum order_kind.
    bool clears; // Those four start from nothing.
    struct filter_options filters;
};

extern const struct option_group order_option_group;

void order_fini(struct order *order);

struct control {
    int fd;
    char name[33];
};

struct error *control_open(struct control *control);

// The next connection from the same user, or -1. Others are turned away.
int control_accept(const struct control *control);

// False if the message is none.
bool control_hear(int caller, struct order *order);

// Sends the error, which it frees, or else the text; and hangs up.
void control_answer(int caller, struct error *error, const char *text);

// The other end. The caller frees the answer.
struct error *control_send(const char *name, const struct order *order, char **answer);
