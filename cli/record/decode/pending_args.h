// The words that a thread has fetched, from their cells until their call or return comes.
//
// A signal handler may cut in between the two, or in the middle of the words, and may never return.
// So they wait in groups, on a stack, and each is labelled with its function.
#pragma once

#include "record/code/fetch_lists.h"
#include "record/code/maps.h"
#include "record/shm/raw_event.h"
#include "trace/payloads.h"

// A zeroed one is empty.
struct fetched {
    count_vec words;
    VEC(struct word_group {
        uint32_t label; // As value_label() gives it for its first word.
        uint32_t start;
        uint32_t age; // How many other calls and returns have come since.
    }) groups;
};

void fetched_add(struct fetched *fetched, struct cell cell);

// Takes the size that comes before an allocation, or gives 0.
uint64_t fetched_take_size(struct fetched *fetched);

// What it takes to make sense of words.
struct interpreter {
    const struct probes *probes;
    struct catalog *catalog;
    struct space *space;
    struct blobs *blobs;
};

// Gives an EVENT_ENTER or EVENT_RETURN its values, if they are waiting.
void fetched_attach(struct fetched *fetched, const struct interpreter *interpreter,
                    struct event *event);

// With no size known, what looks like a small negative int is taken for one.
static inline uint64_t fetched_cut(uint64_t word, unsigned size_bits, enum value_form form)
{
    if (!size_bits)
        return word >> 16 == 0xffff ? (uint64_t)(int32_t)word : word;
    unsigned spare_bits = 64 - size_bits;
    word <<= spare_bits;
    return form == FORM_SIGNED || form == FORM_ENUM ? (uint64_t)((int64_t)word >> spare_bits)
                                                    : word >> spare_bits;
}

// A short cut for a CELL_VALUE that is all the arguments of the very next cell. Gives their handle,
// or 0 if it is not so.
static inline uint32_t fetched_lone_integer(const struct interpreter *interpreter,
                                            const struct cell *cell)
{
    uint32_t function = cell_function(cell[1]);
    if (cell->head >> CELL_TICKS_SHIFT != value_label(function, false, true) ||
        cell_kind(cell[1]) != CELL_CALL || function >= interpreter->probes->lone_integers.count)
        return 0;
    struct lone_integer lone = interpreter->probes->lone_integers.items[function];
    uint32_t handle = lone.form ? blobs_add(interpreter->blobs) : 0;
    if (handle)
        datum_put(&blobs_at(interpreter->blobs, handle)->bytes, lone.form,
                  (struct datum){lone.form,
                                 .number = fetched_cut(cell->body, lone.size_bits, lone.form)});
    return handle;
}

void fetched_fini(struct fetched *fetched);
