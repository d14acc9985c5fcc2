#include "waits/unwind.h"

#include "counters/counters.h"
#include "hooks/emit.h"
#include "hooks/frame_array.h"
#include "hooks/stubs.h"
#include "session/connection.h"
#include "session/modules.h"

enum { BUCKET_BITS = 12, WAYS = 4, EPOCH_SHIFT = 48, LARGEST_FRAME_BYTES = 1 << 26 };

union site_words {
    struct return_site site;
    uint64_t words[2];
};

// Any thread may replace an entry at any time. One that is half written fails its check.
static struct known_site {
    uint64_t check;
    uint64_t words[2];
} known_sites[1 << BUCKET_BITS][WAYS];

static uint64_t check_of(uint64_t key, union site_words it)
{
    return key ^ hash_word(it.words[0] ^ hash_word(it.words[1]));
}

// The kernel reads the mask before it finds that there is no such operation.
bool is_readable(uintptr_t address)
{
    return address && SYS(rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

static __attribute__((noinline)) struct return_site ask_for_site(uintptr_t address, uint64_t key,
                                                                 struct known_site *bucket)
{
    UNCOUNTED;
    uint64_t start = connection_ticks();
    union site_words it = {
        connection_ask((struct request){REQUEST_RETURN_SITE, .address = address - 1}).site};
    emit_pause(start);
    size_t way = 0;
    while (way < WAYS && bucket[way].check)
        way++;
    struct known_site *known = &bucket[(way < WAYS ? way : start / WAYS) % WAYS];
    ONCE(known->words[0]) = it.words[0];
    ONCE(known->words[1]) = it.words[1];
    ONCE(known->check) = check_of(key, it);
    return it.site;
}

static uintptr_t past_stubs(uintptr_t address)
{
    address = cpu_unsigned_address(address);
    while (stub_contains(address))
        address = *stub_destination(address);
    return address;
}

struct return_site site_of_return(uintptr_t address)
{
    address = past_stubs(address);
    uint64_t key = address ^ (uint64_t)modules_epoch << EPOCH_SHIFT;
    struct known_site *bucket = known_sites[hash_word(address) >> (64 - BUCKET_BITS)];
    for (const struct known_site *known = bucket; known < bucket + WAYS; known++) {
        union site_words it = {.words = {ONCE(known->words[0]), ONCE(known->words[1])}};
        if (ONCE(known->check) == check_of(key, it))
            return it.site;
    }
    return ask_for_site(address, key, bucket);
}

struct walk {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
    uintptr_t readable_page;
};

// Its frame is a frame record and no more, so that tells its caller's stack pointer.
static __attribute__((noinline)) void start_at_caller(volatile struct walk *walk)
{
    const uintptr_t *record = __builtin_frame_address(0);
    walk->pc = record[1];
    walk->sp = (uintptr_t)(record + 2);
    walk->fp = record[0];
    walk->readable_page = (uintptr_t)record / LEAST_PAGE_BYTES;
}

// A coroutine's stack may end with no rule to say so.
static bool read_word(struct walk *walk, uintptr_t address, uintptr_t *word)
{
    if (address % sizeof *word ||
        (address / LEAST_PAGE_BYTES != walk->readable_page && !is_readable(address)))
        return false;
    walk->readable_page = address / LEAST_PAGE_BYTES;
    *word = *(const uintptr_t *)address;
    return true;
}

static bool step(struct walk *walk, struct return_site site)
{
    uintptr_t cfa =
        (site.base == SLOT_FROM_FP ? walk->fp : walk->sp) + site.slot_offset + sizeof cfa;
    if (site.base == SLOT_UNKNOWN || !site.link_offset || cfa - walk->sp - 1 > LARGEST_FRAME_BYTES)
        return false;
    walk->sp = cfa;
    return (!site.fp_offset || read_word(walk, cfa + site.fp_offset, &walk->fp)) &&
           read_word(walk, cfa + site.link_offset, &walk->pc) && walk->pc;
}

static bool is_runtimes(uintptr_t address)
{
    extern const char __ehdr_start[] INTERNAL;
    extern const char __etext[] INTERNAL;
    return past_stubs(address) - (uintptr_t)__ehdr_start < (size_t)(__etext - __ehdr_start);
}

bool unwind_into(struct report *report, bool is_whole)
{
    struct walk walk;
    start_at_caller(&walk);
    while (is_runtimes(walk.pc))
        if (!step(&walk, site_of_return(walk.pc)))
            return false;
    report->slot = walk.sp - sizeof walk.sp;
    uintptr_t hooked =
        is_whole || this_thread.top->slot < report->slot ? UINTPTR_MAX : this_thread.top->slot;

    for (bool goes_on = hooked != report->slot; goes_on && report->site_count < MOST_SITES;) {
        struct return_site site = site_of_return(walk.pc);
        bool is_own = is_runtimes(walk.pc);
        goes_on = step(&walk, site);
        uintptr_t slot = walk.sp - sizeof slot;
        if (!site.id || slot > hooked)
            break;
        if (!is_own)
            report->sites[report->site_count++] = site.id;
        report->is_whole = site.is_outermost;
        report->ends_at_hook = slot == hooked;
        goes_on &= slot < hooked;
    }
    return true;
}
