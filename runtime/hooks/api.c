#define FTRACE_DISABLE // Only its numbers are needed.
#include <ftrace-c/ftrace.h>
#include <signal.h>

#include "hooks/api.h"

#include "hooks/arc_counts.h"
#include "hooks/callers.h"
#include "hooks/emit.h"
#include "hooks/values.h"
#include "patch/patches.h"
#include "session/connection.h"
#include "session/own_calls.h"

enum { KNOWN_NAMES = 4096, NAME_PROBES = 8, HASH_SHIFT = 32 };

// Names go by a 96-bit hash, as the program's text may change or go.
static struct known_name {
    _Atomic uint64_t hash;
    _Atomic uint64_t answer; // More of the hash, above the action and the id.
} known_names[KNOWN_NAMES];

// The `id` and `action` of the reply to a request, which is made only if it is not among those.
static struct function ask_once(const struct request *request, uint64_t hash, uint32_t check)
{
    hash |= 1;
    for (size_t i = 0; i <= NAME_PROBES; i++) {
        struct known_name *known = &known_names[((hash >> HASH_SHIFT) + i) % KNOWN_NAMES];
        uint64_t answer = known->answer;
        if (known->hash == hash && answer && answer >> HASH_SHIFT == check)
            return (struct function){.id = answer & RAW_FUNCTION_MASK,
                                     .action = answer >> RAW_FUNCTION_BITS};
        if (known->hash && i < NAME_PROBES)
            continue;

        uint64_t start = connection_ticks();
        struct reply reply = connection_ask(*request);
        emit_pause(start);
        if (reply.id && atomic_compare_exchange_strong(&known->hash, &(uint64_t){0}, hash))
            known->answer =
                (uint64_t)check << HASH_SHIFT | reply.action << RAW_FUNCTION_BITS | reply.id;
        return (struct function){.id = reply.id, .action = reply.action};
    }
    return (struct function){0};
}

static struct function function_named(enum function_kind kind, const char *name)
{
    struct request request = {REQUEST_NAME, .named = {.kind = kind}};
    uint64_t hash = 0xcbf29ce484222325 + kind;
    uint32_t check = 0;
    for (size_t i = 0; name && name[i] && i < sizeof request.named.text - 1; i++) {
        request.named.text[i] = name[i];
        hash = (hash ^ (uint8_t)name[i]) * 0x100000001b3;
        check = check * 31 + (uint8_t)name[i];
    }
    return ask_once(&request, hash, check);
}

// Hooks are enabled from before recording is turned on until after it is turned off.
static void toggle(enum toggle which)
{

    if (which != TOGGLE_SNAPSHOT)
        session.has_toggled = 1;
    if (which == TOGGLE_ON && !connection_closed)
        session.is_disabled = 0;
    if (which == TOGGLE_ON && session.hooks_are_off) // Pairs with switcher_follow().
        connection_ask((struct request){.kind = REQUEST_HOOKS});
    emit_counter_values();
    if (!emit(RAW_TOGGLE, which))
        return;
    if ((which == TOGGLE_OFF || which == TOGGLE_FINISH) && settings.may_disable) {
        session.needs_resync = 1;
        session.is_disabled = 1;
    }
    connection_wake();
}

static void take_named(int request, struct function function, uint64_t number, uintptr_t slot)
{
    if (function.action & ACTION_COUNT_ARC) {
        if (request != FTRACE_SPAN_END_)
            arc_counts_add(
                &(struct site){.key = {.pc = function.id, .returns_to = function.id, .target = 0},
                               .function = function.id,
                               .plain = function.id},
                0, false);
        return;
    }
    // The runtime's frames know nothing of spans, so only the recorder can tell what is inside one.
    if (function.action & ACTION_INCLUDE)
        settings.filtered = false;
    if (request >= FTRACE_VALUE_)
        emit_value(value_label(function.id, false, true), number);
    if (request != FTRACE_SPAN_END_)
        emit(request == FTRACE_SPAN_BEGIN_ ? RAW_SPAN : RAW_MARK, raw_place(slot, function.id));
    else
        emit(RAW_SPAN_END, raw_place(slot, function.id));
}

void api_hear(int request, const char *name, uint64_t number, uintptr_t slot, const uintptr_t *fp,
              uintptr_t returns_to)
{
    static const uint8_t kinds[] = {
        [FTRACE_SPAN_BEGIN_] = FUNCTION_SPAN, [FTRACE_SPAN_END_] = FUNCTION_SPAN,
        [FTRACE_MARK_] = FUNCTION_MARK,       [FTRACE_VALUE_] = FUNCTION_VALUE,
        [FTRACE_REAL_] = FUNCTION_REAL,
    };
    static const uint8_t toggles[] = {[FTRACE_START_] = TOGGLE_ON,
                                      [FTRACE_STOP_] = TOGGLE_OFF,
                                      [FTRACE_SNAPSHOT_] = TOGGLE_SNAPSHOT};

    if (request < FTRACE_START_ || request > FTRACE_SNAPSHOT_ || !thread_attach())
        return;
    if (toggles[request]) {
        toggle(toggles[request]);
        return;
    }
    // A span may outlast the pause, and its callers cannot be put around it afterwards.
    if (session.needs_resync && (!session.is_disabled || request == FTRACE_SPAN_BEGIN_)) {
        static _Atomic bool has_exit_hooks; // They must end the calls that are about to be opened.
        if (!has_exit_hooks)
            connection_ask((struct request){REQUEST_HOOKS, .number = HOOKS_OF_EXITS});
        has_exit_hooks = true;
        callers_recover(slot, returns_to, fp);
    }
    struct function function = function_named(kinds[request], name);
    if (function.id)
        take_named(request, function, number, slot);
}

void api_hit_probe(uint32_t id, const uintptr_t *registers, uintptr_t pc)
{
    if (session.is_disabled || this_thread.is_in_own_calls)
        return;
    if (!thread_attach()) {
        connection_count_loss(RUNTIME_LOST_NO_MEMORY, 1);
        return;
    }
    struct function answer =
        ask_once(&(struct request){REQUEST_FETCH_LIST, .number = id}, hash_word(id), id);
    const struct site site = {
        .function = id, .fetch_list = sites_fetch_list_at(answer.id), .start = patches_origin(pc)};
    // Below the slot of the function that it is in, even if that has no frame.
    const struct frame frame = {registers[CPU_DWARF_SP] - (1 + CPU_HAS_LINK_REGISTER) * sizeof pc,
                                .site = &site};
    if (site.fetch_list)
        values_emit(&frame, false, registers);
    take_named(FTRACE_MARK_, (struct function){id, .action = answer.action}, 0, frame.slot);
}

static void take_signal(int number)
{
    toggle(settings.signal_toggles[number]);
}

void api_catch_signals(void)
{
    OWN_CALLS;
    for (int number = 1; number < SIGNAL_LIMIT; number++)
        if (settings.signal_toggles[number])
            sigaction(number,
                      &(struct sigaction){.sa_handler = take_signal, .sa_flags = SA_RESTART}, NULL);
}
