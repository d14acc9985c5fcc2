// The code that traced processes run: their modules, the plan for each, and function ids.
//
// The runtime's ids cover every function of every module. The trace numbers only those that it
// uses, and gets each one's name just before its first event, and its source line soon after.
#pragma once

#include "filter/filter.h"
#include "record/code/argspecs.h"
#include "record/code/patcher.h"
#include "record/code/srcline.h"
#include "record/shm/shm.h"
#include "record/target/proc.h"
#include "symbols/binary.h"
#include "trace/notes.h"

struct code_module {
    char *path;
    uint64_t identity[4];  // Device, inode, size and time of change.
    struct binary *binary; // NULL if the file cannot be read.
    struct sources *sources;
    symbol_vec symbols;
    uint32_t first_id; // That of the first of those.
    unsigned hooks;    // A set of enum hook_kind.
    struct extent plan;
    struct extent patches; // Then it counts as having hooks.
    struct map strays;     // Ids of addresses that no symbol covers.
    uint32_t trace_id;
    bool noted_stripped;
};

struct code_function {
    struct code_module *module;
    uint64_t address;
    uint64_t size_bytes;
    const char *symbol;
    enum function_kind kind;
};

struct catalog {
    struct arena *arena;
    struct notes *notes;
    struct writer *writer;
    struct wishes wishes;
    struct patcher patcher; // The owner starts it.
    struct selector *count_in;
    struct locator
        locator; // Not used if anything else needs DWARF: libdw takes one thread at a time.
    bool filters_by_location;
    uint8_t common_action;     // What every function has.
    struct filter_rules rules; // Its actions go by the runtime's ids.
    VEC(struct code_module *) modules;
    VEC(struct code_function) functions; // By the runtime's id.
    id_vec trace_ids;                    // Likewise. 0 until it is written.
    struct intern names;                 // From ftrace.h, each after a letter for its kind.
    id_vec named_ids;
    uint32_t written_modules;
    uint32_t written_functions;
};

struct error *catalog_init(struct catalog *catalog, const struct filter_options *options,
                           const struct value_options *values, const string_vec *count_in,
                           struct arena *arena, struct notes *notes);
void catalog_fini(struct catalog *catalog);

// The module that a process has mapped. It is read when it is first met.
struct code_module *catalog_module(struct catalog *catalog, pid_t pid,
                                   const struct mapping *mapping);

// The id of the function at an address in a module's file. One is made up if no symbol has it.
uint32_t catalog_function(struct catalog *catalog, struct code_module *module, uint64_t address);

// Gives the function's id, or 0 if there are none left.
uint32_t catalog_add(struct catalog *catalog, struct code_function function);

// The function for a span, a mark or a value.
uint32_t catalog_named(struct catalog *catalog, enum function_kind kind, const char *name);

// It has no source line yet.
struct function_record catalog_describe(const struct code_function *function);

// NULL if its file cannot be read.
struct sources *catalog_sources(struct code_module *module);

// Where the runtime finds a function, or NULL if it is in no plan.
struct plan_row *catalog_row(const struct catalog *catalog, uint32_t id);

// A function that stands for what has no code, such as "[kernel]". Borrows the name.
uint32_t catalog_pseudo_function(struct catalog *catalog, const char *name);

// Swaps in rules that have no functions yet. The runtime goes on by the old actions.
void catalog_swap_rules(struct catalog *catalog, struct filter_rules *rules);

// Has the runtime count a function from now on, and not time it.
void catalog_stop_timing(struct catalog *catalog, uint32_t id);

// A function's id in the trace. Writes its record if it is new.
uint32_t catalog_trace_id(struct catalog *catalog, uint32_t id);

// Answers REQUEST_MODULE or REQUEST_FUNCTION about an address in this mapping.
struct reply catalog_answer(struct catalog *catalog, struct code_module *module,
                            const struct mapping *mapping, const struct request *request);

// Replaces the runtime's function ids with the trace's, writing the records of any that are new.
void catalog_renumber(struct catalog *catalog, event_vec *events);
