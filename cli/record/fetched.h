// The words that a thread has fetched, from their cells until their call or return comes.
//
// A signal handler may cut in between the two, or in the middle of the words, and may never return.
// So they wait in groups, on a stack, and each is labelled with its function.
#pragma once

#include "record/cell.h"
#include "record/probes.h"
#include "record/space.h"
#include "trace/blobs.h"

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

void fetched_fini(struct fetched *fetched);
