// The standard streams: colour, a pager and progress where they are a terminal.
#pragma once

#include "console/options.h"

enum color_mode { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

struct terminal_options {
    int color; // An enum color_mode.
    bool no_pager;
};

extern const struct option_group terminal_option_group;

bool terminal_has_color(const struct terminal_options *options);

// The pager takes over the screen, so open this only when the output is ready to be written.
struct out *terminal_open(const struct terminal_options *options);

// Frees `out`, waits for the pager, and then writes the footers.
struct error *terminal_close(struct out *out);

// A percentage on stderr, shown only on a terminal and only once work has taken a while.
void terminal_show_progress(uint64_t done, uint64_t total);
// For good, as something else has taken the screen.
void terminal_hide_progress(void);

// Copies standard input to a file without a name, as a pipe cannot be read out of order.
struct error *terminal_save_input(int *copy);
