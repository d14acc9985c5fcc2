// What a flame graph's frames look like, and what their tooltips say.
#pragma once

#include "analysis/flame.h"
#include "console/out.h"

// One of a function's own, as 0xRRGGBB, so that it looks the same in every picture.
uint32_t paint_name(const char *name);

// `greatest_change` is that of any node's own width, and matters only with an old side.
uint32_t paint_frame(const struct flame *flame, uint32_t node, uint64_t greatest_change);

// What the widths stand for, such as "time".
const char *paint_weight_name(const struct flame *flame);

// The lines after the name.
void paint_describe(const struct flame *flame, uint32_t node, struct out *out);

// A line with a width, and its share of the whole.
void paint_describe_width(const struct flame *flame, const char *title, uint64_t width,
                          struct out *out);

static inline uint64_t paint_change(const struct flame *flame, uint32_t node)
{
    uint64_t old = flame->old_widths.own[node];
    uint64_t new = flame->widths.own[node];
    return MAX(old, new) - MIN(old, new);
}
