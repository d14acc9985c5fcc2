// Functions that read their own return address, which must be in this program.
#include <alloca.h>

#include "assembly.h"

#define SEPARATE __attribute__((noinline))

extern const char __executable_start[], etext[];
void *volatile sink;

SEPARATE int is_code(const char *address)
{
    return address >= __executable_start && address < etext;
}

SEPARATE void use(void *memory)
{
    sink = memory;
}

SEPARATE void *plain(void)
{
    sink = 0;
    return __builtin_return_address(0);
}

SEPARATE void *framed(void)
{
    char room[200];
    use(room);
    return __builtin_return_address(0);
}

SEPARATE void *realigned(int size)
{
    _Alignas(64) char room[64];
    sink = alloca(size);
    use(room);
    return __builtin_return_address(0);
}

SEPARATE void *by_tail(void)
{
    sink = 0;
    return plain();
}

#ifdef __aarch64__
PART("popping", "mov x0, x30; ret");
#else
PART("popping", "pop %rax; .cfi_adjust_cfa_offset -8; mov %rax, %rcx; push %rcx; ret");
#endif
__attribute__((visibility("hidden"))) void *popping(void);

int main(int argc, char **argv)
{
    (void)argv;
    return !(is_code(plain()) && is_code(framed()) && is_code(realigned(argc)) &&
             is_code(by_tail()) && is_code(popping()));
}
