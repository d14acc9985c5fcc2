// Any pattern on the first line, against any symbol on the second.
#include "analysis/selector.h"
#include "fuzz.h"

static void match(char *pattern, char *symbol, int mode, bool as_location)
{
    struct filter_options options = {.match = mode};
    *(as_location ? &options.locations : &options.include) = (string_vec){&pattern, 1, 1};
    AUTO(selector_drop) struct selector *selector = NULL;
    AUTO(error_drop) struct error *error = selector_new(&options, &selector);
    if (error)
        return;
    selector_action(selector, &(struct function_record){.symbol = symbol, .file = symbol}, symbol);
    AUTO(strings_fini) string_vec warnings = {0};
    selector_warnings(selector, &warnings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(free_pointer) char *pattern = string_slice((const char *)data, size);
    char *symbol = strchrnul(pattern, '\n');
    if (*symbol)
        *symbol++ = 0;
    for (int way = 0; way < 4; way++)
        match(pattern, symbol, way % 2, way / 2);
    return 0;
}
