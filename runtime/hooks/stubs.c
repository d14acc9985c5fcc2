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

uintptr_t stub_new(uintptr_t destination)
{
    if (arch_has_shadow_stack())
        return 0;
    size_t index = next_stub++;
    if (index >= STUB_COUNT)
        return 0;
    if (!batch_ready[index / BATCH_STUBS] && !fill_batch(index / BATCH_STUBS))
        return 0;
    uintptr_t stub = (uintptr_t)stub_pool + index * STUB_BYTES;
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
