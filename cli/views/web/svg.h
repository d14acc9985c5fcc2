// Draws a flame graph. The picture is whole without its script, which adds zoom and search.
#pragma once

#include "analysis/flame.h"
#include "console/options.h"

extern const struct option_group flame_option_group;

// Which frames there is room for. The others under each frame are merged into one.
struct drawing {
    const struct flame *flame;
    struct tree_order order;
    string_vec briefs; // By row.
    uint64_t least_width;
    uint64_t greatest_change;
    uint32_t level_count;
    uint64_t merged_width;
};

// Borrows `flame`.
void drawing_init(struct drawing *drawing, const struct flame *flame);
void drawing_fini(struct drawing *drawing);

// Sentences on how to read the picture.
char *drawing_legend(const struct drawing *drawing);

// A whole file, or an element with only the frames.
void drawing_write_file(struct drawing *drawing, struct out *out);
void drawing_write_element(struct drawing *drawing, struct out *out);
