// Hand-written code keeps values in the flags and in every scratch register, across the entry hook
// and across its own return.
// only: fentry
// flags: -mno-red-zone
// calls: keeper=200000
#include <stdio.h>

#include "case.h"

// The compiler adds the hook and nothing else.
__attribute__((naked, used)) void keeper(void) { __asm__("ret"); }

enum { ARITHMETIC_FLAGS = 0x8d5 };

int main(void) {
  long wrong = 0;
  REPEAT(200000) {
    long n = repeat_, flags = (n & ARITHMETIC_FLAGS) | 2;
    long a = n, c = n + 1, d = n + 2, si = n + 3, di = n + 4;
    register long r8 __asm__("r8") = n + 5, r9 __asm__("r9") = n + 6;
    register long r10 __asm__("r10") = n + 7, r11 __asm__("r11") = n + 8;
    __asm__ volatile("push %0; popf; call keeper; pushf; pop %0"
                     : "+b"(flags), "+a"(a), "+c"(c), "+d"(d), "+S"(si), "+D"(di), "+r"(r8),
                       "+r"(r9), "+r"(r10), "+r"(r11)
                     :
                     : "cc", "memory");
    wrong += a != n || c != n + 1 || d != n + 2 || si != n + 3 || di != n + 4 || r8 != n + 5 ||
             r9 != n + 6 || r10 != n + 7 || r11 != n + 8 || ((flags ^ n) & ARITHMETIC_FLAGS);
  }
  printf("%ld wrong\n", wrong);
}
