#include "record/code/perf_counters.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/suggest.h"
#include "perf/open.h"
#include "record/target/proc.h"
#include "symbols/inspect.h"

// Looks in the program, then in the libraries that it loads at its start.
static struct error *find_variable(const char *program, const char *name, struct variable *variable,
                                   uint64_t *size_bytes)
{
    AUTO(strings_fini) string_vec paths = {0};
    AUTO(strings_fini) string_vec missing = {0};
    VEC_PUSH(&paths, string_copy(program));
    if (inspect_file(program).is_elf)
        inspect_libraries(program, &paths, &missing);
    AUTO(suggester_fini) struct suggester near = {.typed = name};
    VEC_EACH(path, &paths) {
        AUTO(binary_drop) struct binary *binary = NULL;
        struct stat status;
        error_free(binary_open(open(*path, O_RDONLY | O_CLOEXEC), *path, &binary));
        if (!binary || stat(*path, &status) != 0)
            continue;
        struct symbol symbol = {0};
        TRY(binary_find_symbol(binary, &near, &symbol));
        if (symbol.name) {
            *variable = (struct variable){status.st_ino,
                                          symbol.address - binary_segment_address(binary, PT_LOAD)};
            *size_bytes = symbol.size_bytes;
            return NULL;
        }
    }
    AUTO(free_pointer) char *suggestion = suggester_text(&near, "");
    return error_new("'%s' and its libraries have no symbol '%s'%s", program, name,
                     *suggestion ? suggestion
                                 : "; it must be a global or static one, not stripped");
}

// Watches as much of the variable as one register can.
static struct error *aim_breakpoint(struct event_spec *event, const char *program,
                                    struct variable *variable, string_vec *remarks)
{
    struct perf_event_attr *attr = event->attrs.items;
    uint64_t size_bytes = 0;
    TRY(find_variable(program, event->variable, variable, &size_bytes));
    uint64_t rest = size_bytes - MIN(attr->bp_addr, size_bytes);
    variable->from_start += attr->bp_addr;
    attr->bp_addr = variable->from_start; // Aligned as the true one will be, for trying it.
    if (attr->bp_len)
        return NULL;
    for (attr->bp_len = HW_BREAKPOINT_LEN_8;
         attr->bp_len > MAX(rest, 1) || attr->bp_addr % attr->bp_len;)
        attr->bp_len /= 2;
    if (attr->bp_len < rest)
        VEC_PUSH(remarks, string_format("its first %d bytes only", (int)attr->bp_len));
    return NULL;
}

// Events in registers form one pinned group for each type of core, so that all count all the time.
static uint32_t core_type(const struct perf_event_attr *attr)
{
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    uint32_t type = is_generic ? attr->config >> PERF_PMU_TYPE_SHIFT : attr->type;
    return type ? type : PERF_TYPE_RAW;
}

static void add_meter(struct meter_plans *plans, const struct event_spec *event,
                      struct perf_event_attr attr)
{
    struct meter_plan plan = {attr,         plans->counter_count, METER_READ,
                              plans->count, event->on_some_cores, event->variable != NULL};
    plan.attr.size = sizeof plan.attr;
    if (event->adds_one) {
        plan.method = METER_RING;
        plan.attr.sample_period = 1;
    } else if (event->uses_pmc) {
        plan.method = METER_PMC;
        for (uint32_t i = plans->count; i-- > 0;)
            if (plans->items[i].method == METER_PMC &&
                core_type(&plans->items[i].attr) == core_type(&attr))
                plan.leader = i;
        plan.attr.pinned = plan.leader == plans->count;
    }
    plans->items[plans->count++] = plan;
}

static struct error *add_event(struct meters *meters, struct event_spec *event, const char *program)
{
    struct meter_plans *plans = &meters->plans;
    for (const struct event_spec *other = meters->events.items; other < event; other++)
        if (strcmp(other->name, event->name) == 0)
            return error_new("it is given twice");
    if (plans->count + event->attrs.count > METER_LIMIT)
        return error_new("there are too many events for this CPU's types of core; leave some out");
    AUTO(strings_fini) string_vec remarks = {0};
    if (event->variable)
        TRY(aim_breakpoint(event, program, &meters->variables[plans->count], &remarks));
    bool narrowed = false;
    TRY(probe_event(event, &narrowed, &meters->fds));
    if (narrowed && !event->is_time) // Clocks pay no heed to modes.
        VEC_PUSH(&remarks, string_copy("user mode only, because of perf_event_paranoid"));
    if (event->on_some_cores)
        VEC_PUSH(&remarks, string_copy("on one type of core only"));
    VEC_PUSH(&meters->remarks, strings_join(&remarks, "; "));
    VEC_EACH(attr, &event->attrs)
        add_meter(plans, event, *attr);
    plans->counter_count++;
    return NULL;
}

static bool allows_rdpmc(int fd)
{
    struct perf_event_mmap_page *page =
        mmap(NULL, SESSION_PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);
    bool allowed = page != MAP_FAILED && page->cap_user_rdpmc;
    if (page != MAP_FAILED)
        munmap(page, SESSION_PAGE_BYTES);
    return allowed;
}

// Opens all at once, as each thread will. A pinned group that does not fit reads as empty.
static struct error *try_together(struct meters *meters)
{
    AUTO(probe_close_all) id_vec fds = {0};
    for (uint32_t i = 0; i < meters->plans.count; i++) {
        struct meter_plan *plan = &meters->plans.items[i];
        int fd = probe_open(&plan->attr, 0, plan->leader < i ? (int)fds.items[plan->leader] : -1);
        if (fd >= 0)
            VEC_PUSH(&fds, fd);
        const char *name = meters->events.items[plan->counter].name;
        if (fd < 0 && plan->attr.type == PERF_TYPE_BREAKPOINT && errno == ENOSPC)
            return error_new("event '%s': too many breakpoints for this CPU's registers; record "
                             "the rest in another run",
                             name);
        if (fd < 0 && plan->method != METER_PMC)
            return error_errno("event '%s' cannot be opened", name);
        if (plan->method != METER_PMC)
            continue;
        if (fd < 0 || read((int)fds.items[plan->leader], &(uint64_t){0}, sizeof(uint64_t)) <= 0)
            return error_new("event '%s': too many hardware events for one group on this CPU; "
                             "record the rest in another run, or free a register with 'sysctl "
                             "kernel.nmi_watchdog=0'",
                             name);
        if (!allows_rdpmc(fd))
            plan->method = METER_READ;
    }
    return NULL;
}

struct error *meters_init(struct meters *meters, const string_vec *lists, const char *program)
{
    VEC_EACH(list, lists)
        TRY(events_parse(*list, &meters->events));
    if (meters->events.count > COUNTER_LIMIT)
        return error_new(
            "too many events: %zu, and the limit is %d; record the rest in another run",
            meters->events.count, COUNTER_LIMIT);
    VEC_EACH(event, &meters->events)
        TRY(error_within(add_event(meters, event, program), "event '%s'", event->name));
    return try_together(meters);
}

void meters_fini(struct meters *meters)
{
    events_fini(&meters->events);
    strings_fini(&meters->remarks);
    probe_close_all(&meters->fds);
}

uint64_t meters_locate(const struct meters *meters, uint32_t index, int maps_fd)
{
    if (index >= meters->plans.count || !meters->plans.items[index].has_variable)
        return 0;
    uint64_t start = proc_find_file(maps_fd, meters->variables[index].inode);
    return start ? start + meters->variables[index].from_start : 0;
}
