#include "session/join.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/memory.h"
#include "base/sandbox.h"

extern void *__libc_stack_end; // Points at argc, from before any program code runs.

static struct session_key key;
LASTING static const Elf64_auxv_t *auxiliary;
static _Atomic uint32_t ticket;
LASTING static _Atomic bool key_read;

const char *environment_find(char *const *environment, const char *prefix)
{
    const char *value = NULL;
    for (; environment && *environment && !value; environment++)
        value = text_after(*environment, prefix);
    return value;
}

// It is copied, as some programs write their title over the environment.
static void inherit_sandbox(const char *value)
{
    if (!value)
        return;
    const char *entry = value - sizeof SANDBOX_VARIABLE;
    sandbox_entry = entry;
    char *copy = memory_map(text_size(entry) + 1);
    if (copy)
        text_put(copy, entry);
    sandbox_entry = copy ? copy : SANDBOX_FORBIDS_ALL;
}

// Reads the initial stack: `environ` is not set yet when the first hooks run.
void join_read_key_from(void *first_stack)
{
    if (atomic_load(&key_read))
        return;
    char **words = first_stack;
    char **environment = words + (uintptr_t)words[0] + 2;
    const char *value = environment_find(environment, SESSION_VARIABLE "=");
    for (size_t i = 0; value && value[i] && i < sizeof key; i++)
        ((char *)&key)[i] = value[i];

    for (value = environment_find(environment, TICKET_VARIABLE "="); value && *value; value++)
        ticket = ticket * 10 + (*value - '0');
    const char *filters = environment_find(environment, SANDBOX_VARIABLE "=");
    while (*environment)
        environment++;
    while (!*environment) // unsetenv leaves more than one null.
        environment++;
    auxiliary = (const Elf64_auxv_t *)environment;
    if (join_auxiliary(AT_PAGESZ))
        page_bytes = join_auxiliary(AT_PAGESZ);
    arch_take_capabilities(join_auxiliary(AT_HWCAP), join_auxiliary(AT_HWCAP2));
    inherit_sandbox(filters);
    atomic_store(&key_read, true);
}

void join_read_key(void)
{
    if (!atomic_load(&key_read))
        join_read_key_from(__libc_stack_end);
}

bool join_has_key(const char *value)
{
    return same_bytes(value, (const char *)&key, sizeof key);
}

uint32_t join_take_ticket(void)
{
    return atomic_exchange(&ticket, 0);
}

uintptr_t join_auxiliary(uint64_t type)
{
    for (const Elf64_auxv_t *entry = auxiliary; entry && entry->a_type != AT_NULL; entry++)
        if (entry->a_type == type)
            return entry->a_un.a_val;
    return 0;
}

// Once the recorder is gone, its pid may be a stranger's, whose files must not be touched.
static bool may_be_session(const char *path)
{
    static const char name[] = "/memfd:" SESSION_FILE_NAME;
    char link[sizeof name - 1 + sizeof key.socket];
    long size = SYS(readlinkat, AT_FDCWD, path, link, sizeof link);
    return size == -EPERM || (size == sizeof link && text_after(link, name) &&
                              same_bytes(link + sizeof name - 1, key.socket, sizeof key.socket));
}

// It needs no system call that the loader has not made too. Returns the memfd, or -1.
static long open_by_path(void)
{
    char path[sizeof key.path + 1] = {0};
    copy_bytes(path, key.path, sizeof key.path);
    if (!may_be_session(path))
        return -1;
    long fd = SYS(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return -1;
    struct session_seal seal = {0};
    SYS(pread64, fd, &seal, sizeof seal, offsetof(struct session, seal));
    if (seal.version == SESSION_VERSION && join_has_key((const char *)&seal.key))
        return fd;
    SYS(close, fd);
    return -1;
}

// Returns the session's memfd, or -1.
static long receive_welcome(long fd, struct welcome *welcome)
{
    struct {
        _Alignas(struct cmsghdr) char header[CMSG_LEN(0)];
        int fd;
    } control = {.fd = -1};
    struct iovec data = {welcome, sizeof *welcome};
    struct msghdr message = {
        .msg_iov = &data,
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    long size;
    do
        size = SYS(recvmsg, fd, &message, MSG_CMSG_CLOEXEC);
    while (size == -EINTR);
    return size > 0 ? control.fd : -1;
}

// For a process of another user, or without the recorder's /proc. Returns the memfd, or -1.
static long open_by_socket(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    copy_bytes(address.sun_path + 1, key.socket, sizeof key.socket);
    size_t address_size = offsetof(struct sockaddr_un, sun_path) + 1 + sizeof key.socket;
    struct hello hello = {.version = SESSION_VERSION};
    copy_bytes(hello.password, key.password, sizeof key.password);

    long fd = SYS(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC);
    if (fd < 0)
        return -1;
    struct welcome welcome = {0};
    long memfd = -1;
    if (SYS(connect, fd, &address, address_size) == 0 &&
        SYS(sendto, fd, &hello, sizeof hello, MSG_NOSIGNAL) > 0)
        memfd = receive_welcome(fd, &welcome);
    SYS(close, fd);
    if (memfd < 0 || same_bytes(welcome.countersign, key.countersign, sizeof key.countersign))
        return memfd;
    SYS(close, memfd);
    return -1;
}

void *join_map(void *address, uint64_t offset, size_t size)
{
    join_read_key();
    if (!key.socket[0])
        return NULL;
    long fd = open_by_path();
    if (fd < 0)
        fd = open_by_socket();
    if (fd < 0)
        return NULL;
    long mapped = SYS(mmap, address, size, PROT_READ | PROT_WRITE,
                      MAP_SHARED | (address ? MAP_FIXED : 0), fd, offset);
    SYS(close, fd);
    return mapped < 0 ? NULL : (void *)mapped;
}
