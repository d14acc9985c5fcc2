// Functions that begin in each way that a patch must move, or must refuse to, on AArch64. With FAR,
// they lie out of a branch's reach from both ends of the file.
#include "assembly.h"

int total = 3;

// clang-format off
#ifdef FAR
BETWEEN(".skip 130 << 20");
#endif
FUNCTION(by_page, "adrp x1, total; ldr w0, [x1, :lo12:total]; nop; ret");
FUNCTION(by_address, "adr x1, 1f; ldr w0, [x1]; nop; ret; 1: .long 4");
FUNCTION(by_literal, "ldrsw x0, 1f; lsr x0, x0, 32; nop; ret; 1: .long -1");
FUNCTION(by_zero, "cbz w0, 1f; mov w0, 5; nop; ret; 1: mov w0, 6; ret");
FUNCTION(by_bit, "tbnz w0, 2, 1f; mov w0, 5; nop; ret; 1: mov w0, 6; ret");
FUNCTION(by_flags, "cmp w0, 7; b.lt 1f; mov w0, 5; ret; 1: mov w0, 6; ret");
FUNCTION(by_jump, "hint 34; b by_zero; nop; nop");
FUNCTION(signing, "hint 25; .cfi_negate_ra_state; add w0, w0, 1; nop; nop; hint 29; .cfi_negate_ra_state; ret");
FUNCTION(tiny, "ret");
FUNCTION(looping, "mov w1, 0; 1: add w1, w1, w0; subs w0, w0, 1; b.ne 1b; mov w0, w1; ret");
FUNCTION(restarting, "1: subs w0, w0, 1; b.gt 1b; mov w0, 9; ret");
FUNCTION(by_vector, "ldr d0, 1f; fmov w0, s0; nop; ret; 1: .quad 8");
FUNCTION(tabled, "0: sub w0, w0, 1; cmp w0, 0; cset w1, gt; adr x2, 3f; cmp w1, 1; ldrb w1, [x2, w1, uxtw];"
                 "adr x2, 1f; add x1, x2, w1, sxtb 2; br x1; 1: mov w0, 2; ret; 3: .byte 0, (0b - 1b) / 4, 0, 0");
FUNCTION(uncalled, "mov x0, x19; br x20; nop");
#ifdef FAR
BETWEEN(".skip 130 << 20");
#endif
// clang-format on

int main(void)
{
    return by_page(0) != 3 || by_address(0) != 4 || by_literal(0) != -1 || by_zero(1) != 5 ||
           by_bit(4) != 6 || by_bit(3) != 5 || by_flags(6) != 6 || by_flags(7) != 5 ||
           by_jump(0) != 6 || signing(1) != 2 || tiny(4) != 4 || looping(4) != 10 ||
           restarting(3) != 9 || by_vector(0) != 8 || tabled(5) != 2;
}
