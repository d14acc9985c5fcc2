#include "hooks/sites.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "counters/counters.h"
#include "hooks/emit.h"
#include "hooks/stubs.h"
#include "patch/libcalls.h"
#include "patch/patches.h"
#include "session/connection.h"
#include "session/parts.h"

// Set in the pc of a forgotten site. The site is kept, so that loading and unloading a library in
// a loop does not use up stubs.
#define FORGOTTEN ((uintptr_t)1 << 63)

struct site *_Atomic site_buckets[1 << SITE_BUCKET_BITS];

// The entry points compute the same.
static struct site *_Atomic *site_bucket(const struct site_key *key)
{
    uint32_t mixed = (uint32_t)(key->pc * 8 + key->returns_to) * SITE_HASH_FACTOR;
    return &site_buckets[mixed >> SITE_HASH_SHIFT];
}

// Its load of the pc pairs with the store in revive().
static struct site *find(const struct site_key *key, uintptr_t pc)
{
    struct site *site = *site_bucket(key);
    while (site && (__atomic_load_n(&site->key.pc, __ATOMIC_ACQUIRE) != pc ||
                    site->key.returns_to != key->returns_to || site->key.target != key->target))
        site = site->next;
    return site;
}

static struct function identify(const struct site_key *key, struct function container)
{
    if (!key->target)
        return container;
    // A position-dependent executable makes a PLT entry the address of a library's function.
    // The library's own hook then names that entry.
    struct function named = modules_function(key->target);
    bool from_outside = key->pc - key->target + INT32_MAX > UINT32_MAX;
    return !named.id || (named.imported && from_outside) ? container : named;
}

// The caller's frame pointer is at hand only if the callee has not reused the register.
static struct slot_rule parent_rule(const struct site *site)
{
    struct slot_rule rule = modules_slot_rule(site->key.returns_to - 1);
    bool have_fp =
        site->hook != HOOK_ENTER || site->slot.base == SLOT_FROM_FP || site->slot.saves_fp;
    bool usable = rule.base == SLOT_FROM_SP || (rule.base == SLOT_FROM_FP && have_fp);
    return usable && site->slot.base != SLOT_UNKNOWN ? rule : (struct slot_rule){0};
}

// mcount comes after a prologue that has made a frame record. With a link register, so does the
// other -pg hook, as patches and thunks make one for it.
static struct slot_rule own_rule(const struct site *site)
{
    if (site->hook == HOOK_FENTRY)
        return CPU_HAS_LINK_REGISTER ? SLOT_BY_FRAME_RECORD
                                     : (struct slot_rule){.base = SLOT_FROM_SP};
    struct slot_rule rule = modules_slot_rule(site->key.pc - 1);
    if (site->hook != HOOK_MCOUNT || rule.base == SLOT_THROUGH_FP)
        return rule;
    if (CPU_HAS_LINK_REGISTER && !rule.saves_fp)
        return (struct slot_rule){0};
    rule.offset = (int32_t)((rule.link_words + 1) * sizeof(uintptr_t));
    rule.base = SLOT_FROM_FP;
    rule.saves_fp = true;
    return rule;
}

const struct fetch_list *sites_fetch_list_at(uint32_t place)
{
    static const char *_Atomic fetch_lists;
    if (place && !fetch_lists && settings.fetch_lists_offset)
        fetch_lists =
            part_map(&(struct reply){settings.fetch_lists_offset, .size_bytes = FETCH_LISTS_BYTES},
                     PROT_READ);
    const struct fetch_list *fetch_list =
        place && fetch_lists
            ? (const struct fetch_list *)(fetch_lists + place * FETCH_LIST_UNIT_BYTES)
            : NULL;
    return fetch_list && (fetch_list->counts[0] || fetch_list->counts[1]) ? fetch_list : NULL;
}

// A function's fetch list, which may have to be asked for. NULL if it has none.
static const struct fetch_list *find_fetch_list(struct function function)
{
    if (!(function.action & ACTION_VALUES))
        return NULL;
    // Pairs with the store in the recorder's fetch_lists_answer().
    uint32_t place =
        function.row ? __atomic_load_n(&function.row->function.fetch_list, __ATOMIC_ACQUIRE) : 0;
    if (!place)
        place = connection_ask((struct request){REQUEST_FETCH_LIST, .number = function.id}).id;
    return sites_fetch_list_at(place);
}

// 0 unless its arguments are all in integer registers, and it has no result.
static uint64_t registers_of(const struct fetch_list *fetch_list)
{
    uint64_t codes = 0;
    if (!fetch_list || fetch_list->counts[1] || fetch_list->counts[0] > sizeof codes)
        return 0;
    for (size_t i = fetch_list->counts[0]; i--;) {
        if (fetch_list->fetches[i].kind != FETCH_REGISTER || fetch_list->fetches[i].is_silent)
            return 0;
        codes = codes << 8 | arch_register_code(fetch_list->fetches[i].number);
    }
    return codes;
}

static void set_route(struct site *site, enum route route)
{
    site->route = route;
    site->distance = site->side_distance = site->bridge = SITE_NO_DISTANCE;
    site->holder = NULL;
}

// A tail call has left no return address of its own.
static uint32_t for_callsite(const struct site *site, const struct site_key *key, uint32_t function,
                             uint32_t container)
{
    bool is_inlined = function != container;
    if (!settings.keeps_callsites || !function || site->hook == HOOK_EXIT ||
        (!is_inlined && stub_contains(key->returns_to)))
        return function;
    uintptr_t address = patches_origin((is_inlined ? key->pc : key->returns_to) - 1);
    uint32_t id = connection_ask((struct request){REQUEST_CALLSITE,
                                                  .callsite = {address, function, is_inlined}})
                      .id;
    return id ? id : function;
}

static void describe(struct site *site, const struct site_key *key)
{
    struct site fresh = {.key = *key, .hook = site->hook};
    bool is_pg = site->hook == HOOK_MCOUNT || site->hook == HOOK_FENTRY;
    struct function container = libcalls_function(key->pc);
    if (!container.id)
        container = modules_function(patches_origin(key->pc - 1));
    struct function function = identify(key, container);

    site->is_unhooked = function.is_unhooked;
    function.id = function.is_unhooked ? 0 : function.id;
    site->fetch_list = is_pg ? find_fetch_list(function) : NULL; // The call site gets a copy.
    site->plain = function.id;
    site->function = for_callsite(site, key, function.id, container.id);
    site->action = function.action;
    site->row = function.row;
    site->container = container.id;
    site->start = patches_origin(key->pc - 1) - container.offset;
    site->omits_record = container.omits_record;
    // A count has only this to tell its caller by, so that is worth asking for.
    struct function caller = modules_function_if(
        key->returns_to - 1,
        function.action & ACTION_COUNT_ARC && key->returns_to && !stub_contains(key->returns_to));
    site->caller = caller.is_unhooked ? 0 : caller.id;
    site->return_offset = caller.offset + 1;
    site->slot = fresh.slot = own_rule(&fresh);
    site->parent = parent_rule(&fresh);
    if (is_pg && !site->stub && function.id &&
        !(function.action & (ACTION_COUNT_ARC | ACTION_ENTRY_ONLY)) &&
        !stub_contains(key->returns_to) && arch_may_hook(site->slot) &&
        patches_may_hook_return(key->returns_to))
        site->stub = stub_new(key->returns_to);
    site->registers = registers_of(site->fetch_list);
    bool is_simple = function.id && (site->stub || !is_pg || stub_contains(key->returns_to)) &&
                     (site->slot.base == SLOT_FROM_SP || site->slot.base == SLOT_FROM_FP);
    unsigned action = function.action & ~ACTION_VALUES;
    bool has_side =
        is_pg ? !action && site->registers && !settings.filtered : action == ACTION_COUNT_ARC;
    set_route(site, !is_simple                     ? ROUTE_SLOW
                    : !action && !site->fetch_list ? ROUTE_FAST
                    : has_side                     ? ROUTE_SIDE
                                                   : ROUTE_SLOW);
}

static struct site *revive(const struct site_key *key, enum hook hook)
{
    struct site *site = find(key, key->pc | FORGOTTEN);
    if (!site || site->hook != hook)
        return NULL;
    describe(site, key);
    __atomic_store_n(&site->key.pc, key->pc, __ATOMIC_RELEASE);
    return site;
}

// If threads race, the bucket gets equal sites, and any of them will do.
static struct site *create(const struct site_key *key, enum hook hook)
{
    struct site *site = memory_take(sizeof *site);
    if (!site)
        return NULL;
    site->key = *key;
    site->hook = hook;
    describe(site, key);
    struct site *_Atomic *bucket = site_bucket(key);
    site->next = *bucket;
    while (!atomic_compare_exchange_weak(bucket, &site->next, site)) {
    }
    return site;
}

const struct site *site_get(const struct site_key *key, enum hook hook)
{
    struct site *site = find(key, key->pc);
    if (site)
        return site;
    UNCOUNTED;
    uint64_t start = connection_ticks();
    site = revive(key, hook);
    if (!site)
        site = create(key, hook);
    emit_pause(start);
    return site;
}

void sites_forget(uintptr_t start, size_t size)
{
    for (size_t i = 0; i < 1 << SITE_BUCKET_BITS; i++) {
        for (struct site *site = site_buckets[i]; site; site = site->next) {
            const struct site_key *key = &site->key;
            if (key->pc - start < size || key->returns_to - start < size ||
                key->target - start < size)
                __atomic_fetch_or(&site->key.pc, FORGOTTEN, __ATOMIC_RELAXED);
        }
    }
}

void sites_revise(void)
{
    static _Atomic uint32_t known;
    uint32_t revision = connection_revision();
    if (known == revision)
        return;
    known = revision;
    uint64_t start = connection_ticks();
    for (size_t i = 0; i < 1 << SITE_BUCKET_BITS; i++) {
        for (struct site *site = site_buckets[i]; site; site = site->next) {
            if (site->row && site->row->function.action & ~site->action & ACTION_COUNT_ARC) {
                site->action |= ACTION_COUNT_ARC;
                set_route(site, site->route == ROUTE_FAST && site->hook == HOOK_ENTER ? ROUTE_SIDE
                                                                                      : ROUTE_SLOW);
            }
        }
    }
    emit_pause(start);
}
