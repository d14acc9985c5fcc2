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
    vec_fini(&signature->roots);
    *signature = (struct signature){0};
}

unsigned recipe_add_word(struct recipe *recipe, const struct place *place, uint64_t offset)
{
    struct fetch first = place->words[0];
    if (place->kind == PLACE_MEMORY) {
        first.number += offset;
        recipe_add(recipe, first);
        return 0;
    }
    if (place->kind == PLACE_POINTED || place->kind == PLACE_COMPUTED) {
        bool is_beside = recipe->fetch_count;
        for (size_t i = 0; !is_beside && i <= place->step_count; i++) {
            recipe_add(recipe, place->words[i]);
            recipe_last(recipe)->is_silent = place->kind == PLACE_POINTED || i < place->step_count;
        }
        if (place->kind == PLACE_POINTED)
            recipe_add(recipe, (struct fetch){is_beside ? FETCH_BESIDE : FETCH_LOAD, sizeof offset,
                                              .number = offset});
        return 0;
    }
    unsigned part_bytes = place->part_bytes ? place->part_bytes : sizeof(uint64_t);
    if (place->kind == PLACE_REGISTERS)
        recipe_add(recipe, place->words[offset / part_bytes % COUNT_OF(place->words)]);
    recipe->constant = place->constant;
    return offset % part_bytes;
}

bool recipe_keep_first_word(struct recipe *recipe)
{
    size_t i = 0;
    while (i < recipe->fetch_count && recipe->fetches[i].is_silent)
        i++;
    recipe->fetch_count = i < recipe->fetch_count ? i + 1 : 0;
    return recipe->fetch_count;
}

bool recipe_may_fail(const struct recipe *recipe)
{
    struct recipe first = *recipe;
    recipe_keep_first_word(&first);
    return first.fetch_count > 1 || first.fetches->is_kept;
}

void recipe_add_text(struct recipe *recipe, enum text_kind kind)
{
    if (kind == TEXT_OBJECT) {
        recipe_add(recipe, (struct fetch){FETCH_LOAD, sizeof(uint64_t), .is_silent = true,
                                          .is_text = true});
        recipe_add(recipe, (struct fetch){FETCH_BESIDE, sizeof(uint64_t), .is_silent = true,
                                          .number = sizeof(uint64_t)});
    } else if (kind == TEXT_VIEW) {
        struct fetch *it = recipe->fetches;
        while (it->is_silent)
            it++;
        for (it->is_text = true; ++it <= recipe_last(recipe);)
            it->is_silent = true;
    }
    recipe_add(recipe,
               (struct fetch){.kind = kind == TEXT_C_STRING ? FETCH_STRING : FETCH_STRING_VIEW});
}

bool recipe_set_length(struct recipe *recipe, const struct recipe *length)
{
    if (!recipe_keep_first_word(recipe) || !length->fetch_count)
        return false;
    for (size_t i = 0; i < length->fetch_count; i++)
        recipe_add(recipe, length->fetches[i]);
    if (length->size_bits % 64)
        recipe_add(recipe,
                   (struct fetch){FETCH_BITS, length->size_bits, .number = length->shift_bits});
    recipe_add_text(recipe, TEXT_VIEW);
    return true;
}

struct place place_pointed_by(const struct place *place, uint64_t offset)
{
    struct recipe recipe = {0};
    struct place pointed = {.kind = PLACE_POINTED};
    if (recipe_add_word(&recipe, place, offset) || !recipe.fetch_count ||
        recipe.fetch_count > MOST_STEPS)
        return (struct place){.kind = PLACE_NOWHERE};
    memcpy(pointed.words, recipe.fetches, recipe.fetch_count * sizeof *recipe.fetches);
    pointed.step_count = recipe.fetch_count - 1;
    return pointed;
}

struct place place_address_of(const struct place *place, uint64_t offset)
{
    struct place address = *place;
    address.kind = PLACE_COMPUTED;
    address.words[++address.step_count] = (struct fetch){FETCH_ADD, .number = offset};
    return address;
}
