// A stopped thread's registers, through ptrace. The code is in arch/.
#pragma once

#include <cpu.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "base/vec.h"

struct registers {
    struct user_regs_struct general;
    uint64_t thread_pointer;
    uint64_t by_dwarf[CPU_REGISTER_COUNT];
};

// The system call that a stop has cut short.
struct interruption {
    long number; // -1 if there is none.
    uint64_t second_argument;
    bool fails; // With EINTR. Else the kernel starts it again.
};

struct vector_state {
    int set; // As for PTRACE_GETREGSET.
    byte_vec bytes;
    uint8_t usual[528]; // Where `set` is that of scalable registers, the others are here too.
};

enum { CALL_ARGUMENTS = 6 };

// Code that calls a function, shows its result as the argument of getpid, and then returns from a
// signal. Its first system call ends at `marker_bytes`.
extern const struct call_stub {
    const void *code;
    size_t size_bytes;
    size_t marker_bytes;
} call_stub;

// These fail if the thread has been killed.
bool registers_read(pid_t tid, struct registers *registers);
bool registers_write(pid_t tid, const struct registers *registers);

// Fails too if a function cannot be called in this state.
bool registers_read_vectors(pid_t tid, struct vector_state *state);

struct interruption registers_interruption(pid_t tid, const struct registers *registers);

// Call it before a stop, which on some CPUs loses what registers_restart() needs. False if the
// thread is running, so that a later look might show more.
bool registers_note_call(pid_t tid);

// Has a call that `fails` start again instead, unless a signal's handler is to run.
void registers_restart(pid_t tid, struct registers *registers);

// Whether the thread will enter a system call anew, so that the kernel no longer knows that a
// signal should end it.
bool registers_will_reenter(pid_t tid, const struct registers *registers);

// What returning from a signal takes to give the thread this state back. It is to lie at
// `*address`, which is set, clear of all that the thread has on its stack, and with `spare_bytes`
// after it.
byte_vec registers_signal_frame(const struct registers *registers,
                                const struct vector_state *vectors, uint64_t mask,
                                size_t spare_bytes, uint64_t *address);

// Sets them to run the stub at `stub`, below that frame.
void registers_prepare_call(struct registers *registers, uint64_t stub, uint64_t frame,
                            uint64_t function, const uint64_t arguments[CALL_ARGUMENTS]);

// The size of what was read or written, or 0. `request` is PTRACE_GETREGSET or PTRACE_SETREGSET.
static inline size_t register_set(enum __ptrace_request request, pid_t tid, int set,
                                  const void *data, size_t size)
{
    struct iovec buffer = {(void *)data, size};
    return ptrace(request, tid, (long)set, &buffer) == 0 ? buffer.iov_len : 0;
}

// The kernel leaves the thread's signal stack alone for these flags, which are not valid.
#define KEEP_SIGNAL_STACK ((stack_t){.ss_flags = SS_ONSTACK | SS_DISABLE})
