// A value as C would name it: `c->cmd->name`, `*count`, `table[2].size`. It begins with a
// parameter, `retval`, a member of `this` or a global. `.` and `->` both go through a pointer.
#pragma once

#include "base/error.h"
#include "record/values/operand.h"

struct error *expression_check(const char *text);
// Its first name, as a new string.
char *expression_root(const char *text);

// `known` must be from DWARF. `has_root` says whether anything has its first name.
struct error *expression_evaluate(const char *text, const struct signature *known,
                                  struct operand *operand, bool *has_root);
