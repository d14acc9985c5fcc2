// This process's connection to the recorder: joining, asking and the clock.
#pragma once

#include "base/runtime.h"

// A private copy of the session's settings, valid once connection_reach() has succeeded.
extern struct session_settings settings INTERNAL;

void connection_use_settings(const struct session_settings *chosen);

// The session is mapped over this, where hooks can read it directly. Until then it is zero.
extern struct session session INTERNAL;

// Set when there is no recorder, or none any more.
extern _Atomic bool connection_closed INTERNAL;

// The id of this process. A vfork child gets its parent's, if the parent has asked before.
uint32_t connection_pid(void);

// Maps the session from its memfd, for a process that has no key.
bool connection_map(long fd);

// Maps the session if it is not mapped yet. False if there is no recorder to ask.
bool connection_reach(void);

// Joins the recording if this process has not yet. Returns the process's id, or 0.
uint32_t connection_open(void);

// Tells the recorder why this process goes on untraced.
void connection_close(enum stop_cause cause);

// The process's id if it has joined, else 0.
uint32_t connection_process(void);

// Waits for the recorder's answer. All zero if there is none.
struct reply connection_ask(struct request request);

// The same for a process that need not have joined.
struct reply connection_ask_unjoined(struct request request);

// Likewise with a text, made of `strings` up to a NULL. That of the answer goes to `answer`, which
// has the request's `room_bytes`. Nothing is asked if the text is too long.
struct reply connection_ask_with_text(struct request request, const char *const *strings,
                                      char *answer);

// Tells the recorder that there is work in this thread's ring.
void connection_wake(void);

// Sleeps briefly while `word` holds `value`. Returns false if the recorder is gone.
bool connection_wait(_Atomic uint32_t *word, uint32_t value);

// See `revision` in struct session.
uint32_t connection_revision(void);

// Nothing counts as lost once the recording is over.
void connection_count_loss(enum runtime_loss cause, uint64_t calls);

// The session's clock.
uint64_t connection_ticks(void);

// From now on CLOCK_MONOTONIC is read by a system call, as the vDSO reads the CPU's ticks.
void connection_avoid_vdso(void);

// Blocks signals, for steps that a handler must not repeat or jump out of. Returns the old mask.
uint64_t signals_block(void);
void signals_restore(uint64_t mask);
