#include "console/say.h"

#include <stdio.h>

#include "base/text.h"

int log_level;

void say(const char *format, ...)
{
    AUTO_FREE char *message = FORMATTED(format);
    AUTO_FREE char *safe = text_printable(message);
    fprintf(stderr, "ftrace-c: %s\n", safe);
}
