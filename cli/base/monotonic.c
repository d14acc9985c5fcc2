#include "base/monotonic.h"

#include "base/files.h"

// See time_namespaces(7).
int64_t monotonic_lead_ns(pid_t pid)
{
    static const char label[] = "monotonic";
    AUTO_FREE char *path = string_format("/proc/%d/timens_offsets", pid);
    AUTO_FREE char *text = file_text(path);
    char *numbers = text ? strstr(text, label) : NULL;
    if (!numbers)
        return 0;
    int64_t seconds = strtoll(numbers + strlen(label), &numbers, 10);
    return seconds * 1000000000 + strtoll(numbers, NULL, 10);
}
