// Two runs, with their functions matched across a rebuild.
//
// A function is known by its name, without the suffixes that compilers number anew. Parameters,
// source file and module are added, in that order, only where a side has namesakes.
#pragma once

#include "analysis/diff_side.h"
#include "analysis/tree.h"

enum side { SIDE_OLD, SIDE_NEW, SIDE_COUNT };

struct match {
    char *label;
    const struct diff_row *example;
    uint64_t figures[SIDE_COUNT][FIGURE_LIMIT];
    bool seen[SIDE_COUNT];
};

struct comparison {
    struct diff_side sides[SIDE_COUNT];
    figure_vec figures; // Those that both sides have. Their strings are borrowed.
    size_t places[SIDE_COUNT][FIGURE_LIMIT]; // Where each side has them.
    VEC(struct match) matches;
    uint32_t *match_of[SIDE_COUNT]; // By row.
    // After comparison_add_paths(): the paths of both, whose rows are matches, and figures by node.
    struct tree paths;
    uint64_t *path_figures[SIDE_COUNT][FIGURE_LIMIT];
};

// Whether a side that has times has none for this function; see query_is_untimed().
static inline bool comparison_is_untimed(const struct comparison *comparison,
                                         const struct match *match, enum side side)
{
    return !comparison->sides[side].lacks_times &&
           match->figures[side][FIGURE_TOTAL] == COUNT_UNKNOWN;
}

// Zero it first. Borrows `options`.
struct error *comparison_load(struct comparison *comparison, const char *old, const char *new,
                              const struct query_options *options);
void comparison_fini(struct comparison *comparison);

// Refuses a saved report, for a setting that needs paths.
struct error *comparison_require_traces(const struct comparison *comparison, const char *setting);
struct error *comparison_add_paths(struct comparison *comparison, bool collapse);

// A figure's index. A counter's bare name stands for its total.
struct error *comparison_find_figure(const struct comparison *comparison, const char *name,
                                     size_t *figure);

// Why the two sides' times, or else their counters, cannot be held against each other; or NULL.
char *comparison_mismatch(const struct comparison *comparison, bool of_times);

// Half the width of the 95% interval of a change in time. 0 unless times are estimates.
uint64_t comparison_error_ns(const struct comparison *comparison, uint64_t old_ns, uint64_t new_ns);

// The same for any figure of a function.
uint64_t comparison_figure_error(const struct comparison *comparison, const struct match *match,
                                 size_t figure);

// What each side lacks, as diff_side_notes() gives it, and then how their recordings differ.
string_vec comparison_notes(const struct comparison *comparison, bool is_brief);

// The parts of that.
void comparison_add_side_notes(const struct comparison *comparison, enum side side, bool is_brief,
                               string_vec *notes);
void comparison_add_differences(const struct comparison *comparison, string_vec *notes);
