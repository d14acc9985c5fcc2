#include "symbols/signature.h"

void signature_add(struct signature *signature, struct parameter_record parameter,
                   struct recipe recipe)
{
    size_t *count = &signature->fetch_counts[parameter.is_result];
    if (*count + recipe.fetch_count > FETCH_LIMIT)
        parameter.form = FORM_OMITTED;
    if (parameter.form == FORM_OMITTED || parameter.form == FORM_UNKNOWN)
        recipe = (struct recipe){0};
    *count += recipe.fetch_count;
    record_unshare(RECORD_PARAMETER, &parameter);
    VEC_PUSH(&signature->parameters, parameter);
    VEC_PUSH(&signature->recipes, recipe);
}

const char *signature_separator(const struct signature *signature, bool of_result)
{
    VEC_EACH(parameter, &signature->parameters)
        if (parameter->is_result == of_result)
            return ", ";
    return "";
}

void signature_add_side(struct signature *signature, const struct signature *from, bool of_result)
{
    for (size_t i = 0; i < from->parameters.count; i++)
        if (from->parameters.items[i].is_result == of_result)
            signature_add(signature, from->parameters.items[i], from->recipes.items[i]);
}

bool signature_is_variadic(const struct signature *signature)
{
    VEC_EACH(parameter, &signature->parameters)
        if (parameter->form == FORM_OMITTED && !*parameter->alias)
            return true;
    return false;
}

void signature_fini(struct signature *signature)
{
    parameters_fini(&signature->parameters);
    vec_fini(&signature->recipes);
    *signature = (struct signature){0};
}

unsigned recipe_add_word(struct recipe *recipe, const struct place *place, uint64_t offset)
{
    struct fetch first = place->words[0];
    if (place->kind == PLACE_MEMORY || place->kind == PLACE_POINTED) {
        if (place->kind == PLACE_MEMORY)
            first.number += offset;
        else
            first.through = offset + 1;
        recipe_add(recipe, first);
        return 0;
    }
    unsigned part_bytes = place->part_bytes ? place->part_bytes : sizeof(uint64_t);
    if (place->kind == PLACE_REGISTERS)
        recipe_add(recipe, place->words[offset / part_bytes % COUNT_OF(place->words)]);
    recipe->constant = place->constant;
    return offset % part_bytes;
}
