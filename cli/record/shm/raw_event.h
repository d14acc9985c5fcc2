// The parts of a raw event, which may be garbage.
#pragma once

#include <ftrace-c/session.h>

// READING_POINT_COUNT if the raw event has no readings.
static inline enum reading_point raw_reading_point(struct raw_event raw)
{
    unsigned point = ((raw.head & RAW_STAMP_MASK) - RAW_READING_STAMP) / 4;
    return point < READING_POINT_COUNT ? point : READING_POINT_COUNT;
}

// RAW_KIND_COUNT if the raw event has no stamp.
static inline enum raw_kind raw_kind(struct raw_event raw)
{
    bool stamped = (raw.head & RAW_STAMP_MASK & ~RAW_LAP_MASK) == RAW_STAMP ||
                   raw_reading_point(raw) < READING_POINT_COUNT;
    return stamped ? (uint16_t)raw.head >> RAW_STAMP_BITS : RAW_KIND_COUNT;
}

static inline uint64_t raw_return_slot(struct raw_event raw)
{
    return (raw.body >> RAW_FUNCTION_BITS) * sizeof(uint64_t);
}

static inline uint32_t raw_function(struct raw_event raw)
{
    return raw.body & RAW_FUNCTION_MASK;
}
