// Like a garbage collector, `collect` finds its caller's frame through a pointer that that has
// left.
#include <string.h>
#include <sys/mman.h>

typedef int collector(char *const *callers_stack, const char *caller);

__asm__(".text; .type Builtins_Entry, @function; Builtins_Entry:"
        "push %rdi; mov %rsp, %rdi; lea Builtins_Entry(%rip), %rsi; call *(%rsp); pop %rcx; ret;"
        ".size Builtins_Entry, . - Builtins_Entry; .fill 32, 1, 0");
int Builtins_Entry(collector *collect);

enum { CODE_BYTES = 16 };

static int collect(char *const *callers_stack, const char *caller)
{
    return callers_stack[-1] > caller && callers_stack[-1] < caller + CODE_BYTES;
}

int main(void)
{
    void *copy = mmap(0, CODE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, (void *)Builtins_Entry, CODE_BYTES);
    mprotect(copy, CODE_BYTES, PROT_READ | PROT_EXEC);
    return !Builtins_Entry(collect) || !((int (*)(collector *))copy)(collect);
}
