// A note tells only sizes and signs, so the formats of some well-known probes are listed here.
#include "record/values/probe_arguments.h"

#include <fnmatch.h>

static const struct {
    const char *pattern;
    const char *formats; // A letter for each argument, as for -A.
} known_probes[] = {
    {"python:function__*", "ss"}, {"python:line", "ss"}, {"python:import__*", "s"},
    {"python:audit", "sp"},       {"libstdcxx:*", "pp"},
};

static enum value_form form_of(const char *probe, size_t index, const struct sdt_argument *it)
{
    if (it->is_float)
        return it->size_bytes == sizeof(float) ? FORM_FLOAT : FORM_DOUBLE;
    for (size_t i = 0; i < COUNT_OF(known_probes); i++)
        if (fnmatch(known_probes[i].pattern, probe, 0) == 0 &&
            index < strlen(known_probes[i].formats))
            return known_probes[i].formats[index] == 's' ? FORM_STRING : FORM_ADDRESS;
    // Smaller numbers fit in a signed word either way, whatever other places of the probe pass.
    return it->is_signed || it->size_bytes < sizeof(uint64_t) ? FORM_SIGNED : FORM_UNSIGNED;
}

char *probe_arguments_key(const struct binary *binary, const struct sdt_site *site)
{
    AUTO(vec_fini) sdt_argument_vec arguments = sdt_arguments(binary, site);
    byte_vec key = {0};
    bytes_append(&key, site->name, strlen(site->name));
    VEC_EACH(it, &arguments)
        VEC_PUSH(&key, ' ' + (it->is_float ? it->size_bytes : 0));
    return bytes_take_string(&key);
}

static void add_fetch(struct recipe *recipe, enum fetch_kind kind, uint8_t size, uint64_t number)
{
    if (recipe->fetch_count)
        recipe_last(recipe)->is_silent = true;
    recipe_add(recipe, (struct fetch){kind, size, .number = number});
}

// One that is not understood is a load from address 0, which fails, and so shows as unknown.
static struct recipe recipe_of(const struct sdt_site *site, struct sdt_argument it)
{
    if (!it.is_known)
        it = (struct sdt_argument){it.size_bytes, .is_in_memory = true, .base = SDT_NO_REGISTER,
                                   .index = SDT_NO_REGISTER};
    struct recipe recipe = {.size_bits = 8 * it.size_bytes};
    if (it.is_in_vector) {
        add_fetch(&recipe, FETCH_FLOAT, 0, it.base);
        return recipe;
    }
    if (it.symbol) {
        add_fetch(&recipe, FETCH_GLOBAL, 0, it.symbol + it.number - site->origin);
    } else if (it.number == (int32_t)it.number) {
        add_fetch(&recipe, FETCH_CONSTANT, 0, it.number);
    } else {
        add_fetch(&recipe, FETCH_CONSTANT, 0, (uint64_t)it.number >> 32);
        add_fetch(&recipe, FETCH_LOW_HALF, 0, it.number);
    }
    if (it.base != SDT_NO_REGISTER)
        add_fetch(&recipe, FETCH_INDEX, 0, it.base);
    if (it.index != SDT_NO_REGISTER)
        add_fetch(&recipe, FETCH_INDEX, it.index_shift, it.index);
    if (it.is_in_memory)
        add_fetch(&recipe, FETCH_LOAD, it.size_bytes, 0);
    if (it.size_bytes < sizeof(uint64_t) && (it.low_bit || !(it.is_signed || it.is_float))) {
        add_fetch(&recipe, FETCH_BITS, recipe.size_bits, it.low_bit);
        recipe.size_bits = it.is_signed ? recipe.size_bits : 64;
    }
    return recipe;
}

void probe_arguments_describe(const struct binary *binary, const struct sdt_site *site,
                              struct signature *signature)
{
    AUTO(vec_fini) sdt_argument_vec arguments = sdt_arguments(binary, site);
    signature->has_own_places = true;
    for (size_t i = 0; i < arguments.count; i++) {
        AUTO_FREE char *alias = string_format("arg%zu", i + 1);
        enum value_form form = form_of(site->name, i, &arguments.items[i]);
        struct recipe recipe = recipe_of(site, arguments.items[i]);
        if (form == FORM_STRING)
            recipe_add_text(&recipe, TEXT_C_STRING);
        signature_add(
            signature,
            (struct parameter_record){.form = form, .alias = alias, .before = i ? ", " : ""},
            recipe);
    }
}
