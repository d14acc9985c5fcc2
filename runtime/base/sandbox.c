#include "base/sandbox.h"

#include <errno.h>
#include <linux/seccomp.h>

// Each instruction is sixteen letters from 'a' to 'p', and a comma ends each filter.
enum { LETTER_BITS = 4, LETTER_MASK = 15, INSTRUCTION_LETTERS = 16 };

union instruction {
    struct sock_filter fields;
    uint64_t bits;
};

struct machine {
    uint32_t a;
    uint32_t x;
    uint32_t memory[BPF_MEMWORDS];
};

const char *_Atomic sandbox_entry;

size_t sandbox_entry_size(const char *entry, const struct sock_fprog *filter)
{
    return text_size(entry ? entry : SANDBOX_VARIABLE "=") +
           (size_t)filter->len * INSTRUCTION_LETTERS + sizeof ",";
}

void sandbox_extend(char *to, const char *entry, const struct sock_fprog *filter)
{
    to = text_put(to, entry ? entry : SANDBOX_VARIABLE "=");
    for (size_t i = 0; i < filter->len; i++) {
        uint64_t bits = (union instruction){filter->filter[i]}.bits;
        for (int letter = 0; letter < INSTRUCTION_LETTERS; letter++, bits >>= LETTER_BITS)
            *to++ = (char)('a' + (bits & LETTER_MASK));
    }
    text_put(to, ",");
}

static struct sock_filter decode(const char *letters)
{
    union instruction it = {.bits = 0};
    for (int i = INSTRUCTION_LETTERS; i--;)
        it.bits = it.bits << LETTER_BITS | ((letters[i] - 'a') & LETTER_MASK);
    return it.fields;
}

static uint32_t load(struct sock_filter it, const struct machine *machine,
                     const struct seccomp_data *data)
{
    uint32_t word = it.k;
    if (BPF_MODE(it.code) == BPF_ABS && it.k <= sizeof *data - sizeof word)
        copy_bytes(&word, (const char *)data + it.k, sizeof word);
    return BPF_MODE(it.code) == BPF_MEM   ? machine->memory[it.k % BPF_MEMWORDS]
           : BPF_MODE(it.code) == BPF_LEN ? sizeof *data
                                          : word;
}

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t b)
{
    enum { SHIFT_MASK = 31 };
    switch (operation) {
    case BPF_ADD:
        return a + b;
    case BPF_SUB:
        return a - b;
    case BPF_MUL:
        return a * b;
    case BPF_DIV:
        return b ? a / b : 0;
    case BPF_AND:
        return a & b;
    case BPF_OR:
        return a | b;
    case BPF_XOR:
        return a ^ b;
    case BPF_LSH:
        return a << (b & SHIFT_MASK);
    case BPF_RSH:
        return a >> (b & SHIFT_MASK);
    default:
        return -a;
    }
}

static uint32_t jump(struct sock_filter it, uint32_t a, uint32_t b)
{
    unsigned test = BPF_OP(it.code);
    bool holds = test == BPF_JEQ   ? a == b
                 : test == BPF_JGT ? a > b
                 : test == BPF_JGE ? a >= b
                                   : (a & b) != 0;
    return test == BPF_JA ? it.k : holds ? it.jt : it.jf;
}

// Classic BPF, as the kernel's Documentation/networking/filter.rst has it.
static uint32_t run(const char *letters, size_t count, const struct seccomp_data *data)
{
    struct machine machine = {0};
    for (size_t at = 0; at < count; at++) {
        struct sock_filter it = decode(letters + at * INSTRUCTION_LETTERS);
        uint32_t operand = BPF_SRC(it.code) == BPF_X ? machine.x : it.k;
        unsigned kind = BPF_CLASS(it.code);
        if (kind == BPF_RET)
            return BPF_RVAL(it.code) == BPF_A ? machine.a : it.k;
        if (kind == BPF_ALU && BPF_OP(it.code) == BPF_DIV && !operand)
            break;
        if (kind == BPF_JMP)
            at += jump(it, machine.a, operand);
        else if (kind == BPF_ALU)
            machine.a = calculate(BPF_OP(it.code), machine.a, operand);
        else if (kind == BPF_LD || kind == BPF_LDX)
            *(kind == BPF_LD ? &machine.a : &machine.x) = load(it, &machine, data);
        else if (kind == BPF_ST || kind == BPF_STX)
            machine.memory[it.k % BPF_MEMWORDS] = kind == BPF_ST ? machine.a : machine.x;
        else if (BPF_MISCOP(it.code) == BPF_TAX)
            machine.x = machine.a;
        else
            machine.a = machine.x;
    }
    return SECCOMP_RET_KILL;
}

long sandbox_judge(const char *entry, long number, const long arguments[6])
{
    struct seccomp_data data = {.nr = (int)number,
                                .arch = ARCH_SECCOMP_ARCH,
                                .instruction_pointer = (uintptr_t)system_call};
    for (size_t i = 0; i < sizeof data.args / sizeof *data.args; i++)
        data.args[i] = arguments[i];
    for (const char *start = entry + sizeof SANDBOX_VARIABLE, *end = start; *end; end++) {
        if (*end != ',')
            continue;
        uint32_t action =
            run(start, (end - start) / INSTRUCTION_LETTERS, &data) & SECCOMP_RET_ACTION_FULL;
        if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG)
            return -EPERM;
        start = end + 1;
    }
    return 0;
}

long system_call(long number, long a, long b, long c, long d, long e, long f)
{
    const char *entry = sandbox_entry;
    long refusal = entry ? sandbox_judge(entry, number, (const long[]){a, b, c, d, e, f}) : 0;
    return refusal ? refusal : arch_syscall_keeping(number, a, b, c, d, e, f);
}
