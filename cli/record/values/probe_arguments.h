// What to fetch for the arguments of a static probe.
#pragma once

#include "symbols/sdt.h"
#include "symbols/signature.h"

// Places whose keys are the same can stand for one function in a trace.
char *probe_arguments_key(const struct binary *binary, const struct sdt_site *site);

// Fills an empty signature.
void probe_arguments_describe(const struct binary *binary, const struct sdt_site *site,
                              struct signature *signature);
