// Reading the program's memory at addresses that may be bad.
//
// Only the kernel can do that without a fault: libc unmaps memory unseen, and another thread may do
// so at any moment. A system call takes several addresses, but a chain of pointers gives one at a
// time. So the caller guesses the rest from what those places held before, and asks for all of them
// at once. A wrong guess only takes another system call.
#pragma once

#include <ftrace-c/session.h>

enum { MOST_PEEKS = 8, PEEK_ROOM_BYTES = 3 * TEXT_LIMIT_BYTES + 64 };

struct peek {
    uintptr_t address;
    size_t size;
};

// Its `count` is all that needs to be set, to 0.
struct peeks {
    size_t count;
    struct {
        uintptr_t address;
        uint8_t size;
        uint8_t found_bytes;
        uint16_t start;
    } items[MOST_PEEKS];
    char room[PEEK_ROOM_BYTES];
};

// False if there is no room for it.
bool peeks_add(struct peeks *peeks, struct peek peek);
// Reads them with one system call. Those after one that cannot be read whole are dropped.
void peeks_read(struct peeks *peeks);
// Its bytes, of which `peek->size` becomes the number that could be read. NULL if it is not there.
const char *peeks_find(const struct peeks *peeks, struct peek *peek);

// What the word at an address may be, and a hint for that.
uint64_t peek_guess(uintptr_t address);
void peek_remember(uintptr_t address, uint64_t word);
