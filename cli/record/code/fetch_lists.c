#include "record/code/fetch_lists.h"

#include "base/text.h"
#include "symbols/declaration.h"
#include "symbols/instructions.h"
#include "symbols/prototypes.h"

// Place 1 is a probe that fetches nothing.
enum { EMPTY_PLACE = 1 };

struct error *probes_init(struct probes *probes, struct catalog *catalog)
{
    *probes = (struct probes){.used_units = EMPTY_PLACE + 1};
    catalog->rules.parameters = &probes->parameters;
    if (!wishes_exist(&catalog->wishes))
        return NULL;
    probes->extent = arena_take(catalog->arena, PROBES_BYTES);
    catalog->arena->settings.probes_offset = probes->extent.offset;
    return probes->extent.size_bytes
               ? NULL
               : error_new("there is no room for values; raise the limit with 'ulimit -f'");
}

void probes_fini(struct probes *probes)
{
    VEC_EACH(recipes, &probes->recipes)
        vec_fini(recipes);
    vec_fini(&probes->recipes);
    vec_fini(&probes->lone_integers);
    parameter_table_fini(&probes->parameters);
    map_fini(&probes->places);
}

static struct lone_integer lone_integer_in(const struct signature *signature)
{
    struct lone_integer found = {0};
    size_t count = 0;
    for (size_t i = 0; i < signature->parameters.count; i++) {
        const struct parameter_record *it = &signature->parameters.items[i];
        const struct recipe *recipe = &signature->recipes.items[i];
        count += !it->is_result;
        if (!it->is_result && it->form <= FORM_CHAR && recipe->fetch_count == 1 &&
            !recipe->shift_bits)
            found = (struct lone_integer){it->form, recipe->size_bits};
    }
    return count == 1 ? found : (struct lone_integer){0};
}

static void keep(struct probes *probes, struct catalog *catalog, uint32_t function,
                 struct signature *signature)
{
    VEC_EACH(parameter, &signature->parameters) {
        parameter->function = catalog_trace_id(catalog, function);
        writer_record(catalog->writer, RECORD_PARAMETER, 0, parameter);
    }
    *VEC_AT(&probes->lone_integers, function) = lone_integer_in(signature);
    *VEC_AT(&probes->parameters, function) = signature->parameters;
    *VEC_AT(&probes->recipes, function) = signature->recipes;
    *signature = (struct signature){0};
}

// A side whose values are all unknown still fetches a word, so that its calls show them as such.
static uint32_t publish(struct probes *probes, struct arena *arena,
                        const struct signature *signature)
{
    struct fetch fetches[2 * FETCH_LIMIT];
    struct probe probe = {0};
    size_t count = 0;
    for (int side = 0; side < 2; side++) {
        size_t start = count;
        for (size_t i = 0; i < signature->recipes.count; i++)
            for (size_t j = 0; signature->parameters.items[i].is_result == (uint64_t)side &&
                               j < signature->recipes.items[i].fetch_count;
                 j++)
                fetches[count++] = signature->recipes.items[i].fetches[j];
        if (count == start && *signature_separator(signature, side))
            fetches[count++] = (struct fetch){FETCH_REGISTER, 0};
        probe.counts[side] = count - start;
    }
    uint32_t place = probes->used_units;
    size_t units = (sizeof probe + count * sizeof *fetches) / PROBE_UNIT_BYTES + 1;
    if ((place + units) * PROBE_UNIT_BYTES > probes->extent.size_bytes)
        return EMPTY_PLACE;
    probes->used_units += units;
    uint8_t *to = arena->base + probes->extent.offset + (size_t)place * PROBE_UNIT_BYTES;
    memcpy(mempcpy(to, &probe, sizeof probe), fetches, count * sizeof *fetches);
    return place;
}

static bool look_up(const struct code_function *function, struct signature *known)
{
    const char *symbol = function->symbol ? function->symbol : "";
    if (function->kind == FUNCTION_IMPORTED && prototype_find(symbol, known))
        return true;
    const struct symbol *found = symbols_find(&function->module->symbols, function->address);
    struct sources *sources =
        found && function->size_bytes ? catalog_sources(function->module) : NULL;
    return sources && declaration_read(sources, found, known);
}

static void forget_spoilt(struct signature *signature, struct spoilt_registers spoilt)
{
    for (size_t i = 0; i < signature->recipes.count; i++) {
        struct recipe *recipe = &signature->recipes.items[i];
        for (size_t j = 0; !signature->parameters.items[i].is_result && j < recipe->fetch_count;
             j++) {
            struct fetch fetch = recipe->fetches[j];
            if (fetch.kind <= FETCH_FLOAT &&
                (fetch.kind == FETCH_FLOAT ? spoilt.floats : spoilt.integers) >> fetch.number & 1) {
                signature->parameters.items[i].form = FORM_UNKNOWN;
                *recipe = (struct recipe){0};
            }
        }
    }
}

// gcc makes these up, and describes none. They take no arguments.
static bool is_thread_local_helper(const char *symbol)
{
    return symbol &&
           text_prefix_size(symbol, (const char *const[]){"_ZTW", "_ZTH", "__tls_init", NULL});
}

static uint32_t make_probe(struct probes *probes, struct catalog *catalog, uint32_t id)
{
    const struct code_function *function = &catalog->functions.items[id];
    AUTO(signature_fini) struct signature known = {0};
    AUTO(signature_fini) struct signature wanted = {0};
    AUTO(strings_fini) string_vec refusals = {0};
    bool is_known = look_up(function, &known);
    struct function_record record = catalog_describe(function);
    wishes_grant(&catalog->wishes, &record, function->module->path, is_known ? &known : NULL,
                 &wanted, &refusals);
    if (!is_known && catalog->wishes.wants_all && function->kind == FUNCTION_CODE &&
        !is_thread_local_helper(function->symbol))
        notes_add(catalog->notes, 0,
                  "functions in '%s' have no debug information, so -a finds no values for them; "
                  "build all of its parts with -g",
                  function->module->path);
    VEC_EACH(sentence, &refusals)
        notes_add(catalog->notes, 0, "%s", *sentence);
    if (!wanted.parameters.count)
        return EMPTY_PLACE;
    if (function->kind == FUNCTION_CODE && function->size_bytes &&
        !function->module->patches.size_bytes)
        forget_spoilt(&wanted, instructions_spoil(function->module->binary, function->address));
    uint32_t place = publish(probes, catalog->arena, &wanted);
    if (place == EMPTY_PLACE)
        notes_add(catalog->notes, 0,
                  "too many functions have values, so the rest have none; choose them with -A");
    else
        keep(probes, catalog, id, &wanted);
    return place;
}

uint32_t probes_answer(struct probes *probes, struct catalog *catalog, uint32_t function)
{
    if (!function || function >= catalog->functions.count || !probes->extent.size_bytes ||
        catalog->functions.items[function].kind > FUNCTION_IMPORTED)
        return 0;
    if (!map_get(&probes->places, function))
        map_put(&probes->places, function, make_probe(probes, catalog, function));
    struct plan_row *row = catalog_row(catalog, function);
    if (row)
        row->function.probe = map_get(&probes->places, function);
    return map_get(&probes->places, function);
}

void probes_add_number(struct probes *probes, struct catalog *catalog, uint32_t function)
{
    bool is_real = catalog->functions.items[function].kind == FUNCTION_REAL;
    struct signature signature = {0};
    if (parameters_of(&probes->parameters, function)->count)
        return;
    signature_add(&signature,
                  (struct parameter_record){.form = is_real ? FORM_DOUBLE : FORM_SIGNED,
                                            .name = "value",
                                            .alias = "arg1"},
                  (struct recipe){.fetch_count = 1, .size_bits = 64});
    keep(probes, catalog, function, &signature);
}
