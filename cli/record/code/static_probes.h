// -E: which static probes are recorded, and the patches of those that no function's patch has.
#pragma once

#include "base/intern.h"
#include "filter/pattern.h"
#include "symbols/prologue.h"
#include "trace/notes.h"

// A zeroed one chooses none.
struct probe_choice {
    VEC(struct probe_pattern {
        const char *typed;
        struct pattern pattern;
        bool matched;
    }) patterns;
    struct intern seen; // The names of all probes so far.
};

// Borrows the texts.
void probe_choice_init(struct probe_choice *choice, const string_vec *texts, enum match_mode mode);
void probe_choice_fini(struct probe_choice *choice);

// The chosen places in a binary, sorted by address.
sdt_site_vec probe_choice_sites(struct probe_choice *choice, const struct binary *binary);

// Appends a sentence for each pattern that has matched nothing so far.
void probe_choice_warnings(const struct probe_choice *choice, string_vec *sentences);

// Adds to `patches`, gives each of `probes` its origin, and notes those that get none. `pinned` has
// the addresses of bytes that must not change; it is added to.
void static_probes_plan(struct prologues *prologues, sdt_site_vec *probes, count_vec *pinned,
                        planned_patch_vec *patches, const char *path, struct notes *notes);

void static_probes_note_loss(const struct sdt_site *probe, const char *path, const char *reason,
                             struct notes *notes);
