// One recording, from starting the program to the last byte of the trace.
#pragma once

#include "record/code/config.h"
#include "record/outcome.h"
#include "record/store/output.h"

// Runs `argv`, or attaches to the options' processes, and writes the trace. Fails only if it cannot
// begin. With `keeps_streams`, the recorder holds on to its standard input and output.
struct error *record_program(char *const *argv, const struct record_options *options,
                             const struct filter_options *filters, struct staged_file *output,
                             bool keeps_streams, struct recording *result);
