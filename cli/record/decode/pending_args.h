// The words that a thread has fetched, from their raw events until their call or return comes.
//
// A signal handler may cut in between the two, or in the middle of the words, and may never return.
// So they wait in groups, on a stack, and each is labelled with its function.
#pragma once

#include "record/code/fetch_lists.h"
#include "record/code/maps.h"
#include "record/shm/raw_event.h"
#include "trace/payloads.h"

// A zeroed one is empty.
struct pending_args {
    count_vec words;
    VEC(struct word_group {
        uint32_t label; // As value_label() gives it for its first word.
        uint32_t start;
        uint32_t age; // How many other calls and returns have come since.
    }) groups;
    uint64_t text_count; // Of the strings and other values that have been read from memory.
};

void pending_args_add(struct pending_args *pending, struct raw_event raw);

// Takes the latest words if they have this label, or gives NULL. They last until more are added.
const void *pending_args_take(struct pending_args *pending, uint64_t label, size_t *size_bytes);
// Takes the size that comes before an allocation, or gives 0.
uint64_t pending_args_take_size(struct pending_args *pending);

// What it takes to make sense of words.
struct interpreter {
    const struct fetch_lists *fetch_lists;
    struct code_map *code_map;
    struct maps *maps;
    struct payloads *payloads;
};

// Gives an EVENT_ENTER or EVENT_RETURN its values, if they are waiting.
void pending_args_attach(struct pending_args *pending, const struct interpreter *interpreter,
                         struct event *event);

// With no size known, what looks like a small negative int is taken for one.
static inline uint64_t pending_args_cut(uint64_t word, unsigned size_bits, enum value_form form)
{
    if (!size_bits)
        return word >> 16 == 0xffff ? (uint64_t)(int32_t)word : word;
    unsigned spare_bits = 64 - size_bits;
    word <<= spare_bits;
    return form == FORM_SIGNED || form == FORM_ENUM ? (uint64_t)((int64_t)word >> spare_bits)
                                                    : word >> spare_bits;
}

// A short cut for a RAW_VALUE that is all the arguments of the very next raw event. Gives their
// handle, or 0 if it is not so.
static inline uint32_t pending_args_lone_integer(const struct interpreter *interpreter,
                                                 const struct raw_event *raw)
{
    uint32_t function = raw_function(raw[1]);
    if (raw->head >> RAW_TICKS_SHIFT != value_label(function, false, true) ||
        raw_kind(raw[1]) != RAW_CALL || function >= interpreter->fetch_lists->lone_integers.count)
        return 0;
    struct lone_integer lone = interpreter->fetch_lists->lone_integers.items[function];
    uint32_t handle = lone.form ? payloads_add(interpreter->payloads) : 0;
    if (handle)
        datum_put(&payloads_at(interpreter->payloads, handle)->bytes, lone.form,
                  (struct datum){lone.form,
                                 .number = pending_args_cut(raw->body, lone.size_bits, lone.form)});
    return handle;
}

void pending_args_fini(struct pending_args *pending);
