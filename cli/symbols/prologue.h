// How to make a function call a hook first, if that is sure to be safe; and the same for a static
// probe. A patch that moves a probe's no-op calls that probe's hook in its place. Most of the code
// is in arch/.
#pragma once

#include <ftrace-c/session.h>

#include "symbols/landings.h"
#include "symbols/sdt.h"

// What a patch's code stands for.
struct patch_layout {
    uint64_t address;
    int8_t hop;
    uint8_t moved_bytes;
    uint8_t hook_bytes;   // The call of the hook, which comes first.
    uint8_t record_start; // From here to `record_end`, the code has pushed a frame record.
    uint8_t record_end;
    uint8_t step_count;
    struct {
        uint8_t at;   // At this offset in the code, all is as it would be...
        uint8_t from; // ...at this offset from `address`.
    } steps[sizeof((struct patch){0}.old) + 1];
};

struct planned_patch {
    struct patch patch;
    struct patch_layout layout;
};

typedef VEC(struct planned_patch) planned_patch_vec;

// One binary's. Set the first three fields, which are borrowed, and zero the rest.
struct prologues {
    const struct binary *binary;
    const symbol_vec *functions;
    const sdt_site_vec *probes; // Those that are wanted.
    struct landings landings;   // Found when they are first needed.
    byte_vec hop_counts;        // By function: how many are in the gap after it.
};

void prologues_fini(struct prologues *prologues);

// Whether the compiler has split it off another function, which jumps to it.
bool prologue_is_cold_part(const struct symbol *function);

// Plans the patch of one of the functions. Gives the reason if there can be none, or else NULL.
// `pinned` has the sorted addresses of bytes that must not be moved.
const char *prologue_plan(struct prologues *prologues, const struct symbol *function,
                          const count_vec *pinned, struct planned_patch *planned);

// The same for a probe that no other patch has. `pinned` has the bytes of those too.
const char *prologue_plan_probe(struct prologues *prologues, const struct sdt_site *probe,
                                const count_vec *pinned, struct planned_patch *planned);

// ---- For arch/

// The wanted probe at an address, or NULL.
const struct sdt_site *prologue_probe_at(const struct prologues *prologues, uint64_t address);

// Has a patch raise a probe's semaphore. False if it has no room for that.
bool prologue_add_semaphore(struct patch *patch, const struct sdt_site *probe);

void prologue_find_landings(struct prologues *prologues);

#define REFUSAL_TOO_SHORT "too short"
#define REFUSAL_BRANCH "a branch into the prologue"
#define REFUSAL_JUMP "an indirect jump that might lead into the prologue"
#define REFUSAL_IMMOVABLE "an instruction in the prologue that cannot be moved"
#define REFUSAL_PINNED "a library call in the prologue"
#define REFUSAL_NO_ROOM "no room for a jump"
#define REFUSAL_NO_FRAME "no frame information to show that it is called"

// Whether the frame table shows that. If so, the landings have been found.
bool prologue_is_called(struct prologues *prologues, const struct symbol *function);

bool prologue_is_pinned(const count_vec *pinned, uint64_t start, uint64_t end);

// Whether one without a name may be a .cold part, as nothing shows that it is called.
bool prologue_may_be_part(struct prologues *prologues, const struct symbol *function);
