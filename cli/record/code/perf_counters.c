#include "record/code/perf_counters.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/suggest.h"
#include "perf/open.h"
#include "record/target/proc.h"
#include "symbols/inspect.h"
#include "symbols/libraries.h"

// Looks in the program, then in the libraries that it loads at its start.
static struct error *find_variable(const char *program, const char *name, struct variable *variable,
                                   uint64_t *size_bytes)
{
    AUTO(strings_fini) string_vec paths = {0};
    AUTO(strings_fini) string_vec missing = {0};
    VEC_PUSH(&paths, string_copy(program));
    if (inspect_file(program).is_elf)
        libraries_list(program, &(struct library_search){0}, &paths, &missing);
    AUTO(suggester_fini) struct suggester near;
    suggester_init(&near, name);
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
    AUTO_FREE char *suggestion = suggester_text(&near, "");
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

static void add_perf_counter(struct perf_counter_specs *specs, const struct event_spec *event,
                             struct perf_event_attr attr)
{
    struct perf_counter_spec spec = {.attr = attr,
                                     .counter = specs->counter_count,
                                     .method = PERF_COUNTER_READ,
                                     .leader = specs->count,
                                     .on_some_cores = event->on_some_cores,
                                     .has_variable = event->variable != NULL};
    spec.attr.size = sizeof spec.attr;
    if (event->adds_one) {
        spec.method = PERF_COUNTER_RING;
        spec.attr.sample_period = 1;
    } else if (event->uses_pmc) {
        spec.method = PERF_COUNTER_PMC;
        for (uint32_t i = specs->count; i-- > 0;)
            if (specs->items[i].method == PERF_COUNTER_PMC &&
                core_type(&specs->items[i].attr) == core_type(&attr))
                spec.leader = i;
        spec.attr.pinned = spec.leader == specs->count;
    }
    specs->items[specs->count++] = spec;
}

static struct error *add_event(struct perf_counters *counters, struct event_spec *event,
                               const char *program)
{
    struct perf_counter_specs *specs = &counters->specs;
    for (const struct event_spec *other = counters->events.items; other < event; other++)
        if (strcmp(other->name, event->name) == 0)
            return error_new("it is given twice");
    if (specs->count + event->attrs.count > PERF_COUNTER_LIMIT)
        return error_new("there are too many events for this CPU's types of core; leave some out");
    AUTO(strings_fini) string_vec remarks = {0};
    if (event->variable)
        TRY(aim_breakpoint(event, program, &counters->variables[specs->count], &remarks));
    bool narrowed = false;
    TRY(perf_try_event(event, &narrowed, &counters->fds));
    if (narrowed && !event->is_time) // Clocks pay no heed to modes.
        VEC_PUSH(&remarks, string_copy("user mode only, because of perf_event_paranoid"));
    if (event->on_some_cores)
        VEC_PUSH(&remarks, string_copy("on one type of core only"));
    VEC_PUSH(&counters->remarks, strings_join(&remarks, "; "));
    VEC_EACH(attr, &event->attrs)
        add_perf_counter(specs, event, *attr);
    specs->counter_count++;
    return NULL;
}

static bool allows_rdpmc(int fd)
{
    struct perf_event_mmap_page *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    bool allowed = page != MAP_FAILED && page->cap_user_rdpmc;
    if (page != MAP_FAILED)
        munmap(page, getpagesize());
    return allowed;
}

// Opens all at once, as each thread will. A pinned group that does not fit reads as empty.
static struct error *try_together(struct perf_counters *counters)
{
    AUTO(perf_close_all) id_vec fds = {0};
    for (uint32_t i = 0; i < counters->specs.count; i++) {
        struct perf_counter_spec *spec = &counters->specs.items[i];
        int fd = perf_open(&spec->attr, 0, spec->leader < i ? (int)fds.items[spec->leader] : -1);
        if (fd >= 0)
            VEC_PUSH(&fds, fd);
        const char *name = counters->events.items[spec->counter].name;
        if (fd < 0 && spec->attr.type == PERF_TYPE_BREAKPOINT && errno == ENOSPC)
            return error_new("event '%s': too many breakpoints for this CPU's registers; record "
                             "the rest in another run",
                             name);
        if (fd < 0 && spec->method != PERF_COUNTER_PMC)
            return error_errno("event '%s' cannot be opened", name);
        if (spec->method != PERF_COUNTER_PMC)
            continue;
        if (fd < 0 || read((int)fds.items[spec->leader], &(uint64_t){0}, sizeof(uint64_t)) <= 0)
            return error_new("event '%s': too many hardware events for one group on this CPU; "
                             "record the rest in another run, or free a register with 'sysctl "
                             "kernel.nmi_watchdog=0'",
                             name);
        if (!allows_rdpmc(fd))
            spec->method = PERF_COUNTER_READ;
    }
    return NULL;
}

struct error *perf_counters_init(struct perf_counters *counters, const string_vec *lists,
                                 const char *program)
{
    VEC_EACH(list, lists)
        TRY(events_parse(*list, &counters->events));
    if (counters->events.count > COUNTER_LIMIT)
        return error_new(
            "too many events: %zu, and the limit is %d; record the rest in another run",
            counters->events.count, COUNTER_LIMIT);
    VEC_EACH(event, &counters->events)
        TRY(error_within(add_event(counters, event, program), "event '%s'", event->name));
    return try_together(counters);
}

void perf_counters_fini(struct perf_counters *counters)
{
    events_fini(&counters->events);
    strings_fini(&counters->remarks);
    perf_close_all(&counters->fds);
}

uint64_t perf_counters_locate(const struct perf_counters *counters, uint32_t index, int maps_fd)
{
    if (index >= counters->specs.count || !counters->specs.items[index].has_variable)
        return 0;
    uint64_t start = proc_find_file(maps_fd, counters->variables[index].inode);
    return start ? start + counters->variables[index].from_start : 0;
}
