// This process's connection to the recorder: joining, asking and the clock.
#pragma once

#include "base/runtime.h"

// A private copy of the session's settings, valid once connection_open() has succeeded.
extern struct session_settings settings;

void connection_use_settings(const struct session_settings *chosen);

// The session's page is mapped over this, where hooks can read it directly. Until then it is zero.
extern union connection_page {
    struct session session;
    _Alignas(SESSION_PAGE_BYTES) char bytes[SESSION_PAGE_BYTES];
} connection_page __attribute__((visibility("hidden")));

// Set for good when there is no recorder, or none any more.
extern _Atomic bool connection_closed;

// The id of this process. A vfork child gets its parent's, if the parent has asked before.
uint32_t connection_pid(void);

// Joins the recording if this process has not yet. Returns the process's id, or 0.
uint32_t connection_open(void);

// The process's id if it has joined, else 0.
uint32_t connection_process(void);

// Waits for the recorder's answer. All zero if there is none.
struct reply connection_ask(struct request request);

// Maps the part of the session that a reply names. NULL on failure.
void *connection_map_part(const struct reply *reply, int protection);

// Tells the recorder that there is work.
void connection_wake(void);

// Sleeps briefly while `word` holds `value`. Returns false if the recorder is gone.
bool connection_wait(_Atomic uint32_t *word, uint32_t value);

// See `revision` in struct session.
uint32_t connection_revision(void);

// Nothing counts as lost once the recording is over.
void connection_count_loss(enum runtime_loss cause, uint64_t calls);

// The session's clock.
uint64_t connection_ticks(void);

// Blocks signals, for steps that a handler must not repeat or jump out of. Returns the old mask.
uint64_t signals_block(void);
void signals_restore(uint64_t mask);
