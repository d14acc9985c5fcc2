// The code that traced processes run: their modules, the function table for each, and function ids.
//
// The runtime's ids cover every function of every module. The trace numbers only those that it
// uses, and gets each one's name just before its first event, and its source line soon after.
#pragma once

#include "filter/filter.h"
#include "record/code/config.h"
#include "record/code/srcline.h"
#include "record/shm/shm.h"
#include "record/target/proc.h"
#include "symbols/binary.h"
#include "symbols/hook_calls.h"
#include "symbols/variables.h"
#include "trace/notes.h"

struct code_module {
    char *path;
    uint64_t identity[4];  // Device, inode, size and time of change.
    struct binary *binary; // NULL if the file cannot be read.
    struct sources *sources;
    struct variables variables;
    symbol_vec symbols;
    uint32_t first_id; // That of the first of those.
    unsigned hooks;    // A set of enum hook_kind.
    struct extent table;
    struct extent patches;
    bool is_patched;          // Some of those are of functions. Then it counts as having hooks.
    sdt_site_vec probes;      // Those that are recorded.
    struct map strays;        // Ids of addresses that no symbol covers.
    hook_call_vec hook_calls; // Once the switcher has looked for them.
    bool has_hook_calls;
    uint32_t trace_id;
    bool noted_stripped;
    bool defines_malloc;
};

// Where a function is called from. See struct function_record.
struct callsite {
    uint32_t original;
    uint32_t line;
    char *file;
    char *text;
};

struct code_function {
    struct code_module *module;
    uint64_t address;
    uint64_t size_bytes;
    const char *symbol;
    enum function_kind kind;
    const char *aliases;
    bool is_unhooked;                // -U names it, and it has a hook of its own.
    bool is_followed;                // By --waits.
    const struct callsite *callsite; // If it stands for only some calls of another; else NULL.
    const struct sdt_site *probe;    // If it is one place of a static probe; else NULL.
    uint32_t first_place; // Then the function of the first, whose id in the trace it shares.
};

struct code_map {
    const char *program;
    struct shm *shm;
    struct notes *notes;
    struct writer *writer;
    struct argspecs argspecs;
    struct patcher patcher;
    struct selector *count_in;
    struct srcline srcline;       // Idle if anything else needs DWARF: libdw takes one thread.
    const char *attached_runtime; // The file that a process has a copy of, or NULL.
    bool filters_by_location;
    bool follows_waits;
    bool keeps_callsites;
    struct intern callsite_keys;
    id_vec callsite_ids; // By those.
    id_vec
        originals; // By the runtime's id, as far as it goes: for a call site, its function; else 0.
    uint8_t common_action;     // What every function has.
    struct filter_rules rules; // Its actions go by the runtime's ids.
    VEC(struct code_module *) modules;
    VEC(struct code_function) functions; // By the runtime's id.
    id_vec trace_ids;                    // Likewise. 0 until it is written.
    VEC(uint16_t) enter_ops; // Likewise: the op that calls it, or 0 if that takes an operand.
    struct intern names;     // From ftrace.h, each after a letter for its kind.
    id_vec named_ids;
    uint32_t written_modules;
    uint32_t written_functions;
};

struct error *code_map_init(struct code_map *map, const struct record_config *config,
                            const char *program, struct shm *shm, struct notes *notes);
void code_map_fini(struct code_map *map);

// Of the modules that have been met by the time that it is used.
struct catalog code_map_catalog(const struct code_map *map);

// The module that a process has mapped. It is read when it is first met.
struct code_module *code_map_module(struct code_map *map, pid_t pid, const struct mapping *mapping);

// The id of the function at an address in a module's file. One is made up if no symbol has it.
uint32_t code_map_function(struct code_map *map, struct code_module *module, uint64_t address);

// Gives the function's id, or 0 if there are none left.
uint32_t code_map_add(struct code_map *map, struct code_function function);

static inline uint32_t code_map_original(const struct code_map *map, uint32_t id)
{
    return map->functions.items[id].callsite ? map->functions.items[id].callsite->original : id;
}

// The function for a span, a mark or a value.
uint32_t code_map_named(struct code_map *map, enum function_kind kind, const char *name);

// It has no source line yet.
struct function_record code_map_describe(const struct code_function *function);

// NULL if its file cannot be read.
struct sources *code_map_sources(struct code_module *module);

// Where the runtime finds a function, or NULL if it is in no function table.
struct table_row *code_map_row(const struct code_map *map, uint32_t id);

struct code_module *code_map_pseudo_module(struct code_map *map, const char *name);
// A function that stands for what has no code, such as "[kernel]". Borrows the name.
uint32_t code_map_pseudo_function(struct code_map *map, const char *name);

// Swaps in rules that have no functions yet. The runtime goes on by the old actions.
void code_map_swap_rules(struct code_map *map, struct filter_rules *rules);

// Has the runtime count a function from now on, and not time it.
void code_map_stop_timing(struct code_map *map, uint32_t id);

// A function's id in the trace. Writes its record if it is new.
uint32_t code_map_trace_id(struct code_map *map, uint32_t id);

// Answers REQUEST_MODULE or REQUEST_FUNCTION about an address in this mapping.
struct reply code_map_answer(struct code_map *map, struct code_module *module,
                             const struct mapping *mapping, const struct request *request);

// Replaces the runtime's function ids with the trace's, writing the records of any that are new.
void code_map_renumber(struct code_map *map, event_vec *events);
