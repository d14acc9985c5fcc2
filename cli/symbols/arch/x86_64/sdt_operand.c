// AT&T's syntax: %eax, $5, -8(%rbp), 16(%rdi,%rsi,4), total(%rip).
#include <ftrace-c/session.h>

#include "base/values.h"
#include "symbols/sdt.h"

enum { FIRST_NUMBERED = 8, REGISTER_COUNT = 16, HIGH_BYTE = 4 };

// SDT_NO_REGISTER if it is none of the integer registers.
static int register_named(const char *text, uint8_t *low_bit)
{
    static const char *const names[FIRST_NUMBERED][HIGH_BYTE + 1] = {
        {"%rax", "%eax", "%ax", "%al", "%ah"}, {"%rdx", "%edx", "%dx", "%dl", "%dh"},
        {"%rcx", "%ecx", "%cx", "%cl", "%ch"}, {"%rbx", "%ebx", "%bx", "%bl", "%bh"},
        {"%rsi", "%esi", "%si", "%sil"},       {"%rdi", "%edi", "%di", "%dil"},
        {"%rbp", "%ebp", "%bp", "%bpl"},       {"%rsp", "%esp", "%sp", "%spl"},
    };
    for (int number = 0; number < FIRST_NUMBERED; number++) {
        for (int part = 0; part <= HIGH_BYTE && names[number][part]; part++) {
            if (strcmp(text, names[number][part]) == 0) {
                *low_bit = part == HIGH_BYTE ? 8 : 0;
                return number;
            }
        }
    }
    char *end = NULL;
    long number = strncmp(text, "%r", 2) == 0 ? strtol(text + 2, &end, 10) : 0;
    return number >= FIRST_NUMBERED && number < REGISTER_COUNT && strspn(end, "dwb") == strlen(end)
               ? (int)number
               : SDT_NO_REGISTER;
}

// "base,index,scale)", of which any part may be missing.
static bool parse_registers(const char *text, struct sdt_argument *it)
{
    AUTO_FREE char *copy = string_slice(text, strcspn(text, ")"));
    char *rest = copy;
    const char *base = strsep(&rest, ",");
    const char *index = rest ? strsep(&rest, ",") : "";
    uint64_t scale = 1;
    if (rest && (!scan_number(rest, &scale) || !scale))
        return false;
    it->index_shift = __builtin_ctzll(scale);
    it->base = register_named(base, &(uint8_t){0});
    it->index = register_named(index, &(uint8_t){0});
    return (it->base >= 0 || !*base || (strcmp(base, "%rip") == 0 && it->symbol)) &&
           (it->index >= 0 || !*index);
}

bool sdt_parse_operand(const struct binary *binary, const char *text, struct sdt_argument *it)
{
    uint64_t vector = 0;
    if (strncmp(text, "%xmm", strlen("%xmm")) == 0 && scan_number(text + strlen("%xmm"), &vector)) {
        it->is_in_vector = true;
        it->base = (int)vector;
        return vector < CPU_VECTOR_REGISTERS;
    }
    if (*text == '%')
        return (it->base = register_named(text, &it->low_bit)) >= 0;
    if (*text == '$')
        return sdt_parse_sum(binary, text + 1, it);

    it->is_in_memory = true;
    const char *registers = strchr(text, '(');
    AUTO_FREE char *sum = string_slice(text, strcspn(text, "("));
    return sdt_parse_sum(binary, sum, it) && (!registers || parse_registers(registers + 1, it));
}
