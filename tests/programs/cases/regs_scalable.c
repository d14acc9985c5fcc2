// Hand-written code keeps values in every register but x16, x17 and the link, in the flags and in
// all of SVE's state, across the entry hook and its own return. Some calls reach the slow paths,
// whose system calls would clear that state. Where SME exists, a second round is in streaming mode.
// aarch64 only: -pg- plain patchable
// x86_64 only: none
// flags: -Wl,-z,now
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

#include "case.h"

enum { ROUNDS = 30000, HAS_SVE = 1 << 22, HAS2_SME = 1 << 23, MOST_VECTOR_BYTES = 256 };
enum { PLAIN, SCALABLE, STREAMING };

struct state {
  unsigned long general[32]; // The flags are in the place of x16, and FPSR in that of x17.
  unsigned char vectors[35 * MOST_VECTOR_BYTES]; // Predicates and FFR, then z0 to z31.
};

// Loads `before`, calls the function and stores `after`.
void call_with(const struct state *before, struct state *after, long mode, void (*function)(void));
void keeper(void);
__asm__(".pushsection .text\n .arch_extension sve\n"
        ".macro GENERAL op\n"
        "  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,18,19,20,21,22,23,24,25,26,27,28\n"
        "  \\op x\\n, [x16, 8 * \\n]\n .endr\n"
        ".endm\n"
        ".macro SCALABLE op\n"
        "  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "  \\op p\\n, [x0, \\n, mul vl]\n \\op z\\n, [x0, 3 + \\n, mul vl]\n .endr\n"
        "  .irp n, 16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "  \\op z\\n, [x0, 3 + \\n, mul vl]\n .endr\n"
        ".endm\n"
        ".macro OWN op\n"
        "  \\op x19, x20, [sp, 48]; \\op x21, x22, [sp, 64]; \\op x23, x24, [sp, 80]\n"
        "  \\op x25, x26, [sp, 96]; \\op x27, x28, [sp, 112]; \\op d8, d9, [sp, 128]\n"
        "  \\op d10, d11, [sp, 144]; \\op d12, d13, [sp, 160]; \\op d14, d15, [sp, 176]\n"
        ".endm\n"
        "call_with: stp x29, x30, [sp, -192]!; mov x29, sp; OWN stp\n"
        "  stp x1, x2, [sp, 16]; mov x16, x0; mov x17, x3; add x0, x0, 256\n"
        "  cbz x2, 3f; tbz x2, 1, 1f; .inst 0xd503437f; b 2f\n" // smstart sm
        "1: ptrue p0.b, vl5; wrffr p0.b\n"
        "2: SCALABLE ldr\n"
        "3: ldp x0, x1, [x16, 8 * 16]; msr nzcv, x0; msr fpsr, x1; GENERAL ldr\n"
        "  blr x17\n"
        "  ldr x16, [sp, 16]; GENERAL str; mrs x0, nzcv; mrs x1, fpsr; stp x0, x1, [x16, 8 * 16]\n"
        "  ldr x2, [sp, 24]; add x0, x16, 256; cbz x2, 5f; SCALABLE str\n"
        "  tbz x2, 1, 4f; .inst 0xd503427f; b 5f\n" // smstop sm
        "4: rdffr p0.b; str p0, [x0, 16, mul vl]\n"
        "5: OWN ldp; ldp x29, x30, [sp], 192; ret\n"
        // It has a hook if the program has, and else padding for a patch.
        ".globl call_with, keeper, idle; .type keeper, %function\n"
        "keeper: .cfi_startproc; hint 34; nop; nop\n"
        "  stp x29, x30, [sp, -16]!; mov x29, sp\n"
        "  .cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8\n"
#ifdef WITH_PG
        "  bl _mcount\n"
#endif
        "  ldp x29, x30, [sp], 16; .cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30\n"
        "  ret; .cfi_endproc; .size keeper, . - keeper\n"
        "idle: hint 34; ret\n"
        ".popsection");
void idle(void);

TRACED long count_wrong(long mode) {
  static struct state before, expected, after;
  for (size_t i = 0; i < sizeof before; i++) ((unsigned char *)&before)[i] = i * 37 + i / 251 + 1;
  before.general[17] = 0x11;
  long wrong = 0;
  REPEAT(ROUNDS) {
    before.general[16] = (unsigned long)(repeat_ % 16) << 28;
    if (!repeat_)
      call_with(&before, &expected, mode, idle);
    expected.general[16] = before.general[16];
    call_with(&before, &after, mode, keeper);
    wrong += memcmp(&expected, &after, sizeof after) != 0;
  }
  return wrong;
}

int main(void) {
  long rounds = 1;
  printf("%ld wrong\n", count_wrong(getauxval(AT_HWCAP) & HAS_SVE ? SCALABLE : PLAIN));
  if (getauxval(AT_HWCAP2) & HAS2_SME && ++rounds)
    printf("%ld wrong when streaming\n", count_wrong(STREAMING));
  fprintf(stderr, "expect: keeper=%ld\n", rounds * ROUNDS);
  return 0;
}
