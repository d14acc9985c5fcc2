#include "record/code/perf_counters.h"

#include <cpu.h>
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
    spec.attr.read_format = PERF_FORMAT_GROUP;
    if (event->adds_one) {
        spec.method = PERF_COUNTER_RING;
        spec.attr.sample_period = 1;
    } else if (event->uses_pmc) {
        spec.method = PERF_COUNTER_PMC;
        spec.attr.config1 = cpu_ask_for_user_reads(attr.config1);
        specs->corrected |= 1U << specs->counter_count;
        for (uint32_t i = specs->count; i-- > 0;)
            if (specs->items[i].method == PERF_COUNTER_PMC &&
                pmu_group_of(&specs->items[i].attr) == pmu_group_of(&attr))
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
        VEC_PUSH(&remarks, coverage_init(&counters->coverages[specs->counter_count], event));
    VEC_PUSH(&counters->remarks, strings_join(&remarks, "; "));
    VEC_EACH(attr, &event->attrs)
        add_perf_counter(specs, event, *attr);
    specs->counter_count++;
    return NULL;
}

// Where user reads are off, a page may still claim them; then no event has a register's number.
static void choose_reading(struct perf_counters *counters, const id_vec *fds)
{
    struct perf_counter_specs *specs = &counters->specs;
    bool is_allowed = true;
    bool has_index = false;
    specs->reading_bits = 64;
    for (uint32_t i = 0; i < specs->count; i++) {
        if (specs->items[i].method != PERF_COUNTER_PMC)
            continue;
        struct perf_event_mmap_page *page =
            mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, (int)fds->items[i], 0);
        is_allowed &=
            page != MAP_FAILED && page->cap_user_rdpmc && cpu_reading_bits(page->pmc_width);
        if (is_allowed) {
            has_index |=
                page->index || (specs->items[i].on_some_cores && CPU_PAGE_TELLS_OF_USER_READS);
            specs->reading_bits = MIN(specs->reading_bits, cpu_reading_bits(page->pmc_width));
        }
        if (page != MAP_FAILED)
            munmap(page, getpagesize());
    }
    bool needs_kernel = false;
    VEC_EACH(event, &counters->events)
        needs_kernel |= event->is_derived;
    if (!specs->corrected || (is_allowed && has_index && !needs_kernel))
        return;
    for (uint32_t i = 0; i < specs->count; i++)
        if (specs->items[i].method == PERF_COUNTER_PMC)
            specs->items[i].method = PERF_COUNTER_READ;
    if (!needs_kernel)
        counters->slowness =
            string_copy("user reads of the hardware counters are off, so each call costs system "
                        "calls; turn them on with '" CPU_USER_READS_COMMAND "' as root");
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
        uint64_t group[1 + PERF_COUNTER_LIMIT];
        if (fd < 0 || read((int)fds.items[spec->leader], group, sizeof group) <= 0)
            return error_new("event '%s': too many hardware events for one group on this CPU; "
                             "record the rest in another run" CPU_REGISTER_ADVICE,
                             name);
    }
    choose_reading(counters, &fds);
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
    free(counters->slowness);
    for (size_t i = 0; i < COUNTER_LIMIT; i++)
        coverage_fini(&counters->coverages[i]);
    perf_close_all(&counters->fds);
}

uint64_t perf_counters_locate(const struct perf_counters *counters, uint32_t index, int maps_fd)
{
    if (index >= counters->specs.count || !counters->specs.items[index].has_variable)
        return 0;
    uint64_t start = proc_find_file(maps_fd, counters->variables[index].inode);
    return start ? start + counters->variables[index].from_start : 0;
}
