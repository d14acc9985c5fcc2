// Decides how each program of a recording is started, and notes those that run untraced.
#pragma once

#include "record/code/code_map.h"
#include "record/target/explain.h"
#include "record/target/launch.h"
#include "record/target/preload.h"
#include "record/target/survey.h"

enum preloaded {
    PRELOADED_RUNTIME,
    PRELOADED_AUDITOR,
    PRELOADED_NEW,
    PRELOADED_UNWIND,
    PRELOADED_COUNT
};

// A program that has been given the runtime, and has not reached the recorder yet.
struct expected {
    uint32_t ticket;
    const struct survey *survey;
    enum stake stake;
};

struct programs {
    const struct record_config *config;
    struct code_map *code_map;
    struct explainer explainer;
    struct surveys surveys;
    struct preload preloads[PRELOADED_COUNT]; // Each is made when it is first needed.
    VEC(struct expected) expected;
    uint32_t last_ticket;
};

// See surveys_init() for when to call it.
struct error *programs_init(struct programs *programs, const struct record_config *config,
                            struct code_map *code_map);
void programs_fini(struct programs *programs);

static inline const char *programs_runtime(const struct programs *programs)
{
    return programs->preloads[PRELOADED_RUNTIME].path;
}

// The first program's environment, which ends with NULL. With `only_if_needed`, one that can have
// nothing to trace gets no runtime. Returns whether it got one.
bool programs_prepare_first(struct programs *programs, const struct program *program,
                            bool only_if_needed, string_vec *environment);

// For REQUEST_TICKET, and the requests that have a text.
struct reply programs_answer(struct programs *programs, const struct request *request);

// Notes the programs that never reached the recorder.
void programs_note_missing(const struct programs *programs);
