#include "record/attach/registers.h"

#include <cpuid.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <ucontext.h>

// From the kernel's linux/errno.h: what an interrupted call gives, until the kernel has dealt with
// it.
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };

// call *%rbx; mov %rax, %rdi; mov $SYS_getpid, %eax; syscall; mov $SYS_rt_sigreturn, %eax; syscall
static const char code[] = "\xff\xd3\x48\x89\xc7\xb8\x27\0\0\0\x0f\x05\xb8\x0f\0\0\0\x0f\x05";
const struct call_stub call_stub = {code, sizeof code - 1, 12};

bool registers_read(pid_t tid, struct registers *registers)
{
    struct user_regs_struct it = {0};
    if (register_set(PTRACE_GETREGSET, tid, NT_PRSTATUS, &it, sizeof it) != sizeof it)
        return false;
    *registers =
        (struct registers){it,
                           it.fs_base,
                           {it.rax, it.rdx, it.rcx, it.rbx, it.rsi, it.rdi, it.rbp, it.rsp, it.r8,
                            it.r9, it.r10, it.r11, it.r12, it.r13, it.r14, it.r15, it.rip}};
    return true;
}

bool registers_write(pid_t tid, const struct registers *registers)
{
    return register_set(PTRACE_SETREGSET, tid, NT_PRSTATUS, &registers->general,
                        sizeof registers->general);
}

bool registers_read_vectors(pid_t tid, struct vector_state *state)
{
    enum { MOST_BYTES = 1 << 15, NT_SHADOW_STACK = 0x204 };
    state->set = NT_X86_XSTATE;
    VEC_RESIZE(&state->bytes, MOST_BYTES);
    state->bytes.count =
        register_set(PTRACE_GETREGSET, tid, state->set, state->bytes.items, MOST_BYTES);
    // A shadow stack would have no token for the frame.
    return state->bytes.count &&
           !register_set(PTRACE_GETREGSET, tid, NT_SHADOW_STACK, &(uint64_t){0}, sizeof(uint64_t));
}

static bool will_restart(const struct user_regs_struct *it)
{
    return (long)it->orig_rax >= 0 && -it->rax >= ERESTARTSYS && -it->rax <= ERESTART_RESTARTBLOCK;
}

struct interruption registers_interruption(UNUSED pid_t tid, const struct registers *registers)
{
    const struct user_regs_struct *it = &registers->general;
    bool fails = (long)it->orig_rax >= 0 && -it->rax == EINTR;
    return (struct interruption){fails || will_restart(it) ? (long)it->orig_rax : -1, it->rsi,
                                 fails};
}

bool registers_note_call(UNUSED pid_t tid)
{
    return true;
}

void registers_restart(pid_t tid, struct registers *registers)
{
    registers->general.rax = -ERESTARTNOHAND;
    registers_write(tid, registers);
}

bool registers_will_reenter(UNUSED pid_t tid, UNUSED const struct registers *registers)
{
    return false;
}

// The kernel refuses more than the process has asked for, so it ends with the last part in use.
static byte_vec vectors_for_frame(const struct vector_state *vectors)
{
    enum {
        SOFTWARE_AT = 464,
        HEADER_AT = 512,
        LEAST_BYTES = 576,
        LEGACY_PARTS = 3,
        STATE_LEAF = 13
    };
    struct _fpx_sw_bytes software = {.magic1 = FP_XSTATE_MAGIC1, .xstate_size = LEAST_BYTES};
    memcpy(&software.xstate_bv, vectors->bytes.items + HEADER_AT, sizeof software.xstate_bv);
    for (unsigned part = 2, size, offset, unused; part < 64; part++)
        if (software.xstate_bv >> part & 1 &&
            __get_cpuid_count(STATE_LEAF, part, &size, &offset, &unused, &unused))
            software.xstate_size = MAX(software.xstate_size, offset + size);
    software.xstate_bv |= LEGACY_PARTS;
    software.extended_size = software.xstate_size + FP_XSTATE_MAGIC2_SIZE;

    byte_vec bytes = {0};
    bytes_append(&bytes, vectors->bytes.items, software.xstate_size);
    memcpy(bytes.items + SOFTWARE_AT, &software, sizeof software);
    bytes_append(&bytes, &(uint32_t){FP_XSTATE_MAGIC2}, FP_XSTATE_MAGIC2_SIZE);
    return bytes;
}

byte_vec registers_signal_frame(const struct registers *registers,
                                const struct vector_state *vectors, uint64_t mask,
                                size_t spare_bytes, uint64_t *address)
{
    enum {
        RED_ZONE_BYTES = 128,
        VECTORS_AT = 1024,
        ALIGNMENT = 64,
        SYSCALL_BYTES = 2,
        SS_SHIFT = 48
    };
    AUTO(vec_fini) byte_vec state = vectors_for_frame(vectors);
    struct user_regs_struct it = registers->general;
    *address = (it.rsp - RED_ZONE_BYTES - spare_bytes - state.count - VECTORS_AT) & -ALIGNMENT;
    if (will_restart(&it)) {
        it.rax = it.orig_rax;
        it.rip -= SYSCALL_BYTES;
    }
    const uint64_t words[] = {it.r8,
                              it.r9,
                              it.r10,
                              it.r11,
                              it.r12,
                              it.r13,
                              it.r14,
                              it.r15,
                              it.rdi,
                              it.rsi,
                              it.rbp,
                              it.rbx,
                              it.rdx,
                              it.rax,
                              it.rcx,
                              it.rsp,
                              it.rip,
                              it.eflags,
                              it.cs | it.ss << SS_SHIFT};
    ucontext_t context = {.uc_stack = KEEP_SIGNAL_STACK,
                          .uc_mcontext.fpregs = (void *)(*address + VECTORS_AT)};
    memcpy(context.uc_mcontext.gregs, words, sizeof words);
    memcpy(&context.uc_sigmask, &mask, sizeof mask);

    byte_vec frame = {0};
    bytes_append(&frame, &context, sizeof context);
    VEC_RESIZE(&frame, VECTORS_AT);
    bytes_append(&frame, state.items, state.count);
    return frame;
}

void registers_prepare_call(struct registers *registers, uint64_t stub, uint64_t frame,
                            uint64_t function, const uint64_t arguments[CALL_ARGUMENTS])
{
    enum { DIRECTION_FLAG = 0x400 };
    struct user_regs_struct *it = &registers->general;
    unsigned long long *const places[] = {&it->rdi, &it->rsi, &it->rdx, &it->rcx, &it->r8, &it->r9};
    for (size_t i = 0; i < CALL_ARGUMENTS; i++)
        *places[i] = arguments[i];
    it->rip = stub;
    it->rsp = frame;
    it->rbx = function;
    it->rax = 0;
    it->orig_rax = -1;
    it->eflags &= ~DIRECTION_FLAG;
}
