// What this machine allows, and what is instrumented in a program, without running it.
#pragma once

#include "console/out.h"

// Both return whether tracing would work.
bool check_machine(struct out *out);
bool check_program(const char *path, struct out *out);
