// The memory shared with traced processes: one sparse memfd, handed out in pages.
#pragma once

#include <ftrace-c/session.h>

#include "base/error.h"
#include "base/vec.h"

struct extent {
    uint64_t offset;
    uint64_t size_bytes; // 0 for none.
};

struct shm {
    int fd;
    uint8_t *base;
    struct session *session;
    struct session_settings settings; // The true ones; the shared copy may be overwritten.
    struct session_seal seal;         // Likewise. Its key is whole, with the path.
    uint64_t inode;
    uint64_t size_bytes;
    uint64_t end;        // Of what has ever been handed out.
    uint64_t used_bytes; // Handed out now.
    VEC(struct extent) free;
    uint32_t owner_word;
};

// The calling thread becomes the one whose death traced processes notice.
struct error *shm_init(struct shm *shm, const struct session_settings *settings,
                       const struct session_key *key);
void shm_fini(struct shm *shm);

// Zeroed pages. The size is 0 if there is no room.
struct extent shm_take(struct shm *shm, uint64_t size_bytes);

// A count of 64 bits and then the items. The size is 0 if there are none, too.
struct extent shm_put_list(struct shm *shm, const void *items, uint64_t count, size_t item_size);
void shm_give_back(struct shm *shm, struct extent extent);

// Whether the process with these maps has joined, or was forked from one that had.
bool shm_is_used_by(const struct shm *shm, int maps_fd);

// Sleeps until the doorbell rings or the time is up.
void shm_wait(struct shm *shm, uint64_t timeout_ns);
void shm_ring_doorbell(struct shm *shm);

// Rewrites what the recorder owns in the session page. False if it had been overwritten.
bool shm_restore(struct shm *shm);

// Tells traced processes to go on untraced.
void shm_abandon(struct shm *shm);

void futex_wake(_Atomic uint32_t *word);
