#include "record/waits/wakers.h"

#include <errno.h>
#include <string.h>

#include "base/demangle.h"
#include "base/text.h"

// A channel's key stands for its data, and the one after it for room to write more.
enum { ROOM = 1, MOST_CHANNELS = 1 << 17, MOST_OBJECTS = 1 << 19, RECENT_NS = 1000000000 };

static uint64_t key_of(uint64_t address)
{
    return address & ((1ULL << WAIT_ADDRESS_BITS) - 1);
}

static bool make_room(struct objects *objects, size_t most, uint64_t now_ns)
{
    if (objects->items.count < most || objects->items.count % most)
        return false;
    objects_sweep(objects, now_ns - RECENT_NS);
    if (objects->items.count > most / 2)
        objects_sweep(objects, UINT64_MAX);
    return true;
}

static struct object *object_in(const struct waiter *waiter, struct objects *objects, uint64_t key)
{
    if (!objects_find(objects, key) && make_room(objects, MOST_OBJECTS, waiter->time_ns))
        notes_add(waiter->joiner->paths->code_map->notes, 0,
                  "a process used more than %s locks and the like, so some have lost their names",
                  text_count(MOST_OBJECTS).text);
    return objects_get(objects, key);
}

// The runtime introduces each before it tells of it, unless that was while recording was off.
static struct object *object_at(const struct waiter *waiter, uint64_t key)
{
    struct object *object = objects_find(&waiter->process->objects, key);
    if (!object || object->origin == ORIGIN_SHARED)
        return object_in(waiter, object ? &waiter->joiner->shared : &waiter->process->objects, key);
    return object;
}

static enum wait_kind kind_of(enum role role)
{
    static const uint8_t kinds[] = {
        [ROLE_MUTEX] = WAIT_MUTEX,         [ROLE_READ_LOCK] = WAIT_RWLOCK,
        [ROLE_WRITE_LOCK] = WAIT_RWLOCK,   [ROLE_CONDITION] = WAIT_CONDITION,
        [ROLE_SEMAPHORE] = WAIT_SEMAPHORE, [ROLE_BARRIER] = WAIT_BARRIER,
        [ROLE_FUTEX] = WAIT_FUTEX,         [ROLE_READ] = WAIT_FILE,
        [ROLE_WRITE] = WAIT_FILE,          [ROLE_SYNC] = WAIT_FILE,
        [ROLE_ACCEPT] = WAIT_SOCKET,       [ROLE_CONNECT] = WAIT_SOCKET,
        [ROLE_EPOLL] = WAIT_POLL,          [ROLE_POLL] = WAIT_POLL,
        [ROLE_SELECT] = WAIT_POLL,         [ROLE_FLUSH] = WAIT_FILE,
        [ROLE_JOIN] = WAIT_JOIN,           [ROLE_SLEEP] = WAIT_SLEEP,
        [ROLE_CHILD] = WAIT_CHILD};
    return kinds[role];
}

static void introduce(struct waiter *waiter, const struct report *report)
{
    struct object_names *names = &waiter->joiner->names;
    enum wait_kind kind = kind_of(call_traits(report->call).role);
    struct object *object = object_in(waiter, &waiter->process->objects, key_of(report->object));
    if (report->is_shared) {
        object->origin = ORIGIN_SHARED;
        object = object_at(waiter, key_of(report->object));
    } else if (object->origin == ORIGIN_SHARED) {
        object->origin = 0;
    }
    if (report->kind == REPORT_MET && object->origin &&
        names->origins.items[object->origin].kind == kind)
        return;
    vec_fini(&object->holders);
    *object = (struct object){.origin = object_names_add_origin(names, kind, report)};
}

static struct wake wake_by(const struct waiter *waiter, uint32_t path)
{
    return (struct wake){waiter->info->id, path, waiter->time_ns, waiter->time_ns, 0};
}

static inline void give(struct waiter *waiter, struct object *object, uint64_t key,
                        struct wake wake)
{
    object_wake(object, waiter->last_wake = wake);
    waiter->last_key = key;
}

static struct object *give_channel(struct waiter *waiter, uint64_t key, struct wake wake)
{
    struct objects *channels = &waiter->joiner->channels;
    if (!objects_find(channels, key))
        make_room(channels, MOST_CHANNELS, waiter->time_ns);
    struct object *channel = objects_get(channels, key);
    give(waiter, channel, key, wake);
    return channel;
}

static void release(struct waiter *waiter, uint64_t key, uint32_t path)
{
    struct object *object = object_at(waiter, key);
    struct holder holder =
        object_release(object, waiter->info->id, waiter->joiner->toggles_ns->count);
    struct wake wake = wake_by(waiter, path);
    uint64_t held_ns = holder.thread ? wake.time_ns - holder.since_ns : 0;
    wake.hold_ns = held_ns - MIN(waiter->paused_ns - holder.paused_ns, held_ns);
    give(waiter, object, key, wake);
    if (!holder.is_reader)
        object->opening = wake;
}

static struct object *acquire(struct waiter *waiter, uint64_t key, struct holder holder)
{
    struct object *object = object_at(waiter, key);
    holder.thread = waiter->info->id;
    holder.toggle_count = waiter->joiner->toggles_ns->count;
    holder.since_ns = waiter->time_ns;
    holder.paused_ns = waiter->paused_ns;
    object_take(object, holder);
    return object;
}

static void count_taken(struct joiner *joiner, const struct object *lock)
{
    if (lock->origin && joiner->toggles_ns->count % 2 == 0)
        joiner->names.origins.items[lock->origin].uncontended++;
}

static uint32_t path_at(struct waiter *waiter, uint32_t site, uint32_t hooked)
{
    return call_paths_add_caller(waiter->joiner->paths, hooked ? hooked : waiter->root, site);
}

bool wakers_hold(struct waiter *waiter, uint64_t address, uint64_t end_ns, uint32_t site,
                 uint32_t hooked)
{
    struct object *lock = objects_find(&waiter->process->objects, address);
    if (!lock || lock->origin == ORIGIN_SHARED || lock->holders.count)
        return false;
    count_taken(waiter->joiner, lock);
    give(waiter, lock, address,
         lock->opening = (struct wake){waiter->info->id, path_at(waiter, site, hooked), end_ns,
                                       end_ns, end_ns - waiter->time_ns});
    return true;
}

void wakers_step(struct waiter *waiter, enum wait_step step, uint64_t address, uint32_t site,
                 uint32_t hooked)
{
    uint32_t path = path_at(waiter, site, hooked);
    if (step == STEP_RELEASED) {
        release(waiter, address, path);
        return;
    }
    const struct object *object = acquire(
        waiter, address, (struct holder){.path = path, .is_reader = step == STEP_READ_LOCKED});
    count_taken(waiter->joiner, object);
}

static uint32_t path_of(struct waiter *waiter, const struct report *report, uint32_t hooked)
{
    struct call_paths *paths = waiter->joiner->paths;
    return call_paths_add(paths, waiter_at(waiter, call_paths_add_report(paths, hooked, report)),
                          call_paths_call(paths, report->call));
}

void wakers_take(struct waiter *waiter, const struct report *report, uint32_t hooked)
{
    struct joiner *joiner = waiter->joiner;
    if (report->kind == REPORT_WAKE)
        release(waiter, key_of(report->object), path_of(waiter, report, hooked));
    else if (report->kind == REPORT_PAIR)
        socket_pairs_add(&joiner->pairs, report);
    else if (report->kind == REPORT_THREAD)
        waiter->root = call_paths_add_report(joiner->paths, 0, report);
    else if (role_has_address(call_traits(report->call).role))
        introduce(waiter, report);
    if (report->kind == REPORT_MET || report->kind == REPORT_MADE)
        waiter_at(waiter, call_paths_add_report(joiner->paths, 0, report));
}

// Rust, and libraries like it, build locks and conditions alike on futexes.
static bool is_in_slow_lock(const struct call_paths *paths, const struct report *report)
{
    enum { NEAREST = 4 };
    for (size_t i = 0; i < MIN(report->site_count, NEAREST); i++) {
        const char *symbol =
            paths->code_map->functions.items[call_paths_site(paths, report->sites[i])->function]
                .symbol;
        if (symbol && (strstr(symbol, "_contended") || strstr(symbol, "lock_slow") ||
                       strstr(symbol, "LockSlow")))
            return true;
    }
    return false;
}

static void begin_in_memory(struct waiter *waiter, struct open_wait *wait,
                            const struct report *report)
{
    struct joiner *joiner = waiter->joiner;
    wait->key = key_of(report->object);
    if (wait->kind == WAIT_CONDITION)
        release(waiter, wait->given_key = key_of(report->number), wait->path);
    struct object *object = object_at(waiter, wait->key);
    wait->object = object_names_of_origin(&joiner->names, object->origin);
    wait->round = object->round;
    // A mutex that is held by no thread that is known may be held since before attaching.
    bool may_be_unseen =
        !object->holders.count && !object->last.thread && joiner->paths->code_map->attached_runtime;
    if (wait->kind == WAIT_MUTEX)
        wait->owner = may_be_unseen ? process_waits_thread(waiter->process, joiner,
                                                           waiter->info->process, report->number)
                                    : map_get(&waiter->process->threads, report->number);
    if (wait->kind == WAIT_BARRIER)
        give(waiter, object, wait->key, wake_by(waiter, wait->path));
    if (wait_is_for_lock(wait->kind) || wait->kind == WAIT_BARRIER ||
        (wait->kind == WAIT_FUTEX && is_in_slow_lock(joiner->paths, report)))
        wait->flags = 0;
}

static uint32_t name_descriptor(struct joiner *joiner, enum wait_kind kind,
                                const struct report *report)
{
    AUTO_FREE char *name = endpoint_name(report);
    return object_names_of_text(&joiner->names, kind, name);
}

static void begin_on_descriptor(struct waiter *waiter, struct open_wait *wait,
                                const struct report *report)
{
    enum role role = call_traits(wait->call).role;
    struct endpoint end = endpoint_of(report, &waiter->joiner->pairs, waiter->info->process);
    bool sends = role == ROLE_WRITE || role == ROLE_CONNECT;
    wait->kind = wait->kind == WAIT_FILE ? end.kind : wait->kind;
    wait->object = name_descriptor(waiter->joiner, wait->kind, report);
    wait->flags = sends || end.is_stored ? 0 : wait->flags;
    if (wait->kind == WAIT_POLL || !(sends ? end.out : end.in))
        return;
    wait->key = sends ? end.out + ROOM : end.in;
    wait->given_key = wait->key ^ ROOM;
    struct wake wake = wake_by(waiter, wait->path);
    wake.until_ns = sends ? UINT64_MAX : wake.time_ns;
    struct object *channel = give_channel(waiter, wait->given_key, wake);
    // The clients of a Unix socket have no addresses to tell them apart.
    channel->is_vague |=
        end.is_vague || (role <= ROLE_WRITE && channel->inode && channel->inode != report->object);
    channel->inode = report->object;
}

struct open_wait *wakers_begin(struct waiter *waiter, const struct report *report, uint32_t hooked)
{
    enum role role = call_traits(report->call).role;
    struct open_wait wait = {.slot = report->slot,
                             .call = report->call,
                             .kind = kind_of(role),
                             .flags = role == ROLE_FLUSH ? 0 : WAIT_MAY_BE_IDLE,
                             .path = path_of(waiter, report, hooked),
                             .start_ns = waiter->time_ns,
                             .paused_ns = waiter->paused_ns};
    if (role_has_address(role))
        begin_in_memory(waiter, &wait, report);
    else if (report->has_descriptor)
        begin_on_descriptor(waiter, &wait, report);
    else if (role == ROLE_JOIN && !report->object) // The kernel has cleared its id.
        wait.object =
            object_names_of_text(&waiter->joiner->names, WAIT_JOIN, "thread that had ended");
    else if (role == ROLE_JOIN)
        wait.key = channel_key(OF_THREAD, waiter->info->process, report->object);
    VEC_PUSH(&waiter->open, wait);
    return &VEC_LAST(&waiter->open);
}

static struct wake holding(const struct waiter *waiter, const struct holder *holder,
                           uint64_t now_ns)
{
    if (holder->toggle_count != waiter->joiner->toggles_ns->count)
        return (struct wake){0};
    return (struct wake){holder->thread, holder->path,
                         .hold_ns = now_ns - MIN(holder->since_ns, now_ns)};
}

static struct wake last_holder(const struct waiter *waiter, const struct open_wait *wait,
                               uint64_t now_ns)
{
    const struct object *lock = object_at(waiter, wait->key);
    struct wake wake =
        lock->holders.count ? holding(waiter, &VEC_LAST(&lock->holders), now_ns) : (struct wake){0};
    if (!wake.thread && lock->last.time_ns < wait->start_ns)
        wake.thread = wait->owner;
    return wake;
}

// A release is reported before it is made, so it may be older than the wait that it ends.
static struct wake end_lock(struct waiter *waiter, const struct open_wait *wait, int64_t result)
{
    enum { REPORTING_NS = 100000000 };
    if (result && result != -EOWNERDEAD)
        return last_holder(waiter, wait, waiter->time_ns);
    bool is_reader = call_traits(wait->call).role == ROLE_READ_LOCK;
    struct wake wake = result ? last_holder(waiter, wait, waiter->time_ns) : (struct wake){0};
    const struct object *lock =
        acquire(waiter, wait->key, (struct holder){.path = wait->path, .is_reader = is_reader});
    if (result)
        return wake;
    wake = is_reader ? lock->opening : lock->last;
    bool was_held = wake.time_ns >= wait->start_ns ||
                    (wait->owner == wake.thread && wake.time_ns + REPORTING_NS >= wait->start_ns);
    return was_held && wake.thread != waiter->info->id ? wake : (struct wake){0};
}

// A thread may be back for the next round before all have left this one.
static struct wake end_barrier(const struct waiter *waiter, const struct open_wait *wait)
{
    struct object *barrier = object_at(waiter, wait->key);
    if (barrier->round == wait->round) {
        barrier->round++;
        barrier->opening = barrier->last;
    }
    return barrier->opening.thread == waiter->info->id ? (struct wake){0} : barrier->opening;
}

static struct wake find_signal(const struct waiter *waiter, const struct open_wait *wait,
                               const struct object *object, uint64_t *is_inferred)
{
    const struct kernel_wake *told = &wait->woken;
    if (wait->key && told->key == wait->key && told->reported.until_ns >= wait->start_ns)
        return told->reported;
    bool has_run_on = wait->kind >= WAIT_FILE && waiter->has_states && !wait->blocked_ns;
    if (!object || object->last.until_ns < wait->start_ns ||
        object->last.thread == waiter->info->id || has_run_on)
        return told->wake;
    // Without its blocks, a write may only have been beside a read.
    *is_inferred = object->rival_ns >= wait->start_ns || object->is_vague ||
                   (wait->kind >= WAIT_FILE && wait->key & ROOM && !waiter->has_states);
    return object->last;
}

// What a wait for anything but memory turns out to have been for. NULL if nothing is known of that.
static const struct object *end_on_channel(struct waiter *waiter, struct open_wait *wait,
                                           const struct report *report)
{
    struct joiner *joiner = waiter->joiner;
    struct object *given = objects_find(&joiner->channels, wait->given_key);
    if (given && given->last.until_ns == UINT64_MAX && given->last.thread == waiter->info->id)
        waiter->last_wake.until_ns = given->last.until_ns = waiter->time_ns;
    if (report->has_descriptor) {
        wait->key = endpoint_of(report, &joiner->pairs, waiter->info->process).in;
        wait->object = wait->object ? wait->object : name_descriptor(joiner, wait->kind, report);
    } else if (wait->kind == WAIT_CHILD && report->object) {
        wait->key = channel_key(OF_CHILD, report->object, 0);
    }
    const struct object *channel = objects_find(&joiner->channels, wait->key);
    if (channel && channel->origin)
        wait->object = channel->origin;
    return channel;
}

struct wait_result wakers_end(struct waiter *waiter, const struct report *report)
{
    struct open_wait *wait = &waiter->open.items[--waiter->open.count];
    enum role role = call_traits(wait->call).role;
    struct wait_result result = {.value = (int64_t)report->number};
    const struct object *object = role_has_address(role) ? object_at(waiter, wait->key)
                                                         : end_on_channel(waiter, wait, report);
    struct wake wake = role_is_lock(role) ? end_lock(waiter, wait, result.value)
                       : result.value < 0 ? (struct wake){0}
                       : role == ROLE_BARRIER
                           ? end_barrier(waiter, wait)
                           : find_signal(waiter, wait, object, &result.is_inferred);
    if (role == ROLE_CONDITION)
        acquire(waiter, wait->given_key, (struct holder){.path = wait->path});

    struct wait_row row = waiter_row(waiter, wait, waiter->time_ns);
    wait_row_set_waker(&row, wake);
    row.bytes = call_traits(wait->call).gives == GIVES_BYTES ? MAX(result.value, 0) : 0;
    row.errors = result.value < 0;
    row.inferred = result.is_inferred;
    waiter_store(waiter, row, NULL);

    result.waker = wake.thread;
    result.waker_path = call_paths_trace_id(waiter->joiner->paths, wake.path);
    result.wake_ns = row.end_ns - row.lead_ns;
    result.hold_ns = wake.hold_ns;
    return result;
}

void wakers_list_open(struct waiter *waiter, uint64_t end_ns, wait_row_vec *list)
{
    VEC_EACH(wait, &waiter->open) {
        struct wait_row row = waiter_row(waiter, wait, end_ns);
        row.flags = (row.flags & ~WAIT_HAS_STATES) | WAIT_IS_UNFINISHED |
                    (call_has_deadline(wait->call) ? WAIT_HAS_DEADLINE : 0);
        if (wait_is_for_lock(wait->kind))
            wait_row_set_waker(&row, last_holder(waiter, wait, end_ns));
        waiter_store(waiter, row, list);

        const struct object *lock = wait->kind == WAIT_RWLOCK ? object_at(waiter, wait->key) : NULL;
        for (size_t i = 0; lock && i + 1 < lock->holders.count; i++) {
            wait_row_set_waker(&row, holding(waiter, &lock->holders.items[i], end_ns));
            row.count = 0;
            waiter_store(waiter, row, list);
        }
    }
}

void wakers_exit(struct waiter *waiter, bool is_of_process, uint32_t hooked)
{
    struct joiner *joiner = waiter->joiner;
    const struct thread_info *info = waiter->info;
    const char *symbol =
        joiner->paths->code_map->functions.items[joiner->paths->nodes.items[waiter->root].function]
            .symbol;
    AUTO_FREE char *function = symbol && !is_of_process ? demangle(symbol, DEMANGLE_SIMPLE) : NULL;
    AUTO_FREE char *name = string_format("%s %s",
                                         is_of_process ? "process"
                                         : function    ? "thread of"
                                                       : "thread",
                                         function ? function : info->name);
    uint64_t key = is_of_process ? channel_key(OF_CHILD, waiter->process->pid, 0)
                                 : channel_key(OF_THREAD, info->process, info->tid);
    struct object *channel =
        give_channel(waiter, key, wake_by(waiter, hooked ? hooked : waiter->root));
    channel->origin =
        object_names_of_text(&joiner->names, is_of_process ? WAIT_CHILD : WAIT_JOIN, name);
    channel->rival_ns = 0;
}
