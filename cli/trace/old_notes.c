#include "trace/old_notes.h"

#include <string.h>

bool old_note_is_gap(const char *text)
{
    static const char *const phrases[] = {
        "was not traced: an exec cleared the environment",
        "was not traced: it had no descriptor or memory to spare",
        "' are not traced: RTLD_DEEPBIND",
        "' are not traced: dlmopen",
        "' is a 32-bit program",
        "' is for another CPU",
        "' is statically linked",
        "' is setuid or setgid",
        "' defines the hooks itself",
        "' is from another version of ftrace-c",
        "were still running when the recording ended",
        "the program overwrote the tracer's buffers",
        "could not be patched: there was no memory",
        "are not traced: the code could not be changed",
        "samples were lost, as the recorder fell behind",
        "the kernel held the sampling back",
        NULL,
    };
    for (const char *const *phrase = phrases; *phrase; phrase++)
        if (strstr(text, *phrase))
            return true;
    return false;
}
