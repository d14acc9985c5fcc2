// Where return addresses are, from a binary's call frame information.
#pragma once

#include <ftrace-c/session.h>

#include "symbols/binary.h"

typedef VEC(struct plan_row) plan_row_vec;

// Appends sorted rules that cover every call instruction which has frame information.
void slots_collect(const struct binary *binary, plan_row_vec *rows);
