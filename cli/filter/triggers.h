// -T and --where: what they say about each function.
#pragma once

#include <ftrace-c/session.h>

#include "filter/condition.h"
#include "filter/selector.h"

enum { CONDITION_LIMIT = 64 };

struct trigger {
    uint64_t conditions; // A bit for each that its calls must meet.
    uint64_t min_time_ns;
    uint64_t snapshot_ns; // A call that lasts longer asks for one.
    uint64_t min_size_bytes;
    uint32_t depth; // Or 0.
    uint8_t action; // A set of enum action.
    uint8_t toggle; // An enum toggle.
    bool has_time;
    bool has_size;
    bool is_traced; // However short its calls are.
    bool has_snapshot;
    bool has_backtrace;
    int color; // From 1: red, green, yellow, blue, magenta, cyan, gray, bold. Or 0.
};

// Whether the recorder must see its function's calls, even if they are left out.
static inline bool trigger_needs_calls(const struct trigger *trigger)
{
    return trigger->depth || trigger->toggle || trigger->has_time || trigger->has_size ||
           trigger->has_snapshot;
}

struct triggers {
    VEC(struct trigger_rule {
        char *pattern;
        struct selector *selector;
        struct trigger trigger;
    }) rules;
    VEC(struct condition) conditions;
    string_vec words;   // Those that leave calls out, as they would be typed.
    struct trigger any; // All of them in one, to tell what kinds there are.
};

struct error *triggers_init(struct triggers *triggers, const struct filter_options *options);
void triggers_fini(struct triggers *triggers);

struct trigger triggers_for(const struct triggers *triggers, const struct function_record *function,
                            const char *module_path);

// "trace_on", "trace_off" or "finish".
struct error *toggle_parse(const char *text, uint8_t *toggle);
