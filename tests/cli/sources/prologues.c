// Functions that begin in each way that a patch must move, or must refuse to.
#include "assembly.h"

int total;

// clang-format off
FUNCTION(by_distance, "addl $3, total(%rip); mov total(%rip), %eax; ret");
FUNCTION(by_flags, "test %edi, %edi; je 1f; mov $5, %eax; ret; 1: mov $6, %eax; ret");
FUNCTION(by_call, "push %rax; .cfi_adjust_cfa_offset 8; call by_flags; pop %rcx; .cfi_adjust_cfa_offset -8; inc %eax; ret");
FUNCTION(by_jump, "endbr64; sub $1, %edi; jmp by_call");
FUNCTION(tiny, "mov %edi, %eax; ret");
FUNCTION(looping, "xor %eax, %eax; 1: add %edi, %eax; dec %edi; jnz 1b; ret");
FUNCTION(restarting, "1: sub $1, %edi; nop; nop; jg 1b; mov $9, %eax; ret");
FUNCTION(tabled, "xor %eax, %eax; 1: inc %eax; dec %edi; jz 2f; lea 1b(%rip), %rcx; jmp *%rcx; 2: ret");
// clang-format on

int main(void)
{
    return by_distance(0) != 3 || by_flags(0) != 6 || by_jump(2) != 6 || tiny(4) != 4 ||
           looping(4) != 10 || restarting(3) != 9 || tabled(5) != 5;
}
