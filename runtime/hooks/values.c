#include "hooks/values.h"

#include <errno.h>

#include "counters/counters.h"
#include "hooks/emit.h"
#include "hooks/kept_words.h"
#include "hooks/peek.h"
#include "session/connection.h"
#include "session/own_calls.h"

// A hook's way through a fetch list.
struct machine {
    const struct frame *frame;
    const uintptr_t *saved;
    const struct fetch *at;
    const struct fetch *end;
    uint64_t word;
    uintptr_t base; // For FETCH_BESIDE.
    uintptr_t text; // For FETCH_STRING_VIEW.
};

// The memory that the next fetch reads. Its size is 0 if there is none.
static struct peek next_peek(const struct machine *it)
{
    struct fetch fetch = *it->at;
    uint64_t size = fetch.kind == FETCH_STRING ? fetch.number : it->word;
    switch (fetch.kind) {
    case FETCH_STACK: // What was asked for by hand may lie past the top of a small stack.
        return (struct peek){it->frame->slot + sizeof size + fetch.number,
                             fetch.is_kept ? 0 : sizeof size};
    case FETCH_LOAD:
    case FETCH_BESIDE: {
        uintptr_t base = fetch.kind == FETCH_LOAD ? it->word : it->base;
        return (struct peek){base ? base + fetch.number : 0, fetch.size};
    }
    case FETCH_STRING:
        return (struct peek){it->word, size - 1 < TEXT_LIMIT_BYTES ? size : TEXT_LIMIT_BYTES + 1};
    case FETCH_STRING_VIEW:
        return (struct peek){it->text, size < TEXT_LIMIT_BYTES ? size : TEXT_LIMIT_BYTES};
    default:
        return (struct peek){0};
    }
}

// Whether it is in the page of the stack that the call has just used, or among the constants of
// the module that is running.
static bool cannot_fault(const struct machine *it, struct peek peek)
{
    const struct site *site = it->frame->site;
    uintptr_t in_page = peek.address - (it->frame->slot & -(uintptr_t)LEAST_PAGE_BYTES);
    uintptr_t in_constants = peek.address - site->start - site->fetch_list->constants_start;
    return in_page <= LEAST_PAGE_BYTES - peek.size ||
           (in_constants < site->fetch_list->constants_bytes &&
            in_constants + peek.size <= site->fetch_list->constants_bytes);
}

static uint64_t word_in(const char *bytes, size_t size)
{
    uint64_t word = 0;
    if (size >= sizeof word)
        __builtin_memcpy(&word, bytes, sizeof word);
    else
        copy_bytes(&word, bytes, size);
    return word;
}

// It is as far from `this_thread` in every thread, and libc's function for it may be patched.
static int errno_now(void)
{
    static _Atomic intptr_t offset;
    if (!offset) {
        OWN_CALLS;
        offset = arch_call_libc(__errno_location, 0, 0) - (intptr_t)&this_thread;
    }
    return *(const int *)((intptr_t)&this_thread + offset);
}

// For a fetch that reads no memory which might fault.
static uint64_t plain_word(const struct machine *it, struct fetch fetch)
{
    switch (fetch.kind) {
    case FETCH_REGISTER:
        return arch_saved_register(it->saved, fetch.number);
    case FETCH_FLOAT:
        return arch_float_word(fetch.number);
    case FETCH_FRAME:
        return word_in((const char *)it->frame->slot + sizeof it->word - fetch.number,
                       sizeof it->word);
    case FETCH_RESULT:
        return CPU_RETURNS_ADDRESS ? arch_saved_register(it->saved, CPU_RESULT_REGISTER)
                                   : *it->frame->result;
    case FETCH_GLOBAL:
        return it->frame->site->start + (int32_t)fetch.number;
    case FETCH_ERRNO:
        return errno_now();
    case FETCH_ADD:
        return it->word ? it->word + fetch.number : 0;
    case FETCH_INDEX:
        return it->word + (it->saved[fetch.number] << fetch.size);
    case FETCH_LOW_HALF:
        return it->word << 32 | fetch.number;
    case FETCH_BITS:
        return it->word >> fetch.number & UINT64_MAX >> (64 - fetch.size);
    default:
        return (int32_t)fetch.number;
    }
}

static void take_word(struct machine *it, uint64_t word)
{
    it->base = it->at->kind == FETCH_LOAD ? it->word : it->base;
    it->text = it->at->is_text ? word : it->text;
    it->word = word;
}

// Reads what the next fetch needs, and what those after it are likely to.
static __attribute__((noinline)) void read_ahead(struct machine it, struct peeks *peeks)
{
    uint64_t start = connection_ticks();
    for (peeks->count = 0; it.at < it.end; it.at++) {
        struct peek peek = next_peek(&it);
        bool is_safe = !peek.size || (peek.address && cannot_fault(&it, peek));
        if (!is_safe && peek.address >= LEAST_PAGE_BYTES && !peeks_add(peeks, peek))
            break;
        take_word(&it, it.at->is_kept || it.at->kind >= FETCH_STRING ? 0
                       : !peek.size                                  ? plain_word(&it, *it.at)
                       : is_safe ? word_in((const char *)peek.address, peek.size)
                                 : peek_guess(peek.address));
    }
    peeks_read(peeks);
    emit_pause(start);
}

// The bytes of the next fetch's peek, whose size becomes that of the part that can be read.
static const char *look(const struct machine *it, struct peeks *peeks, struct peek *peek)
{
    peek->size *= peek->address >= LEAST_PAGE_BYTES;
    if (!peek->size || cannot_fault(it, *peek))
        return (const char *)peek->address;
    const char *bytes = peeks_find(peeks, peek);
    if (!bytes)
        read_ahead(*it, peeks);
    return bytes ? bytes : peeks_find(peeks, peek);
}

static void emit_text(const struct machine *it, struct peeks *peeks, uint64_t label)
{
    struct peek wanted = next_peek(it);
    struct peek found = wanted;
    const char *bytes = look(it, peeks, &found);
    bool is_view = it->at->kind == FETCH_STRING_VIEW;
    if (!bytes || (is_view && (int64_t)it->word < 0)) // As a failed read() gives.
        found.size = 0;
    size_t size = is_view ? found.size : 0;
    while (size < found.size && bytes[size])
        size++;
    bool is_cut = is_view ? size < it->word
                          : size > TEXT_LIMIT_BYTES || (size == found.size && size < wanted.size);
    size -= size > TEXT_LIMIT_BYTES;
    emit_value(label, wanted.size && !found.size ? TEXT_UNREADABLE : size << 1 | is_cut);
    for (size_t i = 0; i < size; i += sizeof(uint64_t))
        emit_value(label, word_in(bytes + i, size - i));
}

// A tail call has its caller's slot.
static uint64_t key_of(const struct machine *it)
{
    return it->frame->slot ^ hash_word((uintptr_t)it->at + it->frame->chain) << 1;
}

// Runs the next fetch, which gives a word. False if that cannot be had.
static bool fetch_word(struct machine *it, struct peeks *peeks)
{
    struct peek peek = next_peek(it);
    size_t size = peek.size;
    uint64_t word = 0;
    bool is_known = true;
    if (it->at->is_kept) {
        is_known = kept_words_take(key_of(it), &word);
    } else if (size) {
        const char *bytes = look(it, peeks, &peek);
        is_known = bytes && peek.size == size;
        word = is_known ? word_in(bytes, size) : 0;
        if (is_known && bytes != (const char *)peek.address && it->at + 1 < it->end &&
            (it->at[1].kind >= FETCH_ADD || it->at->is_text))
            peek_remember(peek.address, word);
    } else {
        word = plain_word(it, *it->at);
    }
    take_word(it, is_known ? word : 0);
    return is_known;
}

static struct machine start_side(const struct frame *frame, bool of_result, const uintptr_t *saved)
{
    const struct fetch_list *list = frame->site->fetch_list;
    const struct fetch *first = list->fetches + (of_result ? list->counts[0] : 0);
    return (struct machine){
        .frame = frame, .saved = saved, .at = first, .end = first + list->counts[of_result]};
}

void values_keep(struct frame *frame, const uintptr_t *saved)
{
    struct machine it = start_side(frame, true, saved);
    if (!CPU_RETURNS_ADDRESS)
        *frame->result = plain_word(&it, frame->site->fetch_list->result_address);
    for (; it.at < it.end; it.at++) {
        if (!it.at->is_kept)
            continue;
        UNCOUNTED;
        struct fetch fetch = *it.at;
        struct machine alone = {.frame = frame, .saved = saved, .at = &fetch, .end = &fetch + 1};
        struct peeks peeks;
        peeks.count = fetch.is_kept = 0;
        if (fetch_word(&alone, &peeks))
            kept_words_put(key_of(&it), alone.word);
    }
}

void values_emit(const struct frame *frame, bool of_result, const uintptr_t *saved)
{
    UNCOUNTED;
    struct machine it = start_side(frame, of_result, saved);
    struct peeks peeks;
    peeks.count = 0;
    uint64_t label = value_label(frame->site->function, of_result, true);
    uint64_t failures = 0;
    for (uint64_t bit = 1; it.at < it.end; it.at++, bit <<= 1) {
        if (it.at->kind >= FETCH_STRING) {
            emit_text(&it, &peeks, label);
            continue;
        }
        failures |= fetch_word(&it, &peeks) ? 0 : bit;
        if (!it.at->is_silent) {
            emit_value(label, it.word);
            label = value_label(frame->site->function, of_result, false);
        }
    }
    if (failures)
        emit_value(label, failures);
}
