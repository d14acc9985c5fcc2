#include "record/target/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/kcmp.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/files.h"
#include "base/text.h"

static struct {
    const id_vec *pids; // Or NULL.
    uint64_t session_inode;
    uint64_t since; // When the recorder started.
} adopted;

enum { FIELD_STATE = 3, FIELD_PARENT, FIELD_FLAGS = 9, FIELD_USER_TIME = 14, FIELD_START = 22 };

// Fields of /proc/PID/stat from `first` on, as proc(5) numbers them; the state as its letter. They
// stay 0 if it is gone.
static void read_fields(pid_t pid, int first, uint64_t *values, int count)
{
    AUTO_FREE char *path = string_format("/proc/%d/stat", pid);
    AUTO_FREE char *line = file_text(path);
    const char *at = line ? strrchr(line, ')') : NULL;
    for (int field = FIELD_STATE; at && (at = strchr(at + 1, ' ')) && field < first + count;
         field++)
        if (field >= first)
            values[field - first] = field == FIELD_STATE ? (uint8_t)at[1] : strtoull(at, NULL, 10);
}

static uint64_t read_field(pid_t pid, int field)
{
    uint64_t value = 0;
    read_fields(pid, field, &value, 1);
    return value;
}

pid_t proc_parent(pid_t pid)
{
    return (pid_t)read_field(pid, FIELD_PARENT);
}

char proc_state(pid_t tid)
{
    return (char)read_field(tid, FIELD_STATE);
}

bool proc_has_ended(pid_t tid)
{
    enum { PF_EXITING = 4 };
    uint64_t fields[FIELD_FLAGS - FIELD_STATE + 1] = {0};
    read_fields(tid, FIELD_STATE, fields, COUNT_OF(fields));
    return strchr("ZX", (int)*fields) || fields[FIELD_FLAGS - FIELD_STATE] & PF_EXITING;
}

struct cpu_time proc_cpu_time(pid_t pid)
{
    uint64_t ticks[4] = {0};
    uint64_t tick_ns = 1000000000 / sysconf(_SC_CLK_TCK);
    read_fields(pid, FIELD_USER_TIME, ticks, COUNT_OF(ticks));
    return (struct cpu_time){(ticks[0] + ticks[2]) * tick_ns, (ticks[1] + ticks[3]) * tick_ns};
}

id_vec proc_threads(pid_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%d/task", pid);
    AUTO(strings_fini) string_vec names = directory_entries(AT_FDCWD, path);
    id_vec tids = {0};
    VEC_EACH(name, &names)
        VEC_PUSH(&tids, strtoul(*name, NULL, 10));
    return tids;
}

static char *list_children(pid_t pid, pid_t tid)
{
    AUTO_FREE char *path = string_format("/proc/%d/task/%d/children", pid, tid);
    return file_text(path);
}

bool proc_has_children(pid_t pid, pid_t tid)
{
    AUTO_FREE char *list = list_children(pid, tid);
    return list && *list;
}

bool proc_shares_memory_with_child(pid_t pid, pid_t tid)
{
    AUTO_FREE char *list = list_children(pid, tid);
    char *rest = list;
    for (long child; rest && (child = strtol(rest, &rest, 10));)
        if (syscall(SYS_kcmp, tid, child, KCMP_VM, 0, 0) == 0)
            return true;
    return false;
}

pid_t proc_live_thread(pid_t pid)
{
    AUTO(vec_fini) id_vec tids = proc_has_ended(pid) ? proc_threads(pid) : (id_vec){0};
    VEC_EACH(tid, &tids)
        if (!proc_has_ended((pid_t)*tid))
            return (pid_t)*tid;
    return pid;
}

void proc_adopt(const id_vec *pids, uint64_t session_inode)
{
    adopted.pids = pids;
    adopted.session_inode = session_inode;
    adopted.since = read_field(getpid(), FIELD_START);
}

static bool is_root(pid_t pid)
{
    for (size_t i = 0; adopted.pids && i < adopted.pids->count; i++)
        if (adopted.pids->items[i] == (uint32_t)pid)
            return true;
    return false;
}

static bool is_adopted_session(const struct mapping *mapping, UNUSED void *unused)
{
    return mapping_is_session(mapping) && mapping->inode == adopted.session_inode;
}

static bool is_of_recording(pid_t pid)
{
    if (!adopted.pids)
        return proc_is_descendant(pid);
    if (pid == getpid() || proc_parent(pid) == getpid() ||
        (!is_root(pid) && read_field(pid, FIELD_START) < adopted.since))
        return false;
    AUTO(fd_close) int maps_fd = proc_open_maps(proc_live_thread(pid));
    struct mapping found = {0};
    bool has_session = proc_search_maps(maps_fd, is_adopted_session, NULL, &found);
    free(found.path);
    return has_session;
}

bool proc_is_descendant(pid_t pid)
{
    // An ancestor may exit during the climb. Its children then move up, so start again.
    enum { TRIES = 8 };
    for (int i = 0; i < TRIES && pid > 0; i++) {
        pid_t at = pid;
        do
            at = is_root(at) ? getpid() : proc_parent(at);
        while ((at > 1 || is_root(at)) && at != getpid());
        if (at)
            return at == getpid();
    }
    return false;
}

struct error *proc_check(void)
{
    AUTO_FREE char *self = realpath("/proc/self", NULL);
    if (self && strtol(path_base(self), NULL, 10) == getpid())
        return NULL;
    return error_new("/proc is %s, so processes cannot be followed; mount one, as 'unshare "
                     "--mount-proc' does",
                     self ? "that of another pid namespace"
                          : "missing, or another pid namespace's");
}

pid_t proc_search_descendants(bool (*wanted)(pid_t pid, const void *context), const void *context)
{
    AUTO(strings_fini) string_vec names = directory_entries(AT_FDCWD, "/proc");
    VEC_EACH(name, &names) {
        pid_t pid = (pid_t)strtol(*name, NULL, 10);
        if (is_of_recording(pid) && wanted(pid, context))
            return pid;
    }
    return 0;
}

static char *read_status(pid_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%d/status", pid);
    return file_text(path);
}

static uint64_t last_number(const char *status, const char *label, int base)
{
    AUTO_FREE char *start = string_format("\n%s:\t", label);
    const char *line = status ? strstr(status, start) : NULL;
    return line ? strtoull(memrchr(line, '\t', strchrnul(line + 1, '\n') - line), NULL, base) : 0;
}

uint32_t proc_status_number(pid_t pid, const char *label)
{
    AUTO_FREE char *status = read_status(pid);
    return last_number(status, label, 10);
}

bool proc_has_handler_due(pid_t tid)
{
    AUTO_FREE char *status = read_status(tid);
    return (last_number(status, "SigPnd", 16) | last_number(status, "ShdPnd", 16)) &
           last_number(status, "SigCgt", 16) & ~last_number(status, "SigBlk", 16);
}

enum proof { DISPROVED, UNKNOWN, PROVED };

static enum proof check_identity(pid_t pid, const struct asker *asker)
{
    AUTO_FREE char *path = string_format("/proc/%d/mem", pid);
    AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t word = 0;
    ssize_t size = fd < 0 ? 0 : pread(fd, &word, sizeof word, (off_t)asker->address);
    return !size ? UNKNOWN : word == asker->identity ? PROVED : DISPROVED;
}

static bool is_asker(pid_t pid, const void *asker)
{
    uint32_t own = ((const struct asker *)asker)->pid;
    return (own == PID_UNKNOWN || own == proc_status_number(pid, "NSpid")) &&
           check_identity(pid, asker) == PROVED;
}

static bool may_be_asker(pid_t pid, const void *asker)
{
    return ((const struct asker *)asker)->pid == proc_status_number(pid, "NSpid") &&
           check_identity(pid, asker) != DISPROVED;
}

pid_t proc_find_asker(const struct asker *asker)
{
    pid_t pid = (pid_t)asker->pid;
    if (is_of_recording(pid) && check_identity(pid, asker) != DISPROVED)
        return pid;
    pid = proc_search_descendants(is_asker, asker);
    return pid ? pid : proc_search_descendants(may_be_asker, asker);
}

char *proc_command(pid_t pid)
{
    enum { LONGEST_BYTES = 4096 };
    AUTO_FREE char *path = string_format("/proc/%d/cmdline", pid);
    AUTO(vec_fini) byte_vec bytes = {0};
    error_free(file_read(path, LONGEST_BYTES, &bytes));
    size_t size = MIN(bytes.count, LONGEST_BYTES);
    bool is_whole = size == bytes.count;
    if (size > 2 && !bytes.items[size - 1] && !bytes.items[size - 2] && !bytes.items[size - 3])
        size = strnlen((char *)bytes.items, size - 1) +
               1; // It has written a title over its arguments.
    AUTO(strings_fini) string_vec words = {0};
    for (size_t at = 0; at < size; at += strnlen((char *)bytes.items + at, size - at) + 1) {
        AUTO_FREE char *word = string_slice((char *)bytes.items + at, size - at);
        VEC_PUSH(&words, text_shell_word(word));
    }
    if (!is_whole)
        VEC_PUSH(&words, string_copy("..."));
    return strings_join(&words, " ");
}

int proc_open_maps(pid_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%d/maps", pid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

void mapping_set_path(struct mapping *mapping, char *path)
{
    static const char mark[] = " (deleted)";
    char *end = path + strlen(path) - MIN(strlen(path), strlen(mark));
    mapping->deleted = strcmp(end, mark) == 0;
    if (mapping->deleted)
        *end = 0;
    mapping->path = path;
}

// The kernel writes a newline as \012.
static char *unescape_path(const char *text)
{
    byte_vec path = {0};
    for (; *text && *text != '\n'; text++) {
        bool newline = strncmp(text, "\\012", 4) == 0;
        VEC_PUSH(&path, newline ? '\n' : *text);
        text += newline ? 3 : 0;
    }
    return bytes_take_string(&path);
}

// Reads "start-end perms offset major:minor inode", and returns the path that follows.
static const char *parse_mapping(char *line, struct mapping *mapping)
{
    mapping->start = strtoull(line, &line, 16);
    mapping->end = strtoull(line + 1, &line, 16);
    mapping->is_code = line[strlen(" r-")] == 'x';
    mapping->file_offset = strtoull(line + strlen(" r-xp "), &line, 16);
    unsigned major_number = strtoul(line, &line, 16);
    mapping->device = makedev(major_number, strtoul(line + 1, &line, 16));
    mapping->inode = strtoull(line, &line, 10);
    return line + strspn(line, " ");
}

bool proc_search_maps(int maps_fd, bool (*wanted)(const struct mapping *mapping, void *context),
                      void *context, struct mapping *mapping)
{
    if (lseek(maps_fd, 0, SEEK_SET) != 0)
        return false;
    FILE *maps = fdopen(fcntl(maps_fd, F_DUPFD_CLOEXEC, 0), "r");
    if (!maps)
        return false;
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    bool found = false;
    while (!found && getline(&line, &capacity, maps) > 0) {
        mapping_set_path(mapping, unescape_path(parse_mapping(line, mapping)));
        found = wanted(mapping, context);
        if (!found)
            free(TAKE(mapping->path));
    }
    fclose(maps);
    return found;
}

static bool holds_address(const struct mapping *mapping, void *address)
{
    return *(uint64_t *)address >= mapping->start && *(uint64_t *)address < mapping->end;
}

bool proc_find_mapping(int maps_fd, uint64_t address, struct mapping *mapping)
{
    return proc_search_maps(maps_fd, holds_address, &address, mapping);
}

static bool has_inode(const struct mapping *mapping, void *inode)
{
    return mapping->inode == *(uint64_t *)inode;
}

uint64_t proc_find_file(int maps_fd, uint64_t inode)
{
    struct mapping mapping;
    if (!proc_search_maps(maps_fd, has_inode, &inode, &mapping))
        return 0;
    free(mapping.path);
    return mapping.start;
}

pid_t proc_find_thread(pid_t pid, pid_t own_tid)
{
    AUTO_FREE char *path = string_format("/proc/%d/task/%d", pid, own_tid);
    if (proc_status_number(pid, "NSpid") == (uint32_t)pid)
        return access(path, F_OK) == 0 ? own_tid : 0;
    AUTO(vec_fini) id_vec tids = proc_threads(pid);
    VEC_EACH(tid, &tids)
        if (proc_status_number((pid_t)*tid, "NSpid") == (uint32_t)own_tid)
            return (pid_t)*tid;
    return 0;
}

// An `inode` of 0 takes any regular file.
static int open_if_same(const char *path, uint64_t inode)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || (inode && status.st_ino != inode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

// A library loaded from a memfd has no name but its descriptor's.
static int open_among_descriptors(pid_t pid, uint64_t inode)
{
    AUTO_FREE char *path = string_format("/proc/%d/fd", pid);
    DIR *directory = opendir(path);
    if (!directory)
        return -1;
    int fd = -1;
    for (struct dirent *entry; fd < 0 && (entry = readdir(directory));) {
        AUTO_FREE char *link = string_format("%s/%s", path, entry->d_name);
        fd = open_if_same(link, inode);
    }
    closedir(directory);
    return fd;
}

int proc_open_mapped(pid_t pid, const struct mapping *mapping)
{
    if (!mapping->inode)
        return -1;
    AUTO(strings_fini) string_vec paths = {0};
    VEC_PUSH(&paths, string_copy(mapping->path));
    VEC_PUSH(&paths, string_format("/proc/%d/root%s", pid, mapping->path));
    VEC_PUSH(&paths, string_format("/proc/%d/exe", pid));
    VEC_PUSH(&paths, string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
                                   mapping->end));
    int fd = -1;
    VEC_EACH(path, &paths)
        if ((fd = open_if_same(*path, mapping->inode)) >= 0)
            return fd;
    fd = open_among_descriptors(pid, mapping->inode);
    // Some overlay file systems show different inode numbers in the two places.
    return fd >= 0 || mapping->deleted ? fd : open_if_same(mapping->path, 0);
}

uint64_t proc_seccomp_level(pid_t tid)
{
    uint32_t mode = proc_status_number(tid, "Seccomp");
    return mode == SECCOMP_MODE_FILTER ? 1 + proc_status_number(tid, "Seccomp_filters")
           : mode                      ? UINT32_MAX
                                       : 0;
}
