// Measures what a call costs. The recorder loads the runtime for this; no traced program runs it.

#include "base/memory.h"
#include "hooks/frames.h"
#include "session/connection.h"

enum { BATCHES = 9, BATCH_CALLS = 100, RING_EVENTS_USED = 4 * RING_MIN_EVENTS };

// The probes call the real hooks. Asking for its frame address gives each a frame pointer.
#define PROBE __attribute__((noinline, section("ftrace_probes")))
#define KEEP_FRAME() __asm__ volatile("" : : "r"(__builtin_frame_address(0)) : "memory")

extern const char __start_ftrace_probes[] INTERNAL;
extern const char __stop_ftrace_probes[] INTERNAL;

PROBE static void empty_pg(void)
{
    arch_hook_mcount();
    KEEP_FRAME();
}

PROBE static void empty_instrumented(void)
{
    arch_hook_enter(empty_instrumented, __builtin_return_address(0));
    arch_hook_exit(empty_instrumented, __builtin_return_address(0));
    KEEP_FRAME();
}

PROBE static uint64_t time_batch(bool instrumented)
{
    arch_hook_mcount();
    uint64_t start = connection_ticks();
    for (int i = 0; i < BATCH_CALLS; i++)
        (instrumented ? empty_instrumented : empty_pg)();
    KEEP_FRAME();
    return connection_ticks() - start;
}

static uint64_t median_batch(bool instrumented)
{
    uint64_t sorted[BATCHES];
    for (int count = 0; count < BATCHES; count++) {
        uint64_t ticks = time_batch(instrumented);
        int at = count;
        for (; at > 0 && sorted[at - 1] > ticks; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = ticks;
    }
    return sorted[BATCHES / 2];
}

EXPORT session_calibrate ftrace_c_calibrate;

uint64_t ftrace_c_calibrate(const struct session_settings *wanted, bool instrumented)
{
    size_t size = sizeof(struct ring) + RING_EVENTS_USED * sizeof(struct raw_event);
    struct ring_writer writer = {
        .ring = memory_map(size), .mask = RING_EVENTS_USED - 1, .may_grow = true};
    struct thread saved = this_thread;
    struct session_settings saved_settings = settings;
    connection_use_settings(
        &(struct session_settings){.use_cpu_ticks = wanted->use_cpu_ticks,
                                   .vdso_clock_offset = wanted->vdso_clock_offset,
                                   .rules = {SCOPE_UNLIMITED, SCOPE_UNLIMITED}});
    struct frame *frames = frames_new();
    uint64_t ticks = 0;
    if (writer.ring && frames &&
        modules_add_own((uintptr_t)__start_ftrace_probes,
                        __stop_ftrace_probes - __start_ftrace_probes, 0)) {
        for (size_t i = 0; i < RING_EVENTS_USED; i++) // Page faults are no part of a call's cost.
            ONCE(writer.ring->raw_events[i].head) = 0;
        this_thread = (struct thread){.top = frames,
                                      .writer = &writer,
                                      .rseq_cs = &rseq_area()->rseq_cs,
                                      .is_watchful = wanted->is_coarse};
        bool may_tick = wanted->is_coarse && !connection_reach(); // Not another recorder's clock.
        if (may_tick)
            session.tick = UINT64_MAX << RAW_TICKS_SHIFT;
        ticks = median_batch(instrumented) * CALIBRATION_CALLS / BATCH_CALLS;
        if (may_tick)
            session.tick = 0;
    }
    if (__rseq_size) // The kernel must not follow this into a library that is unloaded.
        ONCE(rseq_area()->rseq_cs) = 0;
    this_thread = saved;
    settings = saved_settings;
    if (writer.ring)
        SYS(munmap, writer.ring, size);
    return ticks;
}
