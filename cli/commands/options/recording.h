// The options of the commands that run a program. Each group fills in a struct record_options.
#pragma once

#include "console/options.h"
#include "record/recorder.h"

extern const struct option_group record_option_group, patch_option_group, value_option_group,
    extra_option_group, keep_option_group, mode_option_group;

// Counts how often an option is given, in an int.
struct error *parse_repeated(const char *text, void *field);

// Fails unless there is either a program or -p.
struct error *recording_check_subject(const struct record_options *options, const char *command,
                                      size_t operand_count);

// The first four, for a `type` that has a struct record_options as `record`.
// clang-format off
#define RECORDING_OPTION_USES(type)                                                                \
    {&record_option_group, offsetof(type, record)}, {&patch_option_group, offsetof(type, record)}, \
    {&value_option_group, offsetof(type, record)}, {&extra_option_group, offsetof(type, record)}
// clang-format on
