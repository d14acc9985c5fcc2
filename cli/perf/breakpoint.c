#include <linux/hw_breakpoint.h>

#include "base/values.h"
#include "perf/sources.h"

// Cuts off the end of `text` from its last `sign`, and returns what followed that; or NULL.
static char *cut_from(char *text, char sign)
{
    char *at = strrchr(text, sign);
    if (at)
        *at++ = 0;
    return at;
}

static struct error *take_access(char *text, struct perf_event_attr *attr)
{
    char *colon = strrchr(text, ':');
    attr->bp_type = HW_BREAKPOINT_RW;
    if (!colon || (colon > text && colon[-1] == ':')) // That is part of a C++ name.
        return NULL;
    const char *access = cut_from(text, ':');
    if (strcmp(access, "w") == 0)
        attr->bp_type = HW_BREAKPOINT_W;
    else if (strcmp(access, "x") == 0)
        attr->bp_type = HW_BREAKPOINT_X;
    else if (strcmp(access, "r") == 0)
        attr->bp_type = HW_BREAKPOINT_R;
    else if (strcmp(access, "rw") != 0 && strcmp(access, "wr") != 0)
        return error_new("the access is w, rw or x, and not '%s'", access);
    return NULL;
}

struct error *breakpoint_find(const char *name, struct event_spec *event)
{
    static const char prefix[] = "mem:";
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return NULL;
    AUTO_FREE char *where = string_copy(name + strlen(prefix));
    struct perf_event_attr attr = {.type = PERF_TYPE_BREAKPOINT};
    TRY(take_access(where, &attr));
    const char *size_text = cut_from(where, '/');
    uint64_t size = 0;
    if (size_text && (!scan_number(size_text, &size) || !size || size > 8 || (size & (size - 1))))
        return error_new("the size is 1, 2, 4 or 8, and not '%s'", size_text);
    attr.bp_len = attr.bp_type == HW_BREAKPOINT_X ? sizeof(long) : size;

    uint64_t address = 0;
    if (scan_number(where, &address)) {
        attr.bp_len = attr.bp_len ? attr.bp_len : HW_BREAKPOINT_LEN_4;
    } else {
        const char *offset = cut_from(where, '+');
        address = 0;
        if (!*where || (offset && !scan_number(offset, &address)))
            return error_new("write a breakpoint as mem:SYMBOL[+OFFSET][/SIZE][:ACCESS]");
        event->variable = TAKE(where);
    }
    attr.bp_addr = address;
    VEC_PUSH(&event->attrs, attr);
    event->adds_one = true;
    return NULL;
}
