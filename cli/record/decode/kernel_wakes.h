// For --waits as root: hands each wake that the kernel tells of from the waker to the woken.
//
// Threads are decoded in time order, so the waker has either passed the wake and noted where it
// was, or is still there.
#pragma once

#include "record/decode/state.h"

// Its switches from the one at `first` on are new.
void kernel_wakes_share(struct thread_decoder *decoder, size_t first);
// It may be woken by this id from now on.
void kernel_wakes_register(struct thread_decoder *decoder, uint32_t tid);
// The waker has come to one of its wakes.
void kernel_wakes_place(struct thread_decoder *decoder, const struct wait *wake);
// What has ended a time off the CPU. Its thread is 0 if that was none that is followed.
struct kernel_wake kernel_wakes_take(struct thread_decoder *decoder, const struct wait *wait);
// Call it before its switches are closed.
void kernel_wakes_stop(struct thread_decoder *decoder);

// The functions of one of the kernel's chains, innermost first. NULL for chain 0.
const id_vec *kernel_wakes_stack(struct drain_context *context, uint32_t chain);
void kernel_wakes_fini(struct kernel_wakes *wakes);
