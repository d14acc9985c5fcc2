#include "hooks/peek.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/runtime.h"
#include "base/thread_state.h"
#include "session/connection.h"

enum { GUESS_BITS = 11 };

// Threads share it, as a torn entry is only a bad guess.
static struct guess {
    uintptr_t address;
    uint64_t word;
} guesses[1 << GUESS_BITS];

static size_t find(const struct peeks *peeks, struct peek peek)
{
    size_t i = 0;
    while (i < peeks->count &&
           (peeks->items[i].address != peek.address || peeks->items[i].size != peek.size))
        i++;
    return i;
}

bool peeks_add(struct peeks *peeks, struct peek peek)
{
    size_t count = peeks->count;
    if (find(peeks, peek) < count)
        return true;
    size_t start = count ? peeks->items[count - 1].start + peeks->items[count - 1].size : 0;
    if (count == MOST_PEEKS || start + peek.size > sizeof peeks->room)
        return false;
    peeks->items[count].address = peek.address;
    peeks->items[count].size = peek.size;
    peeks->items[count].start = start;
    peeks->count++;
    return true;
}

void peeks_read(struct peeks *peeks)
{
    struct iovec parts[2 * MOST_PEEKS]; // A part is read whole or not at all, so each is in a page.
    size_t part_count = 0;
    for (size_t i = 0; i < peeks->count; i++) {
        uintptr_t address = peeks->items[i].address;
        size_t size = peeks->items[i].size;
        size_t first = LEAST_PAGE_BYTES - address % LEAST_PAGE_BYTES;
        parts[part_count++] = (struct iovec){(void *)address, first < size ? first : size};
        if (first < size)
            parts[part_count++] = (struct iovec){(void *)(address + first), size - first};
    }
    long result = SYS(process_vm_readv, this_thread.tid,
                      (&(struct iovec){peeks->room, sizeof peeks->room}), 1, parts, part_count);
    if (result == -EPERM || result == -ENOSYS)
        connection_count_loss(RUNTIME_LOST_VALUES, 1);

    size_t left = result < 0 ? 0 : result;
    for (size_t i = 0; i < peeks->count; i++) {
        size_t size = peeks->items[i].size;
        peeks->items[i].found_bytes = left < size ? left : size;
        peeks->count = left < size ? i + 1 : peeks->count;
        left -= peeks->items[i].found_bytes;
    }
}

const char *peeks_find(const struct peeks *peeks, struct peek *peek)
{
    size_t i = find(peeks, *peek);
    if (i == peeks->count)
        return NULL;
    peek->size = peeks->items[i].found_bytes;
    return peeks->room + peeks->items[i].start;
}

static struct guess *guess_for(uintptr_t address)
{
    return &guesses[hash_word(address) >> (64 - GUESS_BITS)];
}

uint64_t peek_guess(uintptr_t address)
{
    return ONCE(guess_for(address)->address) == address ? ONCE(guess_for(address)->word) : 0;
}

void peek_remember(uintptr_t address, uint64_t word)
{
    if (peek_guess(address) == word) // Other cores keep their copies of the line.
        return;
    ONCE(guess_for(address)->address) = address;
    ONCE(guess_for(address)->word) = word;
}
