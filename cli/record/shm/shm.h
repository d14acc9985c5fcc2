// The memory shared with traced processes: one sparse memfd, handed out in pages.
#pragma once

#include <ftrace-c/session.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/vec.h"

struct extent {
    uint64_t offset;
    uint64_t size_bytes; // 0 for none.
};

struct arena {
    int fd;
    uint8_t *base;
    struct session *session;
    struct session_settings settings; // The true ones; the shared copy may be overwritten.
    uint64_t size_bytes;
    uint64_t end;        // Of what has ever been handed out.
    uint64_t used_bytes; // Handed out now.
    VEC(struct extent) free;
    uint32_t owner_word;
};

// The calling thread becomes the one whose death traced processes notice.
struct error *arena_init(struct arena *arena, const struct session_settings *settings);
void arena_fini(struct arena *arena);

// Zeroed pages. The size is 0 if there is no room.
struct extent arena_take(struct arena *arena, uint64_t size_bytes);

// A count of 64 bits and then the items. The size is 0 if there are none, too.
struct extent arena_put_list(struct arena *arena, const void *items, uint64_t count,
                             size_t item_size);
void arena_give_back(struct arena *arena, struct extent extent);

// A descriptor to give to a process. arena_is_mapped() is true while it, or any mapping made from
// it, exists: in that process or in any that it forks.
int arena_share(const struct arena *arena);
bool arena_is_mapped(const struct arena *arena);

// Sleeps until the doorbell rings or the time is up.
void arena_wait(struct arena *arena, uint64_t timeout_ns);
void arena_ring_doorbell(struct arena *arena);

// Rewrites what the recorder owns in the session page. False if it had been overwritten.
bool arena_restore(struct arena *arena);

// Tells traced processes to go on untraced.
void arena_abandon(struct arena *arena);

void futex_wake(_Atomic uint32_t *word);
