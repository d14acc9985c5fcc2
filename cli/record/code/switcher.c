// The recorder writes through /proc/PID/mem, as a debugger does. The process takes no part: with
// every hook off it never enters the runtime, and it may have a sandbox. Where that file cannot be
// written, hooks stay, and the runtime leaves their calls out as it would anyway.
//
// Nothing is remembered of a process. Each update reads its maps and its code, and writes the bytes
// that differ, so a forked child needs no care of its own. What can go wrong:
// - A library is unloaded between the read and the write. So libraries wait while a dlclose runs.
// - A child is forked in the middle. So updates repeat until one finds nothing to do.
// - A process forbids the access after its hooks are off. The runtime tells of that beforehand.
#include "record/code/switcher.h"

#include <errno.h>
#include <fcntl.h>
#include <libelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/monotonic.h"
#include "console/say.h"
#include "record/code/denylist.h"
#include "symbols/inspect.h"

enum {
    // A program that turns recording on and off all the time must not wait for this much.
    LEAST_OFF_NS = 50000000,
    COST_SHARE = 20,
    LONGEST_HOLD_NS = 1000000000, // Its thread may have been killed.
    MOST_PASSES = 4,
    VIEW_BYTES = 4096,
};

// One process's memory, with a copy of the piece that was read last.
struct target {
    struct switcher *switcher;
    pid_t pid;
    int fd;
    bool restores;
    bool skips_libraries;
    uint64_t executable_inode;
    size_t changed_count;
    uint64_t view_start;
    size_t view_bytes;
    uint8_t view[VIEW_BYTES];
};

void switcher_init(struct switcher *switcher, struct code_map *code_map)
{
    struct session *session = code_map->shm->session;
    session->hooks_are_off = session->is_disabled;
    *switcher = (struct switcher){
        .code_map = code_map, .is_off = session->is_disabled, .needs_exits = !session->is_disabled};
}

void switcher_fini(struct switcher *switcher)
{
    map_fini(&switcher->hookless);
    vec_fini(&switcher->switched);
}

static const hook_call_vec *calls_of(const struct code_map *map, struct code_module *module)
{
    if (module->has_hook_calls)
        return &module->hook_calls;
    module->has_hook_calls = true;
    if (!module->is_patched) {
        module->hook_calls = hook_calls_find(module->binary, &module->symbols, module->hooks);
        return &module->hook_calls;
    }
    const struct patches *patches = (const void *)(map->shm->base + module->patches.offset);
    size_t count = MIN(patches->count,
                       (module->patches.size_bytes - sizeof *patches) / sizeof *patches->items);
    struct hook_call call;
    for (size_t i = 0; i < count; i++)
        if (patches->items[i].is_of_function &&
            hook_call_of_patch(module->binary, &module->symbols, &patches->items[i], &call))
            VEC_PUSH(&module->hook_calls, call);
    return &module->hook_calls;
}

static bool is_left_out(const struct code_map *map, uint32_t id)
{
    unsigned action = map->rules.actions.items[id] & ~(ACTION_VALUES | ACTION_ENTRY_ONLY);
    const struct trigger *trigger = filter_trigger(&map->rules, id);
    bool has_trigger = trigger_needs_calls(trigger) || trigger->conditions;
    return map->functions.items[id].is_unhooked || (action == ACTION_HIDE && !has_trigger);
}

// Once any call may be open, exit hooks stay to end it.
static bool should_be_off(const struct target *target, const struct code_module *module,
                          const struct hook_call *call)
{
    const struct switcher *switcher = target->switcher;
    return !target->restores &&
           ((switcher->is_off && !(call->is_exit && switcher->needs_exits)) ||
            (call->is_own && is_left_out(switcher->code_map, module->first_id + call->function)));
}

// NULL if they cannot be read.
static const uint8_t *peek(struct target *target, uint64_t address, size_t size)
{
    if (address < target->view_start || address + size > target->view_start + target->view_bytes) {
        ssize_t found = pread(target->fd, target->view, sizeof target->view, (off_t)address);
        target->view_start = address;
        target->view_bytes = MAX(found, 0);
    }
    return size <= target->view_bytes ? target->view + (address - target->view_start) : NULL;
}

// 0 unless the function has been patched.
static uint64_t find_in_trampoline(struct target *target, uint64_t jump)
{
    const uint8_t *bytes = peek(target, jump, CPU_PATCH_BYTES);
    uint64_t code = bytes ? hook_jump_target(bytes, jump) : 0;
    uint64_t origin = 0;
    if (code)
        bytes = peek(target, code - offsetof(struct trampoline, code), sizeof(struct trampoline));
    if (code && bytes)
        memcpy(&origin, bytes, sizeof origin);
    return origin - jump + INT8_MAX + 1 <= UINT8_MAX + 1 ? code : 0;
}

static void update_module(struct target *target, struct code_module *module,
                          const struct mapping *mapping)
{
    if (!module->hooks)
        return;
    const uint8_t *file = (const uint8_t *)elf_rawfile(module->binary->elf, NULL);
    VEC_EACH(call, calls_of(target->switcher->code_map, module)) {
        const uint8_t *in_file = binary_bytes_at(module->binary, call->address, &(size_t){0});
        uint64_t address = in_file ? mapping->start + (in_file - file) - mapping->file_offset : 0;
        if (address < mapping->start || address >= mapping->end)
            continue;
        address = call->in_trampoline ? find_in_trampoline(target, address) : address;
        const size_t size = CPU_INSTRUCTION_ALIGNMENT;
        const uint8_t *held = address ? peek(target, address, size) : NULL;
        bool is_off = should_be_off(target, module, call);
        // A debugger may have a breakpoint there.
        if (held && memcmp(held, is_off ? &call->on : &call->off, size) == 0)
            target->changed_count +=
                pwrite(target->fd, is_off ? &call->off : &call->on, size, (off_t)address) > 0;
    }
}

// Reading a module's symbols is slow, and most have no hooks.
static bool may_have_hooks(struct target *target, const struct mapping *mapping)
{
    struct switcher *switcher = target->switcher;
    uint64_t key = mapping->device << 40 ^ mapping->inode;
    if (!mapping->is_code || !mapping->inode || map_get(&switcher->hookless, key))
        return false;
    AUTO(fd_close) int fd = proc_open_mapped(target->pid, mapping);
    bool may = inspect_program(target->pid, fd).hooks ||
               patcher_considers(&switcher->code_map->patcher, mapping->path);
    if (!may && path_is_systems(mapping->path)) // Another file may be rebuilt in place.
        map_put(&switcher->hookless, key, 1);
    return may;
}

static bool update_mapping(const struct mapping *mapping, void *opaque)
{
    struct target *target = opaque;
    if ((!target->skips_libraries || mapping->inode == target->executable_inode) &&
        may_have_hooks(target, mapping))
        update_module(target, code_map_module(target->switcher->code_map, target->pid, mapping),
                      mapping);
    return false;
}

static struct target target_open(struct switcher *switcher, pid_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%d/mem", pid);
    return (struct target){.switcher = switcher, .pid = pid, .fd = open(path, O_RDWR | O_CLOEXEC)};
}

static void target_close(struct target *target)
{
    fd_close(&target->fd);
    if (!target->changed_count)
        return;
    log_at(1, "process %d: %zu calls of hooks are switched", target->pid, target->changed_count);
    target->switcher->has_switched = true;
    id_vec *switched = &target->switcher->switched;
    VEC_EACH(pid, switched)
        if (*pid == (uint32_t)target->pid)
            return;
    VEC_PUSH(switched, target->pid);
}

// Pairs with dlclose() in the runtime: either this sees its count, or it sees this flag and waits.
static bool begin_switching(struct switcher *switcher)
{
    struct session *session = switcher->code_map->shm->session;
    session->is_switching = 1;
    bool is_held = session->unloading_count;
    switcher->held_since_ns = !is_held                  ? 0
                              : switcher->held_since_ns ? switcher->held_since_ns
                                                        : monotonic_ns();
    is_held = is_held && monotonic_ns() - switcher->held_since_ns < LONGEST_HOLD_NS;
    switcher->is_due |= is_held;
    return is_held;
}

// The memory is opened before the maps, so that after an exec in between nothing can be written.
static size_t update_process(struct switcher *switcher, pid_t pid, bool restores)
{
    AUTO(target_close) struct target target = target_open(switcher, pid);
    AUTO(fd_close) int maps_fd = proc_open_maps(pid);
    if (target.fd < 0 || !shm_is_used_by(switcher->code_map->shm, maps_fd))
        return 0;
    AUTO_FREE char *executable = string_format("/proc/%d/exe", pid);
    struct stat status = {0};
    stat(executable, &status);
    target.executable_inode = status.st_ino;
    target.restores = restores;
    target.skips_libraries = begin_switching(switcher);
    proc_search_maps(maps_fd, update_mapping, &target, &(struct mapping){0});
    switcher->code_map->shm->session->is_switching = 0;
    return target.changed_count;
}

void switcher_restore(struct switcher *switcher, pid_t pid)
{
    update_process(switcher, pid, true);
}

void switcher_answer(struct switcher *switcher, pid_t pid, enum hooks_wanted wanted)
{
    switcher->is_due |= wanted == HOOKS_OF_EXITS && !switcher->needs_exits;
    switcher->needs_exits |= wanted == HOOKS_OF_EXITS;
    switcher_follow(switcher);
    bool restores = wanted == HOOKS_ALL_OF_ASKER;
    if (restores ? switcher->has_switched : switcher->is_off && wanted == HOOKS_AS_DUE)
        update_process(switcher, pid, restores);
}

void switcher_update_module(struct switcher *switcher, pid_t pid, struct code_module *module,
                            const struct mapping *mapping)
{
    bool has_any = false;
    for (size_t i = 0; module->hooks && i < module->symbols.count && !has_any; i++)
        has_any = is_left_out(switcher->code_map, module->first_id + i);
    if (!has_any)
        return;
    AUTO(target_close) struct target target = target_open(switcher, pid);
    if (target.fd >= 0)
        update_module(&target, module, mapping);
}

struct pass {
    struct switcher *switcher;
    size_t *changed_count;
};

static bool update_descendant(pid_t pid, const void *opaque)
{
    const struct pass *pass = opaque;
    *pass->changed_count += update_process(pass->switcher, pid, false);
    return false;
}

static void note_unreachable(struct switcher *switcher)
{
    size_t kept = 0;
    VEC_EACH(pid, &switcher->switched) {
        AUTO(target_close) struct target target = target_open(switcher, (pid_t)*pid);
        if (target.fd >= 0)
            switcher->switched.items[kept++] = *pid;
        else if (errno == EACCES &&
                 proc_status_number((pid_t)*pid, "FDSize") /* It is no zombie. */ &&
                 proc_is_descendant((pid_t)*pid))
            notes_add_gap(
                switcher->code_map->notes,
                "calls may be missing in process %u: it no longer lets the recorder put its "
                "hooks back; record as root",
                *pid);
    }
    switcher->switched.count = kept;
}

void switcher_update(struct switcher *switcher)
{
    uint64_t start_ns = monotonic_ns();
    switcher->is_due = false;
    size_t changed_count = switcher->is_off || switcher->has_switched;
    for (int i = 0; i < MOST_PASSES && changed_count; i++) {
        changed_count = 0;
        proc_search_descendants(update_descendant, &(struct pass){switcher, &changed_count});
    }
    switcher->cost_ns = monotonic_ns() - start_ns;
}

void switcher_follow(struct switcher *switcher)
{
    struct session *session = switcher->code_map->shm->session;
    uint64_t now_ns = monotonic_ns();
    if (!switcher->is_off && session->is_disabled &&
        now_ns - switcher->enabled_ns >= MAX(LEAST_OFF_NS, COST_SHARE * switcher->cost_ns)) {
        // Pairs with toggle() in the runtime: either this sees it enable them, or it sees this and
        // asks.
        session->hooks_are_off = 1;
        switcher->is_off = switcher->is_due = true;
    }
    if (!session->is_disabled) {
        switcher->enabled_ns = now_ns;
        switcher->needs_exits = true;
        switcher->is_due |= switcher->is_off;
        if (switcher->is_off)
            note_unreachable(switcher);
        switcher->is_off = false;
    }
    if (switcher->is_due)
        switcher_update(switcher);
    if (!switcher->is_off && session->hooks_are_off)
        session->hooks_are_off = 0;
}
