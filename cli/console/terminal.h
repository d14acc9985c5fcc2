// Standard output, with colour and a pager when it is a terminal.
#pragma once

#include "console/options.h"
#include "console/out.h"

enum color_mode { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

struct terminal_options {
    int color; // An enum color_mode.
    bool no_pager;
};

extern const struct option_group terminal_option_group;

bool terminal_has_color(const struct terminal_options *options);

// The pager takes over the screen, so open this only when the output is ready to be written.
struct out *terminal_open(const struct terminal_options *options);

// Frees `out` and waits for the pager.
struct error *terminal_close(struct out *out);
