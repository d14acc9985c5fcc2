// Loops that need a hop, beside gaps that must not take one, and one that has room for just two.
#include "assembly.h"

// clang-format off
#define LOOP(name) FUNCTION(name, "xor %eax, %eax; 1: inc %eax; dec %edi; jg 1b; ret")
#define FAR BETWEEN(".fill 160, 1, 0")

FAR;
FUNCTION(falling, "mov $5, %edi");
BETWEEN(".fill 8, 1, 0x90");
LOOP(after_falling);
FAR;
FUNCTION(landing, "mov $5, %edi; jmp 9f");
BETWEEN("nop; 9: .fill 7, 1, 0x90");
LOOP(after_landing);
FAR;
FUNCTION(data, "mov 9f(%rip), %eax; ret");
BETWEEN(".long 0; 9: .long 5");
LOOP(after_data);
FAR;
FUNCTION(tiny, "mov %edi, %eax; ret");
BETWEEN(".fill 15, 1, 0xcc");
LOOP(first);
LOOP(second);
LOOP(third);
FAR;
// clang-format on

int main(void)
{
    return falling(0) != 5 || landing(0) != 5 || data(0) != 5 || tiny(5) != 5 || first(5) != 5 ||
           second(5) != 5 || third(5) != 5;
}
