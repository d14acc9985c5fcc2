// Code that is entered by a return, but has the frame information of a function that is called.
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "assembly.h"

enum { STACK_BYTES = 1 << 16, PAGE_BYTES = 4096, HAS_RESTORER = 0x4000000 };

static jmp_buf back;
static volatile int count;

void body(void)
{
    count++;
    longjmp(back, 1);
}

static void handler(int number)
{
    count += number == SIGUSR1;
}

// clang-format off
FUNCTION(from_register, "mov %rbx, %rax; and $-16, %rsp; call *%rax; ud2");
FUNCTION(from_stack, "pop %rax; and $-16, %rsp; call *%rax; ud2");
FUNCTION(by_name, "call body; ud2");
FUNCTION(restorer, "mov $15, %eax; syscall");
PART("enter", "mov %rdi, %rsp; lea body(%rip), %rbx; ret");
// clang-format on
void enter(uintptr_t *stack);

int main(void)
{
    char *stack = mmap(0, STACK_BYTES + PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack, STACK_BYTES, PROT_READ | PROT_WRITE);
    uintptr_t *top = (uintptr_t *)(stack + STACK_BYTES); // Nothing can be read from here on.
    top[-1] = (uintptr_t)from_register;
    if (!setjmp(back))
        enter(top - 1);
    top[-1] = (uintptr_t)by_name;
    if (!setjmp(back))
        enter(top - 1);
    top[-1] = (uintptr_t)body;
    top[-2] = (uintptr_t)from_stack;
    if (!setjmp(back))
        enter(top - 2);

    uintptr_t action[] = {(uintptr_t)handler, HAS_RESTORER, (uintptr_t)restorer, 0};
    syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, sizeof *action);
    (void)raise(SIGUSR1);
    return count != 4;
}
