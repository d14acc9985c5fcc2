// Functions that lead back into their own first bytes, in each way that there is, and some that
// only seem to. Most count their argument down. GAP bytes of filling lie before each.
#include "assembly.h"

// clang-format off
#define SPACED(name, code) BETWEEN(".fill " EXPANDED(GAP) ", 1, 0x90"); FUNCTION(name, code)
#define IN(section, data) ".pushsection " section "; .balign 8;" data "; .popsection;"

#define LOOP(name) "xor %eax, %eax; .L" name ": inc %eax; dec %edi; jg 1f; ret; 1: xor %ecx, %ecx;"
#define BY_TABLE(label) "lea 8f(%rip), %rdx; movslq (%rdx,%rcx,4), %rcx; add %rdx, %rcx; jmp *%rcx;" \
    IN(".rodata", "8: .long " label " - 8b, 0x7fffffff")
#define BY_POINTER(labels) "lea 8f(%rip), %rdx; jmp *(%rdx,%rcx,8);" IN(".data", "8: .quad " labels)
// The label's address is nowhere in the file.
#define SUM(label) "mov 8f(%rip), %rcx; 7: sub $7b - " label ", %rcx;" IN(".data", "8: .quad 7b")

SPACED(by_loop, LOOP("loop") "jmp .Lloop");
SPACED(by_table, LOOP("table") BY_TABLE(".Ltable"));
SPACED(by_pointer, LOOP("pointer") BY_POINTER(".Lpointer"));
SPACED(by_sum, LOOP("sum") SUM(".Lsum") "jmp *%rcx");
SPACED(by_difference, LOOP("difference") "7: lea 7b(%rip), %rcx; sub $7b - .Ldifference, %rcx;"
                      "mov %rcx, -8(%rsp); jmp *-8(%rsp)");
SPACED(by_thunk, LOOP("thunk") SUM(".Lthunk") "jmp __x86_indirect_thunk_rcx");
PART("__x86_indirect_thunk_rcx", "jmp *%rcx");
SPACED(by_cold_table, LOOP("cold_table") "jmp by_cold_table.cold");
PART("by_cold_table.cold", BY_TABLE(".Lcold_table"));
SPACED(by_cold_sum, LOOP("cold_sum") "jmp by_cold_sum.cold");
PART("by_cold_sum.cold", SUM(".Lcold_sum") "jmp *%rcx");
SPACED(by_symbol, "inc %edi; .globl second_entry; second_entry: lea 1(%rdi), %eax; ret");
SPACED(tiny, "mov %edi, %eax; ret");

SPACED(after_one_byte, "nop; 1: dec %edi; jg 1b; mov $5, %eax; ret");
SPACED(table_to_start, "6: xor %ecx, %ecx; dec %edi; jg 1f; mov $5, %eax; ret; 1:" BY_TABLE("6b"));
SPACED(pointer_to_start, "6: xor %ecx, %ecx; dec %edi; jg 1f; 2: mov $5, %eax; ret; 1:" BY_POINTER("6b, 2b"));

SPACED(clear_table, "xor %esi, %esi; xor %edx, %edx;" LOOP("clear_table") BY_TABLE(".Lclear_table"));
SPACED(clear_pointers, "xor %esi, %esi; xor %edx, %edx;" LOOP("clear") BY_POINTER(".Lclear"));
SPACED(blind_in_frame, "xor %eax, %eax; xor %esi, %esi; push %rbx; .cfi_adjust_cfa_offset 8;"
                       ".Lframe: inc %eax; dec %edi; jz 1f;" SUM(".Lframe") "jmp *%rcx;"
                       "1: pop %rbx; .cfi_adjust_cfa_offset -8; ret");
SPACED(tail_pointer, "inc %edi; dec %edi; mov 8f(%rip), %rax; jmp *%rax;" IN(".data", "8: .quad abs"));
// clang-format on

int second_entry(int);

int main(void)
{
    int (*const fives[])(int) = {by_loop,        by_table,       by_pointer,     by_sum,
                                 by_difference,  by_thunk,       by_cold_table,  by_cold_sum,
                                 tiny,           after_one_byte, table_to_start, pointer_to_start,
                                 clear_pointers, clear_table,    blind_in_frame, tail_pointer};
    for (unsigned i = 0; i < sizeof fives / sizeof *fives; i++)
        if (fives[i](5) != 5)
            return 10 + (int)i;
    return by_symbol(3) != 5 || second_entry(4) != 5;
}
