// The program's seccomp filters, as far as they are known.
//
// A filter may kill the program for a system call of the runtime's. So the runtime keeps a copy of
// each filter and runs it first, and a call that it would not allow fails without being made.
// Filters are taken to hold for every thread. They are kept as a variable of the environment, as
// they outlast an exec.
#pragma once

#include <linux/filter.h>

#include "base/runtime.h"

#define SANDBOX_VARIABLE "FTRACE_C_SANDBOX"

// The variable's entry, or NULL if there is no filter. It is never freed.
extern const char *_Atomic sandbox_entry INTERNAL;

// Stands for strict mode, and for a filter that could not be kept.
#define SANDBOX_FORBIDS_ALL SANDBOX_VARIABLE "=,"

size_t sandbox_entry_size(const char *entry, const struct sock_fprog *filter);

// Writes `entry`, which may be NULL, with one more filter. That need not be valid.
void sandbox_extend(char *to, const char *entry, const struct sock_fprog *filter);

// 0 if an entry's filters allow a system call, else what it is to fail with.
long sandbox_judge(const char *entry, long number, const long arguments[6]);
