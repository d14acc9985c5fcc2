#include "record/attach/loading.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/files.h"

enum { LOADING_FLAGS = RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE };

struct error *loading_copy_runtime(const char *path, int *fd)
{
    enum { MOST_BYTES = 1 << 26 };
    AUTO(vec_fini) byte_vec bytes = {0};
    TRY(file_read(path, MOST_BYTES, &bytes));
    *fd = memfd_create("/" RUNTIME_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*fd < 0 || !write_all(*fd, bytes.items, bytes.count) ||
        fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_SEAL) != 0)
        return error_errno("cannot copy the runtime");
    return NULL;
}

struct parcel {
    struct msghdr message;
    struct iovec data;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(SENT_FD_COUNT * sizeof(int))];
};

_Static_assert(sizeof(struct parcel) <= SCRATCH_BYTES, "a parcel fits");

// As it is to be at `place`, in whichever process.
static struct parcel parcel_at(uint64_t place)
{
    return (struct parcel){
        .message = {.msg_iov = (void *)(place + offsetof(struct parcel, data)),
                    .msg_iovlen = 1,
                    .msg_control = (void *)(place + offsetof(struct parcel, control)),
                    .msg_controllen = sizeof(((struct parcel *)NULL)->control)},
        .data = {(void *)(place + offsetof(struct parcel, byte)), 1}};
}

static bool send_parcel(int socket, const int fds[SENT_FD_COUNT])
{
    struct parcel parcel = parcel_at((uintptr_t)&parcel);
    struct cmsghdr *header = CMSG_FIRSTHDR(&parcel.message);
    *header = (struct cmsghdr){CMSG_LEN(SENT_FD_COUNT * sizeof *fds), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), fds, SENT_FD_COUNT * sizeof *fds);
    return sendmsg(socket, &parcel.message, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

static struct error *pass_through(struct borrowed *thread, const int ends[2],
                                  const int ours[SENT_FD_COUNT], int theirs[SENT_FD_COUNT])
{
    AUTO(fd_close) int process = (int)syscall(SYS_pidfd_open, thread->image->pid, 0);
    AUTO(fd_close) int socket = (int)syscall(SYS_pidfd_getfd, process, ends[0], 0);
    if (socket < 0 || !send_parcel(socket, ours))
        return error_errno("cannot pass it a descriptor, which takes Linux 5.6, and in a container "
                           "CAP_SYS_PTRACE");
    struct parcel parcel = parcel_at(thread->scratch);
    image_write(thread->image, thread->scratch, &parcel, sizeof parcel);
    BORROW_CALL(thread, thread->system_call, SYS_recvmsg, ends[1], thread->scratch,
                MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    image_read(thread->image, thread->scratch, &parcel, sizeof parcel);
    const struct cmsghdr *header = (const void *)parcel.control;
    size_t size = header->cmsg_len - MIN(header->cmsg_len, CMSG_LEN(0));
    memcpy(theirs, CMSG_DATA(header), MIN(size, SENT_FD_COUNT * sizeof *theirs));
    return theirs[SENT_FD_COUNT - 1] < 0
               ? error_new("it has no descriptors to spare; raise its limit with prlimit")
               : NULL;
}

struct error *loading_send(struct borrowed *thread, const int ours[SENT_FD_COUNT],
                           int theirs[SENT_FD_COUNT])
{
    int ends[2];
    if (BORROW_CALL(thread, thread->system_call, SYS_socketpair, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC,
                    0, thread->scratch) != 0 ||
        !image_read(thread->image, thread->scratch, ends, sizeof ends))
        return error_new("it cannot make a socket; raise its limit on descriptors with prlimit");
    struct error *error = pass_through(thread, ends, ours, theirs);
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        BORROW_CALL(thread, thread->system_call, SYS_close, ends[i]);
    return error;
}

// The loader remembers the name, so it is spelt as no program would spell one of its own. A
// debugger would take "self" for itself.
static char *name_for(pid_t tid, int fd, const char *path)
{
    char *name = string_format("/proc/%u/fd/./%d", proc_status_number(tid, "NSpid"), fd);
    AUTO_FREE char *as_it_sees = string_format("/proc/%d/root%s", tid, name);
    AUTO_FREE char *as_it_is = string_format("/proc/%d/fd/%d", tid, fd);
    struct stat seen;
    struct stat wanted;
    if (stat(as_it_sees, &seen) == 0 && stat(as_it_is, &wanted) == 0 &&
        seen.st_ino == wanted.st_ino)
        return name;
    free(name);
    return string_copy(path);
}

struct error *loading_open(struct borrowed *thread, int fd, const char *path)
{
    enum { MESSAGE_BYTES = 200 };
    struct image *image = thread->image;
    const struct region *libc = image_find_module(image, "libc.so");
    AUTO_FREE char *name = name_for(thread->thread.tid, fd, path);
    if (strlen(name) >= SCRATCH_BYTES ||
        !image_write(image, thread->scratch, name, strlen(name) + 1))
        return error_new("it has no /proc, and the runtime's path is too long; mount one for it");
    if (BORROW_CALL(thread, region_export(libc, "dlopen"), thread->scratch, LOADING_FLAGS) > 0)
        return NULL;
    char message[MESSAGE_BYTES + 1] = "";
    image_read(image, BORROW_CALL(thread, region_export(libc, "dlerror"), 0), message,
               MESSAGE_BYTES);
    return error_new("it cannot load the runtime (%s)%s", message,
                     strcmp(name, path) == 0 ? "; mount /proc for it" : "");
}

static struct error *read_filters(pid_t pid, count_vec *filters)
{
    struct tracee thread;
    tracees_observe(pid);
    tracee_seize(&thread, pid, proc_live_thread(pid));
    long length = tracee_await(&thread, (struct chore){0}) ? 0 : -1;
    for (long index = 0; length >= 0; index++) {
        size_t count = filters->count;
        VEC_RESIZE(filters, count + 1 + BPF_MAXINSNS);
        length = ptrace(PTRACE_SECCOMP_GET_FILTER, thread.tid, index, filters->items + count + 1);
        filters->items[count] = length;
        filters->count = length < 0 ? count : count + 1 + length;
    }
    tracee_let_go(&thread, (struct chore){0});
    // As many as this process has are most likely the same, as in one container.
    if (filters->count || proc_status_number(pid, "Seccomp_filters") ==
                              proc_status_number(getpid(), "Seccomp_filters"))
        return NULL;
    return error_new("it has a seccomp filter that might kill it, and only root outside any "
                     "sandbox can read that; attach as root");
}

// The last filter may forbid adding another, so the first comes first.
static bool try_under(const count_vec *filters, const char *runtime)
{
    int ends[2];
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    for (size_t at = 0; at < filters->count; at += 1 + filters->items[at])
        if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                  &(struct sock_fprog){filters->items[at], (void *)&filters->items[at + 1]}) != 0)
            return false;
    struct parcel parcel = parcel_at((uintptr_t)&parcel);
    void *shared = mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return syscall(SYS_getpid) > 0 && syscall(SYS_restart_syscall) < 0 && errno == EINTR &&
           socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends) == 0 &&
           recvmsg(ends[1], &parcel.message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) < 0 &&
           errno == EAGAIN && close(ends[0]) == 0 &&
           mremap(shared, 0, 1, MREMAP_MAYMOVE) != MAP_FAILED && munmap(shared, 1) == 0 &&
           dlopen(runtime, LOADING_FLAGS);
}

// A child of the recorder takes the same filters, and tries the same calls.
struct error *loading_rehearse(pid_t pid, const char *runtime, count_vec *filters)
{
    uint32_t mode = proc_status_number(pid, "Seccomp");
    if (mode == SECCOMP_MODE_STRICT)
        return error_new(
            "it is in seccomp's strict mode, which would kill it for loading the runtime");
    if (mode)
        TRY(read_filters(pid, filters));
    if (!filters->count)
        return NULL;
    volatile bool *has_lived =
        mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = has_lived == MAP_FAILED ? -1 : fork();
    if (child < 0)
        return error_errno("cannot try its seccomp filters");
    if (!child) {
        *has_lived = try_under(filters, runtime);
        _exit(0);
    }
    waitpid(child, NULL, 0);
    bool is_allowed = *has_lived;
    munmap((void *)has_lived, 1);
    return is_allowed ? NULL
                      : error_new("its seccomp filter forbids a system call that loading the "
                                  "runtime needs; allow socketpair, recvmsg, restart_syscall, "
                                  "mremap and what dlopen does, or start it under record");
}
