#include "libc/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <unistd.h>

#include "base/sandbox.h"
#include "counters/counters.h"
#include "hooks/emit.h"
#include "libc/environment.h"
#include "session/connection.h"
#include "session/join.h"

enum {
    MOST_NEW_ENTRIES = 20,
    ANSWER_SPARE_BYTES = 2048, // For the recorder's own paths, and its key.
};

// A vfork child does not speak for the process.
void launch_announce_leaving(bool by_exec)
{
    if (connection_process() && SYS(getpid) == connection_pid())
        emit(RAW_LEAVING, by_exec);
}

// If a sandbox forbids looking, it may be.
static bool may_be_program(const char *path)
{
    long result = SYS(faccessat, AT_FDCWD, path, X_OK);
    return result != -ENOENT && result != -ENOTDIR && result != -EACCES;
}

// The file that execvp() would run, in `room`, or NULL.
static const char *search(const char *name, const char *directories, char *room)
{
    for (const char *from = directories;; from++) {
        char *to = room;
        while (*from && *from != ':')
            *to++ = *from++;
        text_put(to == room ? to : text_put(to, "/"), name);
        if (may_be_program(room))
            return room;
        if (!*from)
            return NULL;
    }
}

static size_t longest_directory(const char *directories)
{
    size_t longest = 0;
    for (size_t size = 0; *directories; directories++) {
        size = *directories == ':' ? 0 : size + 1;
        longest = size > longest ? size : longest;
    }
    return longest;
}

static struct reply consult(const struct launch *launch, const char *const *strings, char *answer,
                            size_t room_bytes)
{
    emit_counter_values();
    UNCOUNTED;
    uint64_t start = connection_ticks();
    struct reply reply =
        connection_ask_with_text((struct request){.kind = REQUEST_EXEC,
                                                  .room_bytes = room_bytes,
                                                  .takes_no_changes = launch->takes_no_changes},
                                 strings, answer);
    answer[room_bytes - 2] = answer[room_bytes - 1] = 0;
    if (!launch->replaces_process && connection_process())
        emit_pause(start);
    return reply;
}

static int start(const struct launch *launch, char *const *environment, bool is_traced)
{
    if (launch->replaces_process)
        launch_announce_leaving(true);
    return launch->start(launch, environment, is_traced);
}

static void apply(char **entries, const char *answer)
{
    for (int i = 2; *answer && i < MOST_NEW_ENTRIES; i++, answer += text_size(answer) + 1)
        environment_set(entries, answer);
    if (sandbox_entry && *environment_place(entries, SESSION_VARIABLE "=")) {
        environment_set(entries, sandbox_entry);
        environment_set(entries, ORIGINAL_PREFIX SANDBOX_VARIABLE "=");
    }
}

static void copy_environment(char **entries, const struct launch *launch)
{
    size_t count = environment_count(launch->environment);
    copy_bytes(entries, launch->environment, count * sizeof *entries);
    entries[count] = NULL;
    environment_restore(entries);
}

static int run_found(const struct launch *launch, const char *path)
{
    static const char names[][sizeof SESSION_VARIABLE + 1] = {LOADER_VARIABLES};
    enum { NAME_COUNT = sizeof names / sizeof *names };
    char *entries[environment_count(launch->environment) + MOST_NEW_ENTRIES + 1];
    copy_environment(entries, launch);

    const char *strings[NAME_COUNT + 2] = {path};
    size_t sent_bytes = 0;
    for (size_t i = 0, count = 1; i < NAME_COUNT; i++)
        if ((strings[count] = *environment_place(entries, names[i])))
            sent_bytes += text_size(strings[count++]) + 1;
    size_t room_bytes = 2 * sent_bytes + ANSWER_SPARE_BYTES; // Each new value, and its original.
    char answer[room_bytes];
    struct reply reply = consult(launch, strings, answer,
                                 room_bytes < REQUEST_TEXT_BYTES ? room_bytes : REQUEST_TEXT_BYTES);

    int error = E2BIG;
    if (reply.id) {
        apply(entries, answer);
        error = start(launch, entries, true);
    }
    if (error == E2BIG) { // It may fit without our part. Then its ticket stays open.
        copy_environment(entries, launch);
        environment_drop_runtime(entries, answer);
        error = start(launch, entries, false);
    }
    if (error && reply.ticket)
        connection_ask_unjoined((struct request){REQUEST_TICKET, .number = reply.ticket});
    return error;
}

static bool has_slash(const char *name)
{
    while (*name && *name != '/')
        name++;
    return *name;
}

int launch_run(const struct launch *launch)
{
    const char *name = launch->path;
    const char *key = environment_find(launch->environment, SESSION_VARIABLE "=");
    bool is_arranged = environment_find(launch->environment, TICKET_VARIABLE "=") ||
                       (key && !join_has_key(key)); // By a first shell, or by another recorder.
    if (!name || !*name || is_arranged)
        return start(launch, launch->environment, true);

    bool searches = launch->searches_path && !has_slash(name) && text_size(name) <= NAME_MAX;
    const char *directories = searches ? environment_find(environ, "PATH=") : "";
    directories = directories ? directories : "/bin:/usr/bin"; // As glibc has it.
    char room[longest_directory(directories) + (searches ? text_size(name) : 0) + sizeof "/"];
    const char *path = searches               ? search(name, directories, room)
                       : may_be_program(name) ? name
                                              : NULL;
    return path ? run_found(launch, path) : start(launch, launch->environment, true);
}
