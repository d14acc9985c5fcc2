// A name takes the first of these forms that no other name has:
//
//   std::vector<…>::at                        without template arguments
//   std::vector<int, std::allocator<…> >::at  with ever more of them, while that is short
//   std::vector<…>::at [app::Item]            with a word that only it has
//   std::vector<…>::at [2]                    with a number
#include "trace/abridge.h"

#include <string.h>

#include "base/demangle.h"
#include "base/intern.h"

enum { MOST_LEVELS = 3 };

// How often each text has come.
struct tally {
    struct intern texts;
    id_vec counts;
};

struct abridging {
    struct intern names;
    string_vec shortest; // By the number of the name.
    string_vec chosen;   // Likewise. NULL until it is.
    struct intern taken;
};

static void tally_fini(struct tally *tally)
{
    intern_fini(&tally->texts);
    vec_fini(&tally->counts);
}

static uint32_t tally_add(struct tally *tally, const char *text)
{
    uint32_t number = intern_add(&tally->texts, text);
    ++*VEC_AT(&tally->counts, number);
    return number;
}

static void abridging_fini(struct abridging *it)
{
    intern_fini(&it->names);
    strings_fini(&it->shortest);
    strings_fini(&it->chosen);
    intern_fini(&it->taken);
}

// Nor may it be another's whole name, which views show beside the abridged ones.
static void offer(struct abridging *it, size_t index, const char *form)
{
    uint32_t owner = 0;
    size_t count = it->taken.strings.count;
    bool is_anothers = intern_find(&it->names, form, &owner) && owner != index;
    if (!it->chosen.items[index] && !is_anothers && intern_add(&it->taken, form) == count)
        it->chosen.items[index] = string_copy(form);
}

static void offer_levels(struct abridging *it, size_t levels)
{
    AUTO(tally_fini) struct tally forms = {0};
    AUTO(vec_fini) id_vec numbers = {0};
    for (size_t i = 0; i < it->chosen.count; i++) {
        AUTO_FREE char *form = it->chosen.items[i] || !levels
                                   ? string_copy(it->shortest.items[i])
                                   : demangle_abridge_below(it->names.strings.items[i], levels);
        VEC_PUSH(&numbers, tally_add(&forms, form));
    }
    for (size_t i = 0; i < numbers.count; i++) {
        const char *form = forms.texts.strings.items[numbers.items[i]];
        if (forms.counts.items[numbers.items[i]] == 1 &&
            (!levels || strlen(form) <= LONG_NAME_BYTES))
            offer(it, i, form);
    }
}

// The shortest form with each of the name's words in turn, once.
static void add_worded(const struct abridging *it, size_t index, struct intern *forms)
{
    AUTO(strings_fini) string_vec words = strings_split(it->names.strings.items[index], "<>(),*& ");
    VEC_EACH(word, &words) {
        if (strlen(*word) > LONG_NAME_BYTES || strstr(it->shortest.items[index], *word))
            continue;
        AUTO_FREE char *form = string_format("%s [%s]", it->shortest.items[index], *word);
        intern_add(forms, form);
    }
}

static void offer_words(struct abridging *it)
{
    AUTO(intern_fini) struct intern unsettled = {0};
    for (size_t i = 0; i < it->chosen.count; i++)
        if (!it->chosen.items[i])
            intern_add(&unsettled, it->shortest.items[i]);
    AUTO(tally_fini) struct tally all = {0};
    for (int is_counted = 0; is_counted < 2; is_counted++) {
        for (size_t i = 0; i < it->chosen.count; i++) {
            AUTO(intern_fini) struct intern own = {0};
            if (intern_find(&unsettled, it->shortest.items[i], &(uint32_t){0}))
                add_worded(it, i, &own);
            VEC_EACH(form, &own.strings) {
                uint32_t number = 0;
                if (!is_counted)
                    tally_add(&all, *form);
                else if (intern_find(&all.texts, *form, &number) &&
                         *VEC_AT(&all.counts, number) == 1)
                    offer(it, i, *form);
            }
        }
    }
}

static void offer_numbers(struct abridging *it)
{
    AUTO(tally_fini) struct tally used = {0};
    for (size_t i = 0; i < it->chosen.count; i++) {
        while (!it->chosen.items[i]) {
            uint32_t number = tally_add(&used, it->shortest.items[i]);
            AUTO_FREE char *form =
                string_format("%s [%u]", it->shortest.items[i], used.counts.items[number]);
            offer(it, i, form);
        }
    }
}

string_vec abridge_apart(const string_vec *names)
{
    AUTO(abridging_fini) struct abridging it = {0};
    VEC_EACH(name, names)
        intern_add(&it.names, *name);
    VEC_RESIZE(&it.chosen, it.names.strings.count);
    VEC_RESIZE(&it.shortest, it.chosen.count);
    for (size_t i = 0; i < it.chosen.count; i++)
        it.shortest.items[i] = demangle_abridge(it.names.strings.items[i]);
    for (size_t levels = 0; levels <= MOST_LEVELS; levels++)
        offer_levels(&it, levels);
    for (size_t i = 0; i < it.chosen.count; i++)
        if (strlen(it.names.strings.items[i]) <= MAX(LONG_NAME_BYTES, strlen(it.shortest.items[i])))
            offer(&it, i, it.names.strings.items[i]);
    offer_words(&it);
    offer_numbers(&it);

    string_vec result = {0};
    VEC_RESIZE(&result, names->count);
    for (size_t i = 0; i < names->count; i++)
        result.items[i] = string_copy(it.chosen.items[intern_add(&it.names, names->items[i])]);
    return result;
}
