#include "hooks/stubs.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "base/sandbox.h"
#include "session/connection.h"

enum {
    BATCH_BYTES = CPU_LARGEST_PAGE_BYTES > 1 << 14 ? CPU_LARGEST_PAGE_BYTES : 1 << 14,
    BATCH_STUBS = BATCH_BYTES / STUB_BYTES,
    BATCH_COUNT = STUB_COUNT / BATCH_STUBS,
    RESERVED_BATCHES = (1 << 16) / BATCH_STUBS,
};

// Unwinders look up the byte before a return address, so the first stub is never used.
static _Atomic size_t next_stub = 1;
static _Atomic bool batch_ready[BATCH_COUNT];

// The stubs of earlier recordings, by a hash of their destination; 0 for a free place.
static uint32_t *earlier;
static size_t earlier_room;

// Builds the code elsewhere and moves it in, so no page is ever writable and executable. If
// threads race, they install the same bytes.
static bool fill_batch(size_t batch)
{
    uintptr_t address = (uintptr_t)stub_pool + batch * BATCH_BYTES;
    uint8_t *code = memory_map(BATCH_BYTES);
    if (!code)
        return false;
    for (size_t at = 0; at < BATCH_BYTES; at += STUB_BYTES)
        arch_write_stub(code + at, address + at,
                        settings.reads_pmcs ? arch_return_reading : arch_return_entry);
    if (SYS(mprotect, stub_destination(address), BATCH_BYTES, PROT_READ | PROT_WRITE) < 0 ||
        SYS(mprotect, code, BATCH_BYTES, PROT_READ | PROT_EXEC) < 0 ||
        SYS(mremap, code, BATCH_BYTES, BATCH_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, address) < 0) {
        SYS(munmap, code, BATCH_BYTES);
        return false;
    }
    batch_ready[batch] = true;
    return true;
}

static uintptr_t stub_at(size_t index)
{
    return (uintptr_t)stub_pool + index * STUB_BYTES;
}

static uint32_t *find_earlier(uintptr_t destination)
{
    size_t place = (uint32_t)(destination * SITE_HASH_FACTOR) % earlier_room;
    while (earlier[place] && *stub_destination(stub_at(earlier[place])) != destination)
        place = (place + 1) % earlier_room;
    return &earlier[place];
}

// Their code is written anew, as this recording may have another hook.
bool stubs_reuse(void)
{
    size_t count = next_stub < STUB_COUNT ? next_stub : STUB_COUNT;
    earlier_room = 2 * count + 1;
    earlier = memory_map_kept(earlier_room * sizeof *earlier);
    for (size_t index = 1; earlier && index < count; index++) {
        if (!batch_ready[index / BATCH_STUBS] && !fill_batch(index / BATCH_STUBS))
            return false;
        *find_earlier(*stub_destination(stub_at(index))) = index;
    }
    return earlier;
}

uintptr_t stub_new(uintptr_t destination)
{
    if (arch_has_shadow_stack())
        return 0;
    if (earlier && *find_earlier(destination))
        return stub_at(*find_earlier(destination));
    size_t index = next_stub++;
    if (index >= STUB_COUNT)
        return 0;
    if (!batch_ready[index / BATCH_STUBS] && !fill_batch(index / BATCH_STUBS))
        return 0;
    uintptr_t stub = stub_at(index);
    *stub_destination(stub) = destination;
    return stub;
}

void stubs_reserve(void)
{
    size_t first = next_stub / BATCH_STUBS;
    for (size_t batch = first; batch < BATCH_COUNT && batch < first + RESERVED_BATCHES; batch++)
        if (!batch_ready[batch] && !fill_batch(batch))
            return;
}

static bool map_spare(char *start, size_t size)
{
    return SYS(mmap, start, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
               -1) == (long)start;
}

long stubs_run_without_spare(long (*run)(long), long argument)
{
    size_t used = atomic_exchange(&next_stub, STUB_COUNT);   // Meanwhile the pool counts as full.
    if (used >= STUB_COUNT - BATCH_STUBS || sandbox_entry) { // That may forbid mapping it again.
        next_stub = used;
        return run(argument);
    }
    size_t kept = (used / BATCH_STUBS + 1) * BATCH_BYTES;
    for (size_t batch = kept / BATCH_BYTES; batch < BATCH_COUNT; batch++)
        batch_ready[batch] = false;
    size_t spare = STUB_POOL_BYTES - kept;
    char *code = stub_pool + kept;
    char *table = code + STUB_POOL_BYTES;

    SYS(munmap, code, spare);
    SYS(munmap, table, spare);
    long result = run(argument);
    bool have_code = map_spare(code, spare);
    if (map_spare(table, spare) && have_code)
        next_stub = used;
    return result;
}
