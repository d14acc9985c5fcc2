// Two functions that spend their time in their first bytes, and so in their trampolines.
#include <stddef.h>
#include <sys/wait.h>
#include <unistd.h>

#include "assembly.h"

// clang-format off
PART("moved", "push %rbx; .cfi_adjust_cfa_offset 8; rep stosb; xor %eax, %eax; pop %rbx; .cfi_adjust_cfa_offset -8; ret");
BETWEEN(".fill 8, 1, 0x90");
PART("hopping", "rep stosb; 1: dec %esi; jg 1b; ret");
// clang-format on
void moved(char *to, int rounds, int unused, size_t size);
void hopping(char *to, int rounds, int unused, size_t size);

static char room[1 << 16];

int main(void)
{
    if (fork()) // A child has its parent's trampolines.
        return wait(NULL) < 0;
    for (int i = 0; i < 50000; i++) {
        moved(room, 0, 0, sizeof room);
        hopping(room, 0, 0, sizeof room);
    }
    return 0;
}
