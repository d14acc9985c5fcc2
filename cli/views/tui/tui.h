// The terminal view: report, graph and replay.
#pragma once

#include "views/tui/pane.h"

// Runs until the user quits. Fails if there is no terminal that it can use.
struct error *tui_run(struct query *query, const struct tui_options *options);
