// The call paths of waits, wakes and allocations, as one tree. They come from a thread's hooked
// calls, and from the return sites that the runtime has found above those.
#pragma once

#include <ftrace-c/followed.h>

#include "filter/path_filter.h"
#include "record/code/code_map.h"
#include "record/code/kernel_frames.h"
#include "trace/wait_row.h"

struct site {
    struct code_module *module;
    uint64_t address;  // In its file.
    uint32_t function; // 0 if it is no code, and only stands for the module.
    bool is_in_libc;
    uint32_t from_path; // What call_paths_add_caller() last made of it, to spare the search.
    uint32_t to_path;
    uint32_t call; // Likewise for call_paths_call_from().
    uint32_t call_from_here;
};

struct path_node {
    uint32_t parent;
    uint32_t function; // The runtime's id.
    uint32_t
        outermost;     // The start of the path up to its first function of the program's own, or 0.
    uint32_t trace_id; // 0 until it is written.
    uint32_t shown;    // What call_paths_shown() gives, plus one; 0 until it is needed.
    struct path_verdict verdict;
};

// Site 0 is none, and path 0 is empty.
struct call_paths {
    struct code_map *code_map;
    VEC(struct site) sites;
    struct map sites_by_place;
    VEC(struct path_node) nodes;
    struct map children;
    uint32_t written_count;
    byte_vec ownerships; // By function, plus one; 0 until it is needed.
    struct code_module *calls_module;
    uint32_t calls[FOLLOWED_CALL_COUNT];
    uint32_t unknown; // A function.
    struct kernel_frames kernel;
};

void call_paths_init(struct call_paths *paths, struct code_map *code_map);
void call_paths_fini(struct call_paths *paths);

// Answers REQUEST_RETURN_SITE about an address in this mapping.
struct return_site call_paths_add_site(struct call_paths *paths, struct code_module *module,
                                       const struct mapping *mapping, uint64_t address);

// The id comes from the program, and may be garbage.
static inline const struct site *call_paths_site(const struct call_paths *paths, uint32_t id)
{
    return &paths->sites.items[id < paths->sites.count ? id : 0];
}

// The function that stands for a followed call.
uint32_t call_paths_call(struct call_paths *paths, enum followed_call call);
// The same, but with --callsite for the place that a report comes from.
uint32_t call_paths_call_from(struct call_paths *paths, const struct report *report);
enum ownership call_paths_ownership(struct call_paths *paths, uint32_t function);

// Each of these makes a path longer. Function 0 and site 0 leave it as it is.
uint32_t call_paths_add(struct call_paths *paths, uint32_t path, uint32_t function);
// A site in one of the last functions of `path` adds nothing.
uint32_t call_paths_add_caller(struct call_paths *paths, uint32_t path, uint32_t site);
// For a thread that is somewhere below the path.
uint32_t call_paths_add_unknown(struct call_paths *paths, uint32_t path);
// `hooked` is the path of the thread's open calls.
uint32_t call_paths_add_report(struct call_paths *paths, uint32_t hooked,
                               const struct report *report);

// The path of those of its calls that the filters show.
uint32_t call_paths_shown(struct call_paths *paths, uint32_t path);

// A path's id in the trace. Writes its records if they are new.
uint32_t call_paths_trace_id(struct call_paths *paths, uint32_t path);
// Call it when the filters have changed.
void call_paths_refilter(struct call_paths *paths);
