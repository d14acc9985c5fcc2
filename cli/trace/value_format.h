// Values as a program would write them. Every result is a new, printable string.
#pragma once

#include "trace/datum.h"
#include "trace/names.h"

// `names` are the trace's; without them, a function shows as '?'.
char *format_datum(const struct parameter_record *parameter, struct datum datum,
                   const struct name *names, size_t name_count);

// A call's arguments, without the parentheses; or its result.
char *format_values(const parameter_vec *parameters, bool of_result, const byte_vec *bytes,
                    const struct name *names, size_t name_count);
