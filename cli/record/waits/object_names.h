// What the trace calls the things that are waited for. Those with one name are one to it.
#pragma once

#include "record/waits/call_paths.h"

// What a lock or the like is known by. Most are never waited for, so it is named late.
struct origin {
    struct code_module *module; // With `address`, if it may be a global.
    uint64_t address;
    uint32_t site;
    uint32_t caller;      // A function, if that of the site seems only to wrap the call.
    uint8_t kind;         // An enum wait_kind.
    bool is_made;         // The site has initialised it, and not only used it.
    uint32_t id;          // In the trace; 0 until it is named.
    uint64_t uncontended; // Since that was last written.
};

// Origin 0 is none. A zeroed one needs `paths`.
struct object_names {
    struct call_paths *paths;
    VEC(struct origin) origins;
    struct map by_hash;
    struct intern names;   // Each after a letter for its kind. An id is its number, plus one.
    count_vec uncontended; // By that number.
};

// For a REPORT_MADE or REPORT_MET.
uint32_t object_names_add_origin(struct object_names *names, enum wait_kind kind,
                                 const struct report *report);

// These give ids in the trace, and write the records of those that are new.
uint32_t object_names_of_origin(struct object_names *names, uint32_t origin);
uint32_t object_names_of_text(struct object_names *names, enum wait_kind kind, const char *text);

// Writes how often each lock was taken with no wait.
void object_names_write_counts(struct object_names *names);
void object_names_fini(struct object_names *names);
