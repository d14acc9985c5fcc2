// Sampling needs nothing from the runtime. The kernel's records tell of each fork, exec, mapping
// and exit, in time order with the samples, so the mappings here are those of the sample's moment:
//
//   perf rings -> merged by time -> unwind the copy of the stack -> function ids -> sampled.h
//
// A full ring loses any kind of record, so a thread may be heard of before its start is.
#include "record/sample/sampler.h"

#include <sys/sysmacros.h>

#include "base/files.h"
#include "base/monotonic.h"
#include "base/text.h"
#include "perf/coverage.h"
#include "perf/open.h"
#include "perf/sampling.h"
#include "record/code/kernel_frames.h"
#include "record/sample/off_cpu.h"
#include "record/sample/sampled.h"
#include "record/sample/stack_names.h"
#include "record/sample/weights.h"
#include "symbols/libraries.h"

struct sampled_process {
    uint32_t id;
    uint32_t thread_count;
    uint32_t parent_pid;
    char *command;
    struct maps maps;
    trampoline_run_vec trampolines;
    bool is_starting; // It has called exec, and no sample has shown the new program yet.
};

struct followed_thread {
    struct sampled_process *process;
    struct thread_info info;
    uint64_t previous_ns;          // Of its latest sample, or its start.
    struct sampled_thread sampled; // Has no writer until the thread has a sample.
    struct off_cpu off;
};

struct sampler {
    struct code_map *code_map;
    struct registry *registry;
    event_spec_vec events;
    id_vec tried_fds;
    struct sample_rings rings;
    struct sampling_record totals;
    uint64_t lost_records;
    bool was_throttled;
    struct map by_tid;                     // To an index in `threads`, plus one.
    VEC(struct followed_thread *) threads; // NULL once one has ended.
    struct namer namer;
    struct named_stack stack;
    struct kernel_frames kernel;
    bool follows_switches;
    byte_vec stack_copy;
    struct weights weights;
    struct coverage coverage;
    char *cores;                  // Those that have the event, if not all do.
    uint32_t cut;                 // A function, made when it is first needed.
    struct map hits_by_place;     // To an index in `hits`, plus one.
    VEC(struct hits_record) hits; // Since they were last written.
};

// The fields of the kernel's records, from linux/perf_event.h.
struct thread_fields {
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct name_fields {
    uint32_t pid, tid;
    char name[];
};

struct mapping_fields {
    uint32_t pid, tid;
    uint64_t start, size_bytes, file_offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

static struct error *open_event(struct sampler *sampler, const char *name)
{
    events_fini(&sampler->events);
    TRY(event_parse_sampled(name, &sampler->events));
    struct event_spec *event = sampler->events.items;
    unsigned precision = event->attrs.items->precise_ip; // Only a sampled event may have it.
    VEC_EACH(attr, &event->attrs)
        attr->precise_ip = 0;
    TRY(error_within(perf_try_event(event, &(bool){0}, &sampler->tried_fds), "%s", name));
    VEC_EACH(attr, &event->attrs)
        attr->precise_ip = precision;
    VEC_EACH(attr, &event->attrs)
        attr->context_switch = sampler->follows_switches;
    TRY(error_within(sampling_open(&sampler->rings, event, sampler->totals.rate_hz), "%s", name));
    sampler->totals.event = event->name;
    sampler->totals.is_time =
        event->is_time || (event->role && strcspn(event->role, ":") == strlen("cycles") &&
                           strncmp(event->role, "cycles", strlen("cycles")) == 0);
    sampler->totals.sees_kernel = !event->attrs.items->exclude_kernel;
    return NULL;
}

struct error *sampler_new(const struct record_options *options, struct code *code,
                          struct registry *registry, struct sampler **out)
{
    AUTO(sampler_drop) struct sampler *sampler = NEW(struct sampler);
    sampler->code_map = &code->map;
    sampler->registry = registry;
    sampler->follows_switches = options->follows_switches;
    namer_init(&sampler->namer, code);
    sampler->totals.rate_hz = options->sample_hz ? options->sample_hz : DEFAULT_SAMPLE_HZ;
    struct error *error =
        open_event(sampler, options->sample_event ? options->sample_event : "cycles");
    if (error && !options->sample_event) {
        error_free(error);
        error = open_event(sampler, "cpu-clock");
    }
    TRY(error_within(error, "cannot sample"));
    const struct event_spec *event = sampler->events.items;
    if (sampler->follows_switches && !sampler->totals.is_time)
        return error_new("--sched adds times, and %s is none; leave out --sample-event",
                         event->name);
    if (sampler->totals.is_time && !event->is_time)
        weights_init(&sampler->weights, event);
    if (event->on_some_cores)
        sampler->cores = coverage_init(&sampler->coverage, event);
    if (sampler->totals.sees_kernel)
        kallsyms_read(&sampler->kernel.kallsyms);
    if (!sampler->totals.is_time)
        writer_record(registry->writer, RECORD_COUNTER, 1,
                      &(struct counter_record){.name = sampler->totals.event});
    writer_record(registry->writer, RECORD_SAMPLING, 0, &sampler->totals);
    *out = TAKE(sampler);
    return NULL;
}

void sampler_free(struct sampler *sampler)
{
    sampling_close(&sampler->rings);
    events_fini(&sampler->events);
    map_fini(&sampler->by_tid);
    vec_fini(&sampler->threads);
    namer_fini(&sampler->namer);
    kernel_frames_fini(&sampler->kernel);
    coverage_fini(&sampler->coverage);
    free(sampler->cores);
    perf_close_all(&sampler->tried_fds);
    vec_fini(&sampler->stack.functions);
    vec_fini(&sampler->stack_copy);
    map_fini(&sampler->hits_by_place);
    vec_fini(&sampler->hits);
    free(sampler);
}

uint64_t sampler_period_ns(const struct sampler *sampler)
{
    return 1000000000 / sampler->totals.rate_hz;
}

const perf_ring_vec *sampler_rings(const struct sampler *sampler)
{
    return &sampler->rings.all;
}

static struct followed_thread *find_thread(const struct sampler *sampler, uint32_t tid)
{
    uint32_t found = map_get(&sampler->by_tid, tid);
    return found ? sampler->threads.items[found - 1] : NULL;
}

static uint32_t unknown_callers(struct sampler *sampler)
{
    return sampler->cut
               ? sampler->cut
               : (sampler->cut = code_map_pseudo_function(sampler->code_map, "[unknown callers]"));
}

static void charge(struct sampler *sampler, struct followed_thread *thread, const id_vec *functions,
                   struct sample_weight weight)
{
    if (!functions->count || (weight.wait && !weight.ns))
        return;
    if (!thread->sampled.encoder.writer)
        sampled_init(&thread->sampled, sampler->registry, &thread->info);
    sampled_add(&thread->sampled, sampler->code_map, functions, weight);
}

static void switch_in(struct sampler *sampler, struct followed_thread *thread, uint64_t time_ns)
{
    uint64_t ns = off_cpu_end(&thread->off, time_ns, sampler_period_ns(sampler));
    charge(sampler, thread, &thread->off.functions,
           (struct sample_weight){time_ns, ns, .wait = EVENT_BLOCKED});
}

// What has found no stack is still said.
static void settle_off_cpu(struct sampler *sampler, struct followed_thread *thread,
                           uint64_t time_ns)
{
    struct off_cpu *off = &thread->off;
    switch_in(sampler, thread, time_ns);
    off->functions.count = 0;
    if (off->missed_ns || off->preempted_ns)
        VEC_PUSH(&off->functions, unknown_callers(sampler));
    charge(sampler, thread, &off->functions,
           (struct sample_weight){time_ns, off->missed_ns, .wait = EVENT_BLOCKED});
    charge(sampler, thread, &off->functions,
           (struct sample_weight){time_ns, off->preempted_ns, .wait = EVENT_PREEMPTED});
    vec_fini(&off->functions);
}

static void end_thread(struct sampler *sampler, struct followed_thread *thread)
{
    if (!thread)
        return;
    sampler->threads.items[map_get(&sampler->by_tid, thread->info.tid) - 1] = NULL;
    settle_off_cpu(sampler, thread, monotonic_ns());
    sampled_finish(&thread->sampled);
    if (--thread->process->thread_count == 0) {
        maps_fini(&thread->process->maps);
        vec_fini(&thread->process->trampolines);
        free(thread->process->command);
        free(thread->process);
    }
    free(thread);
}

// Takes over `command`.
static struct sampled_process *add_process(struct sampler *sampler, uint32_t pid,
                                           uint32_t parent_pid,
                                           const struct sampled_process *origin, char *command)
{
    struct sampled_process *process = NEW(struct sampled_process);
    *process = (struct sampled_process){
        .parent_pid = parent_pid, .command = command, .maps.pid = (pid_t)pid};
    process->id = registry_add_process(sampler->registry,
                                       &(struct process_record){.pid = pid,
                                                                .parent = origin ? origin->id : 0,
                                                                .command = command,
                                                                .parent_pid = parent_pid});
    return process;
}

static struct followed_thread *add_thread(struct sampler *sampler, struct sampled_process *process,
                                          uint32_t tid, uint64_t time_ns)
{
    struct followed_thread *thread = NEW(struct followed_thread);
    *thread = (struct followed_thread){
        .process = process, .info = {.process = process->id, .tid = tid}, .previous_ns = time_ns};
    process->thread_count++;
    end_thread(sampler, find_thread(sampler, tid));
    VEC_PUSH(&sampler->threads, thread);
    map_put(&sampler->by_tid, tid, sampler->threads.count);
    return thread;
}

// The record of its start may have been lost.
static struct followed_thread *thread_of(struct sampler *sampler, struct record_origin origin)
{
    struct followed_thread *thread = find_thread(sampler, origin.tid);
    const struct followed_thread *leader = find_thread(sampler, origin.pid);
    if (thread)
        return thread;
    return add_thread(sampler,
                      leader ? leader->process
                             : add_process(sampler, origin.pid, 0, NULL, string_copy("")),
                      origin.tid, 0);
}

struct error *sampler_follow(struct sampler *sampler, const id_vec *tids)
{
    return error_within(
        sampling_follow(&sampler->rings, sampler->events.items, sampler->totals.rate_hz, tids),
        "cannot sample");
}

static bool add_if_code(const struct mapping *mapping, void *maps)
{
    if (mapping->is_code)
        maps_map(maps, *mapping);
    return false;
}

void sampler_adopt(struct sampler *sampler, pid_t pid)
{
    pid_t live = proc_live_thread(pid);
    struct sampled_process *process =
        add_process(sampler, pid, proc_parent(pid), NULL, proc_command(live));
    AUTO(fd_close) int maps_fd = proc_open_maps(live);
    proc_search_maps(maps_fd, add_if_code, &process->maps, &(struct mapping){0});
    add_thread(sampler, process, pid, monotonic_ns());
    AUTO(vec_fini) id_vec tids = proc_threads(pid);
    VEC_EACH(tid, &tids) {
        AUTO_FREE char *path = string_format("/proc/%d/task/%u/comm", pid, *tid);
        AUTO_FREE char *text = file_text(path);
        char name[THREAD_NAME_BYTES] = "";
        if (text)
            memcpy(name, text, strnlen(text, sizeof name - 1));
        struct followed_thread *thread = thread_of(sampler, (struct record_origin){pid, *tid, 0});
        registry_name_thread(sampler->registry, &thread->info, name);
        if (sampler->follows_switches && proc_state((pid_t)*tid) != 'R')
            thread->off.since_ns = monotonic_ns();
    }
}

uint32_t sampler_register(struct sampler *sampler, uint32_t tid)
{
    return registry_thread_id(
        sampler->registry,
        &thread_of(sampler, (struct record_origin){.pid = tid, .tid = tid})->info);
}

static void take_fork(struct sampler *sampler, const struct thread_fields *fields, uint64_t time_ns)
{
    const struct followed_thread *parent = thread_of(
        sampler,
        (struct record_origin){.pid = fields->parent_pid, .tid = fields->parent_tid, .time_ns = 0});
    struct sampled_process *process = parent->process;
    struct thread_info inherited = parent->info;
    if (fields->pid != fields->parent_pid) {
        process = add_process(sampler, fields->pid, fields->parent_pid, process,
                              string_copy(process->command));
        maps_copy(&process->maps, &parent->process->maps);
        VEC_COPY(&process->trampolines, &parent->process->trampolines);
    }
    registry_name_thread(sampler->registry,
                         &add_thread(sampler, process, fields->tid, time_ns)->info, inherited.name);
}

static void take_name(struct sampler *sampler, const struct name_fields *fields, bool is_exec,
                      uint64_t time_ns)
{
    struct followed_thread *thread = find_thread(sampler, fields->tid);
    if (is_exec) {
        AUTO_FREE char *command = proc_command((pid_t)fields->pid);
        const struct sampled_process *old = thread ? thread->process : NULL;
        struct sampled_process *process =
            add_process(sampler, fields->pid, old ? old->parent_pid : 0, old,
                        string_copy(*command ? command : fields->name));
        process->is_starting = true;
        thread = add_thread(sampler, process, fields->tid, time_ns);
    }
    if (thread)
        registry_name_thread(sampler->registry, &thread->info, fields->name);
}

static void take_mapping(struct followed_thread *thread, const struct mapping_fields *fields)
{
    struct mapping mapping = {.start = fields->start,
                              .end = fields->start + fields->size_bytes,
                              .file_offset = fields->file_offset,
                              .device = makedev(fields->major, fields->minor),
                              .inode = fields->inode};
    mapping_set_path(&mapping, string_copy(fields->path));
    maps_map(&thread->process->maps, mapping);
    free(mapping.path);
}

static void add_hit(struct sampler *sampler, uint32_t function, uint64_t offset)
{
    uint32_t found = map_get(&sampler->hits_by_place, map_pair(function, offset));
    if (!found) {
        VEC_PUSH(&sampler->hits, {.function = code_map_trace_id(sampler->code_map, function),
                                  .offset = offset,
                                  .samples = 0});
        map_put(&sampler->hits_by_place, map_pair(function, offset), found = sampler->hits.count);
    }
    sampler->hits.items[found - 1].samples++;
}

static void take_sample(struct sampler *sampler, const struct perf_event_header *record,
                        struct record_origin origin)
{
    struct stack_sample sample;
    uint64_t period = sampling_read_sample(record, &sample);
    struct followed_thread *thread = find_thread(sampler, origin.tid);
    if (!period || !thread ||
        !thread->process->maps.regions.count) // In the middle of an exec or an exit.
        return;
    // Times mean nothing with other events, and only keep the samples in order.
    uint64_t since_ns = origin.time_ns - MIN(thread->previous_ns, origin.time_ns);
    uint64_t ns = sampler->events.items->is_time ? period
                  : sampler->totals.is_time
                      ? weights_time_ns(&sampler->weights, &sampler->rings, period)
                      : MIN(since_ns, sampler_period_ns(sampler));
    thread->previous_ns = origin.time_ns;

    struct named_stack *stack = &sampler->stack;
    id_vec *functions = &stack->functions;
    namer_name_stack(&sampler->namer, &thread->process->maps, &thread->process->trampolines,
                     &sample, stack);
    // Until an exec ends, the registers are the old program's.
    bool is_users = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    thread->process->is_starting &=
        !is_users && !stack->is_tracers && stack->leaf == sampler->namer.unknown_code;
    if (thread->process->is_starting)
        return;
    if (stack->is_tracers) {
        sampler->totals.tracer_samples++;
        return;
    }
    if (!stack->is_whole)
        VEC_PUSH(functions, unknown_callers(sampler));
    if (is_users)
        add_hit(sampler, stack->leaf, stack->leaf_offset);
    else
        kernel_frames_add(&sampler->kernel, sampler->code_map, sample.kernel_chain,
                          sample.kernel_chain_count, functions);
    sampler->totals.samples++;
    sampler->totals.cut_samples += !stack->is_whole;
    charge(sampler, thread, functions,
           (struct sample_weight){origin.time_ns - ns, thread->off.preempted_ns,
                                  .wait = EVENT_PREEMPTED});
    thread->off.preempted_ns = 0;
    charge(
        sampler, thread, functions,
        (struct sample_weight){origin.time_ns, ns, .count = sampler->totals.is_time ? 0 : period});
}

static void take_switch(struct sampler *sampler, uint16_t flags, struct record_origin origin)
{
    struct followed_thread *thread = find_thread(sampler, origin.tid);
    if (!thread)
        return;
    if (!(flags & PERF_RECORD_MISC_SWITCH_OUT)) {
        switch_in(sampler, thread, origin.time_ns);
        return;
    }
    thread->off.since_ns = origin.time_ns;
    thread->off.read_ns = 0;
    thread->off.is_preempted = flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
}

static void sample_blocked(struct sampler *sampler, struct followed_thread *thread)
{
    struct stack_sample sample;
    struct named_stack *stack = &sampler->stack;
    if (!off_cpu_read((pid_t)thread->info.tid, &sample, &sampler->stack_copy))
        return;
    thread->off.read_ns = monotonic_ns();
    namer_name_stack(&sampler->namer, &thread->process->maps, &thread->process->trampolines,
                     &sample, stack);
    if (!stack->is_whole)
        VEC_PUSH(&stack->functions, unknown_callers(sampler));
    sampler->totals.samples += !stack->is_tracers;
    sampler->totals.cut_samples += !stack->is_tracers && !stack->is_whole;
    stack->functions.count *= !stack->is_tracers;
    vec_fini(&thread->off.functions);
    VEC_COPY(&thread->off.functions, &stack->functions);
}

static void take(void *context, const struct perf_event_header *record, struct record_origin origin)
{
    struct sampler *sampler = context;
    const void *fields = record + 1;
    if (record->type == PERF_RECORD_SAMPLE)
        take_sample(sampler, record, origin);
    else if (record->type == PERF_RECORD_SWITCH)
        take_switch(sampler, record->misc, origin);
    else if (record->type == PERF_RECORD_MMAP2)
        take_mapping(thread_of(sampler, origin), fields);
    else if (record->type == PERF_RECORD_COMM)
        take_name(sampler, fields, record->misc & PERF_RECORD_MISC_COMM_EXEC, origin.time_ns);
    else if (record->type == PERF_RECORD_FORK)
        take_fork(sampler, fields, origin.time_ns);
    else if (record->type == PERF_RECORD_EXIT)
        end_thread(sampler, find_thread(sampler, ((const struct thread_fields *)fields)->tid));
    else if (record->type == PERF_RECORD_LOST)
        sampler->lost_records += ((const uint64_t *)fields)[1];
    sampler->was_throttled |= record->type == PERF_RECORD_THROTTLE;
}

void sampler_drain(struct sampler *sampler)
{
    sampling_drain(&sampler->rings, monotonic_ns(), take, sampler);
    for (size_t i = 0; sampler->follows_switches && i < sampler->threads.count; i++)
        if (sampler->threads.items[i] && off_cpu_wants_stack(&sampler->threads.items[i]->off))
            sample_blocked(sampler, sampler->threads.items[i]);
}

void sampler_add_trampolines(struct sampler *sampler, pid_t pid, struct trampoline_run run)
{
    sampler_drain(sampler);
    struct followed_thread *leader = find_thread(sampler, pid);
    if (leader)
        VEC_PUSH(&leader->process->trampolines, run);
}

void sampler_flush(struct sampler *sampler, bool with_hits)
{
    struct writer *writer = sampler->registry->writer;
    VEC_EACH(thread, &sampler->threads)
        if (*thread)
            encoder_flush(&(*thread)->sampled.encoder);
    writer_record(writer, RECORD_SAMPLING, 0, &sampler->totals);
    if (!with_hits)
        return;
    VEC_EACH(hit, &sampler->hits) {
        if (hit->samples)
            writer_record(writer, RECORD_HITS, 0, hit);
        hit->samples = 0;
    }
}

// A thread's clock starts anew, so one that ends within a period is never sampled.
static void note_missed_time(const struct sampler *sampler, struct notes *notes)
{
    enum { LEAST_SAMPLES = 100 };
    const struct sampling_record *totals = &sampler->totals;
    struct cpu_time used = children_cpu_time();
    uint64_t used_us = (used.user_ns + (totals->sees_kernel ? used.system_ns : 0)) / 1000;
    uint64_t due = used_us * totals->rate_hz / 1000000;
    uint64_t taken = totals->samples + totals->tracer_samples + sampler->lost_records;
    if (totals->is_time && due >= LEAST_SAMPLES && taken < due / 2)
        notes_add(notes, 0,
                  "the samples cover only %d%% of the CPU time, as short threads and processes get "
                  "too few; raise the rate with --sample=HZ",
                  (int)(100 * taken / due));
}

void sampler_finish(struct sampler *sampler)
{
    VEC_EACH(thread, &sampler->threads)
        end_thread(sampler, *thread);
    sampler_flush(sampler, true);
    struct notes *notes = sampler->code_map->notes;
    if (sampler->lost_records || sampler->rings.has_overflowed)
        notes_add_gap(
            notes,
            "at least %s samples were lost, as the recorder fell behind, so times are too "
            "low; lower "
            "the rate, or raise 'ulimit -l'",
            text_count(MAX(sampler->lost_records, 1)).text);
    AUTO_FREE char *share = coverage_describe(&sampler->coverage);
    if (sampler->cores)
        notes_add(notes, 0, "samples were taken %s%s%s", sampler->cores, share ? ", " : "",
                  share ? share : "");
    else
        note_missed_time(sampler, notes);
    if (sampler->kernel.root && !sampler->kernel.kallsyms.symbols.count)
        notes_add(notes, 0,
                  "the kernel's functions have no names, as /proc/kallsyms hides them; record as "
                  "root, or run 'sysctl kernel.kptr_restrict=0' as root");
    if (sampler->was_throttled)
        notes_add_gap(notes,
                      "the kernel held the sampling back, so times are too low; lower the rate");
    if (!sampler->totals.samples)
        notes_add(notes, 0,
                  "no samples were taken; run for longer, or raise the rate with --sample=HZ");
}
