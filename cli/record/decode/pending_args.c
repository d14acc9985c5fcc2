#include "record/decode/pending_args.h"

#include "symbols/shape.h"

enum {
    // After this many calls and returns in a handler, the call that it cut into has no values.
    OLDEST_AGE = 1 << 18,
    // A chain of tail calls returns all at once.
    MOST_GROUPS = 2 * SLOT_CHAIN_LIMIT,
    MOST_WORDS = 1 << 20,
};

static void drop_groups(struct pending_args *pending, size_t kept)
{
    pending->words.count = pending->groups.items[kept].start;
    pending->groups.count = kept;
}

void pending_args_add(struct pending_args *pending, struct raw_event raw)
{
    uint32_t label = raw.head >> RAW_TICKS_SHIFT;
    if (pending->groups.count == MOST_GROUPS || pending->words.count == MOST_WORDS)
        drop_groups(pending, 0);
    const struct word_group *last = pending->groups.count ? &VEC_LAST(&pending->groups) : NULL;
    // A hook that could not finish the fast path fetches the arguments again.
    if (last && last->label == label && !last->age && label == value_label(label >> 2, false, true))
        drop_groups(pending, pending->groups.count - 1);
    if (label & 1)
        VEC_PUSH(&pending->groups, {.label = label, .start = pending->words.count, .age = 0});
    else if (!last || last->label != (label | 1))
        return;
    VEC_PUSH(&pending->words, raw.body);
}

static bool is_waiting(const struct pending_args *pending, uint64_t label)
{
    return pending->groups.count && VEC_LAST(&pending->groups).label == label;
}

const void *pending_args_take(struct pending_args *pending, uint64_t label, size_t *size_bytes)
{
    if (!is_waiting(pending, label))
        return NULL;
    size_t start = VEC_LAST(&pending->groups).start;
    *size_bytes = (pending->words.count - start) * sizeof(uint64_t);
    drop_groups(pending, pending->groups.count - 1);
    return pending->words.items + start;
}

uint64_t pending_args_take_size(struct pending_args *pending)
{
    const uint64_t *size = pending_args_take(pending, value_label(0, false, true), &(size_t){0});
    return size ? *size : 0;
}

struct words_left {
    const uint64_t *at;
    const uint64_t *end;
};

static uint64_t next_word(struct words_left *left)
{
    return left->at < left->end ? *left->at++ : 0;
}

static struct datum read_text(struct words_left *left, uint64_t address)
{
    uint64_t lead = next_word(left);
    uint64_t word_count = (lead / 2 + sizeof lead - 1) / sizeof lead;
    if (lead / 2 > TEXT_LIMIT_BYTES || word_count > (uint64_t)(left->end - left->at))
        return (struct datum){FORM_POINTER, .number = address};
    left->at += word_count;
    return (struct datum){.form = FORM_STRING,
                          .number = lead / 2,
                          .text = (const char *)(left->at - word_count),
                          .is_cut = lead % 2};
}

static struct datum read_address(const struct interpreter *interpreter, uint64_t address,
                                 const struct recipe *recipe)
{
    const char *name =
        maps_name_at(interpreter->maps, interpreter->code_map, address, recipe->target_bytes);
    return (struct datum){FORM_POINTER, address, name, .name_bytes = name ? strlen(name) : 0};
}

// `failures` has a bit for each of its fetches.
static struct datum read_datum(const struct interpreter *interpreter, enum value_form form,
                               const struct recipe *recipe, struct words_left *left,
                               uint64_t failures)
{
    uint64_t words[2] = {recipe->constant};
    size_t word_count = 0;
    bool is_unknown = false;
    bool lacks_text = false;
    for (size_t i = 0; i + (form == FORM_STRING) < recipe->fetch_count; i++) {
        *(form == FORM_STRING && word_count ? &lacks_text : &is_unknown) |= failures >> i & 1;
        if (!recipe->fetches[i].is_silent)
            words[word_count++ % 2] = next_word(left);
    }
    struct datum text = form == FORM_STRING ? read_text(left, words[0]) : (struct datum){0};
    if (is_unknown)
        return (struct datum){FORM_UNKNOWN, .number = 0};
    if (form == FORM_STRING)
        return lacks_text ? (struct datum){FORM_POINTER, .number = words[0]} : text;
    if (form == FORM_ADDRESS)
        return read_address(interpreter, words[0], recipe);
    if (form == FORM_ERRNO)
        return (struct datum){form, .number = pending_args_cut(words[0], recipe->size_bits, form) ==
                                                      recipe->constant
                                                  ? words[1]
                                                  : 0};
    if (form == FORM_FUNCTION) {
        uint32_t id = maps_function_at(interpreter->maps, interpreter->code_map, words[0]);
        return id ? (struct datum){form, .number = code_map_trace_id(interpreter->code_map, id)}
                  : (struct datum){FORM_POINTER, .number = words[0]};
    }
    if (recipe->size_bits != EXTENDED_BITS)
        return (struct datum){form, .number = pending_args_cut(words[0] >> recipe->shift_bits,
                                                               recipe->size_bits, form)};
    long double extended = 0;
    memcpy(&extended, words, EXTENDED_BITS / 8);
    memcpy(words, &(double){(double)extended}, sizeof *words);
    return (struct datum){form, .number = words[0]};
}

// Gives the word that is left over, which says which fetches have failed.
static uint64_t put_values(struct pending_args *pending, const struct interpreter *interpreter,
                           const struct event *event, struct words_left left, uint64_t failures)
{
    const parameter_vec *parameters =
        parameters_of(&interpreter->fetch_lists->parameters, event->function);
    byte_vec *bytes = &payloads_at(interpreter->payloads, event->payload)->bytes;
    bytes->count = 0;
    for (size_t i = 0; i < parameters->count; i++) {
        const struct parameter_record *it = &parameters->items[i];
        const struct recipe *recipe =
            &interpreter->fetch_lists->recipes.items[event->function].items[i];
        if (it->is_result != (event->kind == EVENT_RETURN))
            continue;
        pending->text_count += it->form >= FORM_OPTIONAL || it->form == FORM_STRING;
        datum_put(bytes, it->form,
                  read_datum(interpreter, it->form % FORM_OPTIONAL, recipe, &left,
                             it->form >= FORM_OPTIONAL || it->form == FORM_STRING ? failures : 0));
        failures >>= recipe->fetch_count;
    }
    return next_word(&left);
}

void pending_args_attach(struct pending_args *pending, const struct interpreter *interpreter,
                         struct event *event)
{
    uint32_t function = event->function;
    bool of_result = event->kind == EVENT_RETURN;
    if (!function || !is_waiting(pending, value_label(function, of_result, true))) {
        if (pending->groups.count && ++VEC_LAST(&pending->groups).age == OLDEST_AGE)
            drop_groups(pending, pending->groups.count - 1);
        return;
    }
    struct words_left words = {pending->words.items + VEC_LAST(&pending->groups).start,
                               pending->words.items + pending->words.count};
    event->payload = parameters_of(&interpreter->fetch_lists->parameters, function)->count
                         ? payloads_add(interpreter->payloads)
                         : 0;
    uint64_t failures = event->payload ? put_values(pending, interpreter, event, words, 0) : 0;
    if (failures)
        put_values(pending, interpreter, event, words, failures);
    drop_groups(pending, pending->groups.count - 1);
}

void pending_args_fini(struct pending_args *pending)
{
    vec_fini(&pending->words);
    vec_fini(&pending->groups);
}
