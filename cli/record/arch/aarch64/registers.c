// By the time of a stop, the kernel has already moved a call that will restart back to its `svc`.
#include "record/attach/registers.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "base/files.h"
#include "base/map.h"
#include "record/target/proc.h"

enum { NUMBER_REGISTER = 8, FUNCTION_REGISTER = 19, INSTRUCTION_BYTES = 4 };

#define SVC 0xd4000001

// blr x19; mov x8, #SYS_getpid; svc 0; mov x8, #SYS_rt_sigreturn; svc 0
static const uint32_t code[] = {0xd63f0260, 0xd2801588, SVC, 0xd2801168, SVC};
const struct call_stub call_stub = {code, sizeof code, 12};

bool registers_read(pid_t tid, struct registers *registers)
{
    struct user_regs_struct *it = &registers->general;
    if (register_set(PTRACE_GETREGSET, tid, NT_PRSTATUS, it, sizeof *it) != sizeof *it)
        return false;
    memcpy(registers->by_dwarf, it, sizeof registers->by_dwarf); // They are in that order.
    return register_set(PTRACE_GETREGSET, tid, NT_ARM_TLS, &registers->thread_pointer,
                        sizeof(uint64_t));
}

bool registers_write(pid_t tid, const struct registers *registers)
{
    return register_set(PTRACE_SETREGSET, tid, NT_PRSTATUS, &registers->general,
                        sizeof registers->general);
}

// The size of a set of scalable registers that holds any, or else 0.
static size_t size_in_use(pid_t tid, int set)
{
    enum { NT_ZA = 0x40c, HAS_REGISTERS = 1 };
    struct {
        uint32_t size, most_size;
        uint16_t length, most_length, flags, unused;
    } header = {0};
    register_set(PTRACE_GETREGSET, tid, set, &header, sizeof header);
    return (set == NT_ZA ? header.size > sizeof header : header.flags & HAS_REGISTERS) ? header.size
                                                                                       : 0;
}

bool registers_read_vectors(pid_t tid, struct vector_state *state)
{
    enum { NT_STREAMING = 0x40b, NT_ZA = 0x40c };
    size_t size = size_in_use(tid, NT_ARM_SVE);
    state->set = size ? NT_ARM_SVE : NT_PRFPREG;
    size = size ? size : sizeof state->usual;
    VEC_RESIZE(&state->bytes, size);
    return !size_in_use(tid, NT_STREAMING) && !size_in_use(tid, NT_ZA) &&
           register_set(PTRACE_GETREGSET, tid, NT_PRFPREG, state->usual, sizeof state->usual) &&
           register_set(PTRACE_GETREGSET, tid, state->set, state->bytes.items, size);
}

static bool is_svc(pid_t tid, uint64_t address)
{
    return (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, address, NULL) == SVC;
}

// A handler that has just returned there looks the same, but has left its frame below the stack.
static bool is_back_from_handler(pid_t tid, const struct user_regs_struct *it)
{
    enum { WORDS = 2048 };
    uint64_t words[WORDS];
    ssize_t size =
        process_vm_readv(tid, &(struct iovec){words, sizeof words}, 1,
                         &(struct iovec){(void *)(it->sp - sizeof words), sizeof words}, 1, 0);
    const uint64_t place[] = {it->sp, it->pc};
    return size > 0 && memmem(words, size, place, sizeof place);
}

struct interruption registers_interruption(pid_t tid, const struct registers *registers)
{
    const struct user_regs_struct *it = &registers->general;
    bool fails = -it->regs[0] == EINTR && is_svc(tid, it->pc - INSTRUCTION_BYTES) &&
                 !is_back_from_handler(tid, it);
    return (struct interruption){
        fails || is_svc(tid, it->pc) ? (long)it->regs[NUMBER_REGISTER] : -1, it->regs[1], fails};
}

// The system call that was last seen at each place.
static struct map noted_by_place; // To an index, plus one.
static VEC(struct noted_call {
    uint64_t first_argument;
    uint64_t sp;
    uint64_t pc;
    uint32_t sleeps;
}) noted;

static uint64_t place_of(uint64_t sp, uint64_t pc)
{
    return sp ^ pc << 32;
}

static uint32_t sleeps_of(pid_t tid)
{
    return proc_status_number(tid, "voluntary_ctxt_switches");
}

// The line is the call's number, six arguments, the stack pointer and the instruction; or
// "running".
bool registers_note_call(pid_t tid)
{
    enum { ARGUMENTS = 6 };
    AUTO_FREE char *path = string_format("/proc/%d/syscall", tid);
    uint32_t sleeps = sleeps_of(tid);
    AUTO_FREE char *text = file_text(path);
    AUTO(strings_fini) string_vec words = strings_split(text ? text : "", " ");
    if (words.count != 1 + ARGUMENTS + 2)
        return !text;
    struct noted_call call = {strtoull(words.items[1], NULL, 16),
                              strtoull(words.items[1 + ARGUMENTS], NULL, 16),
                              strtoull(words.items[2 + ARGUMENTS], NULL, 16), sleeps};
    uint64_t place = place_of(call.sp, call.pc);
    if (!map_get(&noted_by_place, place))
        map_put(&noted_by_place, place, noted.count + 1);
    *VEC_AT(&noted, map_get(&noted_by_place, place) - 1) = call;
    return true;
}

// The result has taken the place of the first argument, which the kernel shows nowhere else. An
// event loop has the same one each time. Any other call must be the very one that was seen.
void registers_restart(pid_t tid, struct registers *registers)
{
    struct user_regs_struct *it = &registers->general;
    uint32_t found = map_get(&noted_by_place, place_of(it->sp, it->pc));
    const struct noted_call *call = found ? &noted.items[found - 1] : NULL;
    bool is_loop = it->regs[NUMBER_REGISTER] == SYS_epoll_pwait ||
                   it->regs[NUMBER_REGISTER] == SYS_epoll_pwait2;
    if (!call || call->sp != it->sp || call->pc != it->pc ||
        (!is_loop && sleeps_of(tid) > call->sleeps + 1))
        return;
    it->regs[0] = call->first_argument;
    registers->by_dwarf[CPU_DWARF_IP] = it->pc -= INSTRUCTION_BYTES;
    registers_write(tid, registers);
}

bool registers_will_reenter(pid_t tid, const struct registers *registers)
{
    return is_svc(tid, registers->general.pc);
}

byte_vec registers_signal_frame(const struct registers *registers,
                                const struct vector_state *vectors, uint64_t mask,
                                size_t spare_bytes, uint64_t *address)
{
    const struct user_regs_struct *it = &registers->general;
    struct {
        siginfo_t info;
        ucontext_t context;
    } whole = {.context = {.uc_stack = KEEP_SIGNAL_STACK,
                           .uc_mcontext = {.sp = it->sp, .pc = it->pc, .pstate = it->pstate}}};
    memcpy(whole.context.uc_mcontext.regs, it->regs, sizeof it->regs);
    memcpy(&whole.context.uc_sigmask, &mask, sizeof mask);

    struct user_fpsimd_struct usual;
    memcpy(&usual, vectors->usual, sizeof usual);
    struct fpsimd_context record = {{FPSIMD_MAGIC, sizeof record}, usual.fpsr, .fpcr = usual.fpcr};
    memcpy(record.vregs, usual.vregs, sizeof record.vregs);
    memcpy(whole.context.uc_mcontext.__reserved, &record, sizeof record);

    *address = (it->sp - spare_bytes - sizeof whole) & -_Alignof(ucontext_t);
    byte_vec frame = {0};
    bytes_append(&frame, &whole, sizeof whole);
    return frame;
}

void registers_prepare_call(struct registers *registers, uint64_t stub, uint64_t frame,
                            uint64_t function, const uint64_t arguments[CALL_ARGUMENTS])
{
    enum { BRANCH_TYPE = 3 << 10 };
    struct user_regs_struct *it = &registers->general;
    memcpy(it->regs, arguments, CALL_ARGUMENTS * sizeof *arguments);
    it->regs[FUNCTION_REGISTER] = function;
    it->pc = stub;
    it->sp = frame;
    it->pstate &= ~BRANCH_TYPE;
}
