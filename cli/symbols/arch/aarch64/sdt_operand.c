// x0, w1, d2, 5, [sp,16], [x0,x1,lsl3]: the blanks are gone.
#include "base/text.h"
#include "base/values.h"
#include "symbols/sdt.h"

enum { STACK_POINTER = 31, VECTOR_COUNT = 32 };

// SDT_NO_REGISTER unless it is one of `letters` and a number under `count`.
static int register_named(const char *text, const char *letters, unsigned count)
{
    uint64_t number = 0;
    return *text && strchr(letters, *text) && scan_number(text + 1, &number) && number < count
               ? (int)number
               : SDT_NO_REGISTER;
}

static int integer_register(const char *text, const char *letters)
{
    return strcmp(text, "sp") == 0 ? STACK_POINTER : register_named(text, letters, STACK_POINTER);
}

// The linker has put only the page of a symbol in the register, and the rest is the offset.
static bool parse_offset(const struct binary *binary, const char *text, struct sdt_argument *it)
{
    enum { PAGE_BYTES = 4096 };
    text += *text == '#';
    size_t prefix = text_prefix_size(text, (const char *const[]){":lo12:", NULL});
    if (!sdt_parse_sum(binary, text + prefix, it))
        return false;
    if (prefix) {
        it->number = (int64_t)((it->symbol + it->number) % PAGE_BYTES);
        it->symbol = 0;
    }
    return true;
}

static bool parse_address(const struct binary *binary, const char *text, struct sdt_argument *it)
{
    AUTO(strings_fini) string_vec parts = strings_split(text, "[],");
    it->is_in_memory = true;
    it->base = parts.count ? integer_register(parts.items[0], "x") : SDT_NO_REGISTER;
    if (parts.count < 2)
        return it->base >= 0;
    it->index = integer_register(parts.items[1], "x");
    if (parts.count == 2)
        return it->base >= 0 && (it->index >= 0 || parse_offset(binary, parts.items[1], it));

    uint64_t shift = 0;
    size_t prefix = text_prefix_size(parts.items[2], (const char *const[]){"lsl#", "lsl", NULL});
    bool is_shifted = prefix && scan_number(parts.items[2] + prefix, &shift) && shift <= 4;
    it->index_shift = shift;
    return it->base >= 0 && it->index >= 0 && is_shifted;
}

bool sdt_parse_operand(const struct binary *binary, const char *text, struct sdt_argument *it)
{
    if (*text == '[')
        return parse_address(binary, text, it);
    it->base = register_named(text, "vqds", VECTOR_COUNT);
    it->is_in_vector = it->base >= 0;
    if (!it->is_in_vector)
        it->base = integer_register(text, "xw");
    return it->base >= 0 || strcmp(text, "xzr") == 0 || strcmp(text, "wzr") == 0 ||
           sdt_parse_sum(binary, text + (*text == '#'), it);
}
