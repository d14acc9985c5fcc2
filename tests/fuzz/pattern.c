// Any pattern, trigger, test or specifier on the first line, against any symbol on the second.
#include "fuzz.h"
#include "record/values/argspecs.h"
#include "record/values/prototypes.h"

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

static void spec(char *text, char *symbol, int way)
{
    struct filter_options filters = {0};
    struct value_options values = {0};
    string_vec *lists[] = {&filters.triggers, &filters.conditions, &values.arguments,
                           &values.results};
    *lists[way] = (string_vec){&text, 1, 1};
    AUTO(triggers_fini) struct triggers triggers;
    AUTO(argspecs_fini) struct argspecs argspecs = {0};
    AUTO(error_drop) struct error *error = triggers_init(&triggers, &filters);
    if (!error)
        error = argspecs_init(&argspecs, &values, &filters, &triggers);
    if (error)
        return;
    AUTO(signature_fini) struct signature known = {0};
    AUTO(signature_fini) struct signature wanted = {0};
    AUTO(strings_fini) string_vec refusals = {0};
    const struct description description = {.function = {.symbol = symbol},
                                            .module_path = symbol,
                                            .known = prototype_find(symbol, &known) ? &known : NULL,
                                            .advice = ""};
    argspecs_apply(&argspecs, &description, &wanted, &refusals);
    VEC_EACH(condition, &triggers.conditions)
        condition_holds(condition, &wanted.parameters, false,
                        &(byte_vec){(uint8_t *)text, strlen(text), 0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *pattern = string_slice((const char *)data, size);
    char *symbol = strchrnul(pattern, '\n');
    if (*symbol)
        *symbol++ = 0;
    for (int way = 0; way < 4; way++) {
        match(pattern, symbol, way % 2, way / 2);
        spec(pattern, symbol, way);
    }
    return 0;
}
