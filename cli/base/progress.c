#include "base/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/monotonic.h"

enum { QUIET_NS = 700000000, REFRESH_NS = 100000000 };

static bool is_hidden;

void progress_hide(void)
{
    is_hidden = true;
}

void progress_init(struct progress *progress, uint64_t total)
{
    bool wanted = total && !is_hidden && isatty(STDERR_FILENO);
    *progress = (struct progress){total, 0, wanted ? monotonic_ns() + QUIET_NS : UINT64_MAX, false};
}

void progress_add(struct progress *progress, uint64_t amount)
{
    if (!progress)
        return;
    uint64_t done = atomic_fetch_add(&progress->done, amount) + amount;
    uint64_t due = progress->next_ns;
    uint64_t now = monotonic_ns();
    if (now >= due && atomic_compare_exchange_strong(&progress->next_ns, &due, now + REFRESH_NS)) {
        progress->shown = true;
        fprintf(stderr, "\rftrace-c: reading, %d%%", (int)(100 * done / progress->total));
    }
}

void progress_fini(struct progress *progress)
{
    if (progress->shown)
        fprintf(stderr, "\r%24s\r", "");
}
