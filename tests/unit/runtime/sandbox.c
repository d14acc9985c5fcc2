// The runtime's copy of a seccomp filter must give the kernel's verdict.
#include <errno.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "unit/unit.h"

#include "base/sandbox.h"

enum { BODY = 24, SETUP = 3 + BPF_MEMWORDS, CALLS = 40, FILTERS = 300 };

static struct sock_filter random_instruction(uint64_t *seed, uint32_t left)
{
    static const uint16_t sums[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_AND, BPF_OR, BPF_XOR};
    static const uint16_t tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    uint16_t source = random_below(seed, 2) ? BPF_X : BPF_K;
    uint16_t load = random_below(seed, 2) ? BPF_LD : BPF_LDX;
    uint32_t small = random_below(seed, BPF_MEMWORDS);
    const struct sock_filter choices[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + 4 * (small % 12)),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + 8 * (small % 6)),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_STMT(load | BPF_IMM, small),
        BPF_STMT(load | BPF_MEM, small),
        BPF_STMT(load | BPF_W | BPF_LEN, 0),
        BPF_STMT(load == BPF_LD ? BPF_ST : BPF_STX, small),
        BPF_STMT(BPF_MISC | (load == BPF_LD ? BPF_TAX : BPF_TXA), 0),
        BPF_STMT(BPF_ALU | sums[random_below(seed, COUNT_OF(sums))] | source, small),
        BPF_STMT(BPF_ALU | (load == BPF_LD ? BPF_LSH : BPF_RSH) | source, small),
        BPF_STMT(BPF_ALU | BPF_DIV | BPF_K, small + 1),
        BPF_STMT(BPF_ALU | BPF_NEG, 0),
        BPF_STMT(BPF_JMP | BPF_JA, small % left),
        BPF_JUMP(BPF_JMP | tests[small % COUNT_OF(tests)] | source, random_below(seed, 8),
                 random_below(seed, left), random_below(seed, left)),
    };
    return choices[random_below(seed, COUNT_OF(choices))];
}

// It judges getppid() by its arguments, and allows all else.
static struct sock_fprog random_filter(uint64_t *seed, struct sock_filter *code)
{
    uint16_t count = 0;
    code[count++] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0);
    code[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 1, 0);
    code[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    for (uint32_t i = 0; i < BPF_MEMWORDS; i++)
        code[count++] = (struct sock_filter)BPF_STMT(BPF_ST, i);
    for (uint32_t i = 0; i < BODY; i++)
        code[count++] = random_instruction(seed, MIN(BODY - i, 4));
    code[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 2, 1, 0);
    code[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    code[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM);
    return (struct sock_fprog){count, code};
}

enum outcome { DISAGREES, ALL_ALIKE, MIXED };

static enum outcome compare_with_kernel(uint64_t seed)
{
    static char entries[2][2 * (SETUP + BODY + 4) * 16 + 64];
    struct sock_filter code[SETUP + BODY + 3];
    for (int i = 0; i < 2; i++) {
        struct sock_fprog filter = random_filter(&seed, code);
        sandbox_extend(entries[i], i ? entries[0] : NULL, &filter);
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
            return DISAGREES;
    }
    int denied = 0;
    for (int call = 0; call < CALLS; call++) {
        long a[6];
        for (int i = 0; i < 6; i++)
            a[i] = (long)random_below(&seed, 8) << 32 | random_below(&seed, 8);
        long result = arch_syscall(SYS_getppid, a[0], a[1], a[2], a[3], a[4], a[5]);
        if (sandbox_judge(entries[1], SYS_getppid, a) != MIN(result, 0))
            return DISAGREES;
        denied += result < 0;
    }
    return denied % CALLS ? MIXED : ALL_ALIKE;
}

TEST(random_filters_are_judged_as_by_the_kernel)
{
    int mixed = 0;
    for (uint64_t seed = 1; seed <= FILTERS; seed++) {
        if (fork() == 0)
            _exit(compare_with_kernel(seed));
        int status = 0;
        wait(&status);
        assert_true(WIFEXITED(status) && WEXITSTATUS(status) != DISAGREES);
        mixed += WEXITSTATUS(status) == MIXED;
    }
    assert_true(mixed > FILTERS / 10);
}

TEST(strict_mode_allows_nothing)
{
    assert_int_equal(sandbox_judge(SANDBOX_FORBIDS_ALL, SYS_futex, (long[6]){0}), -EPERM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_filters_are_judged_as_by_the_kernel),
        cmocka_unit_test(strict_mode_allows_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
