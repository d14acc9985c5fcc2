#include "perf/coverage.h"

#include "perf/open.h"

char *coverage_init(struct coverage *coverage, const struct event_spec *event)
{
    const struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                          .config = PERF_COUNT_SW_TASK_CLOCK,
                                          .exclude_kernel = true,
                                          .exclude_hv = true,
                                          .disabled = true,
                                          .inherit = true,
                                          .enable_on_exec = true};
    AUTO(strings_fini) string_vec names = {0};
    VEC_PUSH(&coverage->fds, perf_open(&clock, 0, -1));
    VEC_EACH(attr, &event->attrs) {
        char *name = pmu_of(attr);
        if (!name)
            continue;
        VEC_PUSH(&names, name);
        AUTO(vec_fini) id_vec cpus = pmu_cpus(name);
        VEC_EACH(cpu, &cpus) {
            int fd = perf_open_on(&clock, 0, (int)*cpu);
            if (fd >= 0)
                VEC_PUSH(&coverage->fds, fd);
        }
    }
    AUTO_FREE char *list = strings_join(&names, " and ");
    return string_format("on the cores of %s only", *list ? list : "one type");
}

void coverage_fini(struct coverage *coverage)
{
    perf_close_all(&coverage->fds);
}

char *coverage_describe(const struct coverage *coverage)
{
    uint64_t sums_ns[2] = {0};
    VEC_EACH(fd, &coverage->fds) {
        uint64_t ns = 0;
        if (read((int)*fd, &ns, sizeof ns) != sizeof ns)
            return NULL;
        sums_ns[fd != coverage->fds.items] += ns;
    }
    return *sums_ns ? string_format("which had %.0f%% of the CPU time",
                                    100 * (double)MIN(sums_ns[1], *sums_ns) / (double)*sums_ns)
                    : NULL;
}
