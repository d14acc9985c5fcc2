// The least that hooks can do, as a library to preload: keep the registers, and put the time and
// the stack pointer in a buffer that no one reads. With -DCOARSE they load the time instead.
#ifdef COARSE
#define READ_TIME "mov tick(%rip), %rax;"
#else
#define READ_TIME "rdtsc;"
#endif

#define KEEP "push %rax; push %rcx; push %rdx;"
#define LEAVE "pop %rdx; pop %rcx; pop %rax; ret;"
#define WRITE_EVENT                                                                                \
    READ_TIME "movzwl head(%rip), %ecx; lea ring(%rip), %rdx; mov %rax, (%rdx, %rcx);"             \
              "mov %rsp, 8(%rdx, %rcx); addw $16, head(%rip);"

// mcount keeps return addresses on a stack of its own, which is right for calls.c only.
__asm__(
    ".local head, tick, ring, depth, saved;"
    ".comm head, 8, 8; .comm tick, 8, 8; .comm ring, 65536, 64;"
    ".comm depth, 8, 8; .comm saved, 4096, 8;"
    ".globl mcount, __cyg_profile_func_enter, __cyg_profile_func_exit, __monstartup, _mcleanup;"
    ".type mcount, @function; .type __cyg_profile_func_enter, @function;"
    ".type __cyg_profile_func_exit, @function;"
    ".text; .balign 32; __cyg_profile_func_enter:" WRITE_EVENT "ret;"
    ".balign 32; __cyg_profile_func_exit:" WRITE_EVENT "__monstartup: _mcleanup: ret;"
    ".balign 32; mcount:" KEEP "mov depth(%rip), %rcx; lea saved(%rip), %rdx;"
    "mov 8(%rbp), %rax; mov %rax, (%rdx, %rcx, 8); incq depth(%rip);"
    "lea returned(%rip), %rax; mov %rax, 8(%rbp);" WRITE_EVENT LEAVE
    ".balign 32; returned:" KEEP WRITE_EVENT "decq depth(%rip); mov depth(%rip), %rcx;"
    "lea saved(%rip), %rdx; mov (%rdx, %rcx, 8), %r11; pop %rdx; pop %rcx; pop %rax; jmp *%r11;");
