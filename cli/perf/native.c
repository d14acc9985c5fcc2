#include <perfmon/pfmlib.h>

#include "perf/sources.h"

// perfmon/pfmlib_perf_event.h would bring its own copy of linux/perf_event.h. This is its
// pfm_perf_encode_arg_t, whose size the library checks.
struct encoding {
    struct perf_event_attr *attr;
    char **full_name;
    size_t size;
    int index;
    int cpu;
    int flags;
    int padding;
};

// Its "perf" PMU repeats the kernel's names, and would read every tracepoint at the start.
static bool start_library(void)
{
    static bool tried;
    static bool ready;
    if (!tried) {
        bool had_choice = getenv("LIBPFM_DISABLED_PMUS");
        setenv("LIBPFM_DISABLED_PMUS", "perf,", false);
        ready = pfm_initialize() == PFM_SUCCESS;
        if (!had_choice)
            unsetenv("LIBPFM_DISABLED_PMUS");
    }
    tried = true;
    return ready;
}

struct error *native_find(const char *name, struct event_spec *event)
{
    if (!start_library() || !*name)
        return NULL;
    struct perf_event_attr attr = {.size = sizeof attr};
    struct encoding encoding = {&attr, .size = sizeof encoding};
    int result = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT,
                                           &encoding);
    if (result == PFM_ERR_NOTFOUND || result == PFM_ERR_INVAL)
        return NULL;
    if (result != PFM_SUCCESS)
        return error_new(
            "%s; 'ftrace-c list %.*s' shows its forms", pfm_strerror(result),
            (int)(strrchr(name, ':') ? (size_t)(strrchr(name, ':') - name) : strlen(name)), name);
    VEC_PUSH(&event->attrs, {.type = attr.type,
                             .config = attr.config,
                             .config1 = attr.config1,
                             .config2 = attr.config2,
                             .exclude_user = attr.exclude_user,
                             .exclude_kernel = attr.exclude_kernel});
    pfm_event_info_t info = {.size = sizeof info};
    pfm_pmu_info_t pmu = {.size = sizeof pmu};
    AUTO(vec_fini) id_vec hybrid = pmu_hybrid_types();
    event->has_privileges = attr.exclude_user || attr.exclude_kernel;
    event->uses_pmc = pfm_get_event_info(encoding.index, PFM_OS_PERF_EVENT, &info) == PFM_SUCCESS &&
                      pfm_get_pmu_info(info.pmu, &pmu) == PFM_SUCCESS &&
                      pmu.type == PFM_PMU_TYPE_CORE;
    event->on_some_cores = event->uses_pmc && hybrid.count;
    return NULL;
}

// An event that has unit masks is listed once with each.
static void list_event(struct event_lister lister, const pfm_pmu_info_t *pmu, int index)
{
    pfm_event_info_t info = {.size = sizeof info};
    if (pfm_get_event_info(index, PFM_OS_NONE, &info) != PFM_SUCCESS)
        return;
    AUTO_FREE char *name = string_format("%s::%s", pmu->name, info.name);
    bool has_masks = false;
    for (int i = 0; i < info.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        AUTO_FREE char *masked = string_format("%s:%s", name, mask.name);
        lister.offer(lister.context, masked, "native", mask.desc);
        has_masks = true;
    }
    if (!has_masks)
        lister.offer(lister.context, name, "native", info.desc);
}

static bool is_present(pfm_pmu_t id, pfm_pmu_info_t *pmu)
{
    *pmu = (pfm_pmu_info_t){.size = sizeof *pmu};
    return start_library() && pfm_get_pmu_info(id, pmu) == PFM_SUCCESS && pmu->is_present &&
           pmu->type == PFM_PMU_TYPE_CORE;
}

void native_list(struct event_lister lister)
{
    pfm_pmu_info_t pmu;
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++)
        for (int index = is_present(id, &pmu) ? pmu.first_event : -1; index != -1;
             index = pfm_get_event_next(index))
            list_event(lister, &pmu, index);
}

// Every Intel CPU has the few architectural events.
bool native_knows_cpu(void)
{
    pfm_pmu_info_t pmu;
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++)
        if (id != PFM_PMU_INTEL_X86_ARCH && is_present(id, &pmu))
            return true;
    return false;
}
