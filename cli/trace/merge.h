// Several traces as one, for the views that add calls up.
#pragma once

#include "trace/trace.h"

// Opens the traces that the names give. A name may be a glob, or "-" for the host's input.
struct error *traces_open(const string_vec *names, struct trace **out);
