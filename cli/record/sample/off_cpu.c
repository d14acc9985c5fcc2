#include "record/sample/off_cpu.h"

#include <fcntl.h>
#include <string.h>

#include "base/files.h"

// The file ends with the stack pointer and the instruction, unless it says "running".
bool off_cpu_read(pid_t tid, struct stack_sample *sample, byte_vec *copy)
{
    enum { STACK_BYTES = 64 << 10 };
    AUTO_FREE char *path = string_format("/proc/%d/syscall", tid);
    AUTO_FREE char *text = file_text(path);
    AUTO(strings_fini) string_vec words = strings_split(text ? text : "", " ");
    if (words.count < 3)
        return false;
    *sample = (struct stack_sample){.lacks_fp = true, .stack = VEC_RESERVE(copy, STACK_BYTES)};
    sample->registers[CPU_DWARF_SP] = strtoull(words.items[words.count - 2], NULL, 16);
    sample->registers[CPU_DWARF_IP] = strtoull(VEC_LAST(&words), NULL, 16);

    AUTO_FREE char *memory = string_format("/proc/%d/mem", tid);
    AUTO(fd_close) int fd = open(memory, O_RDONLY | O_CLOEXEC);
    ssize_t size = pread(fd, copy->items, STACK_BYTES, (off_t)sample->registers[CPU_DWARF_SP]);
    sample->stack_bytes = MAX(size, 0);
    return size > 0;
}

uint64_t off_cpu_end(struct off_cpu *it, uint64_t time_ns, uint64_t period_ns)
{
    enum { BRIEF_PERIODS = 4 };
    uint64_t ns = it->since_ns ? time_ns - MIN(it->since_ns, time_ns) : 0;
    bool has_stack = it->read_ns && it->read_ns <= time_ns;
    it->since_ns = it->read_ns = 0;
    if (!has_stack) {
        *(it->is_preempted ? &it->preempted_ns : &it->missed_ns) += ns;
        return 0;
    }
    if (ns < BRIEF_PERIODS * period_ns) {
        ns += it->missed_ns;
        it->missed_ns = 0;
    }
    return ns;
}
