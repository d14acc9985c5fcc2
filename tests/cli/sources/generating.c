// Like a garbage collector, `collect` finds its caller's frame through a pointer that that has
// left.
#include <string.h>
#include <sys/mman.h>

typedef int collector(char *const *callers_stack, const char *caller);

#ifdef __aarch64__

#define BODY                                                                                       \
    "stp x0, x30, [sp, -16]!; mov x2, x0; mov x0, sp; adr x1, Builtins_Entry; blr x2; ldp x2, "    \
    "x30, [sp], 16; ret;"
enum { CODE_BYTES = 28 };
#else
#define BODY                                                                                       \
    "push %rdi; mov %rsp, %rdi; lea Builtins_Entry(%rip), %rsi; call *(%rsp); pop %rcx; ret;"
enum { CODE_BYTES = 16 };
#endif

__asm__(".text; .globl Builtins_Entry; .type Builtins_Entry, @function; Builtins_Entry:" BODY
        ".size Builtins_Entry, . - Builtins_Entry; .fill 32, 1, 0");
int Builtins_Entry(collector *collect);

static int collect(char *const *callers_stack, const char *caller)
{
    char *const *record = __builtin_frame_address(0); // Without it, a leaf may save no link.
    char *const *link = callers_stack - 1;
    while (link > record + 1 && (size_t)(*link - caller - 1) >= CODE_BYTES)
        link--;
    return *link > caller && *link < caller + CODE_BYTES;
}

int main(void)
{
    void *copy = mmap(0, CODE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, (void *)Builtins_Entry, CODE_BYTES);
    mprotect(copy, CODE_BYTES, PROT_READ | PROT_EXEC);
    return !Builtins_Entry(collect) || !((int (*)(collector *))copy)(collect);
}
