#include "session/join.h"

#include <elf.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

extern void *__libc_stack_end; // Points at argc, from before any program code runs.

static struct session_key key;
static const Elf64_auxv_t *auxiliary;
static _Atomic bool key_read;

const char *environment_find(char *const *environment, const char *prefix)
{
    for (; environment && *environment; environment++) {
        size_t i = 0;
        while (prefix[i] && prefix[i] == (*environment)[i])
            i++;
        if (!prefix[i])
            return *environment + i;
    }
    return NULL;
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

    while (*environment)
        environment++;
    while (!*environment) // unsetenv leaves more than one null.
        environment++;
    auxiliary = (const Elf64_auxv_t *)environment;
    atomic_store(&key_read, true);
}

void join_read_key(void)
{
    if (!atomic_load(&key_read))
        join_read_key_from(__libc_stack_end);
}

bool join_is_wanted_at_once(void)
{
    return *key.joins_at_once == '1';
}

uintptr_t join_auxiliary(uint64_t type)
{
    for (const Elf64_auxv_t *entry = auxiliary; entry && entry->a_type != AT_NULL; entry++)
        if (entry->a_type == type)
            return entry->a_un.a_val;
    return 0;
}

// Returns the connection, or a negative number.
static long say_hello(enum hello_kind kind, const char *text)
{
    join_read_key();
    if (!key.socket[0])
        return -1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    copy_bytes(address.sun_path + 1, key.socket, sizeof key.socket);
    size_t address_size = offsetof(struct sockaddr_un, sun_path) + 1 + sizeof key.socket;

    struct hello hello = {.version = SESSION_VERSION, .kind = kind};
    copy_bytes(hello.password, key.password, sizeof key.password);
    for (size_t i = 0; text && text[i] && i < sizeof hello.text - 1; i++)
        hello.text[i] = text[i];

    long fd = SYS(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC);
    if (fd >= 0 && (SYS(connect, fd, &address, address_size) < 0 ||
                    SYS(sendto, fd, &hello, sizeof hello, MSG_NOSIGNAL) < 0)) {
        SYS(close, fd);
        return -1;
    }
    return fd;
}

void join_notify(enum hello_kind kind, const char *text)
{
    long fd = say_hello(kind, text);
    if (fd < 0)
        return;
    char end;
    SYS(read, fd, &end, 1); // The recorder checks who is calling, so stay until it hangs up.
    SYS(close, fd);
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

struct session *join_session(uint32_t *pid)
{
    long fd = say_hello(HELLO_JOIN, NULL);
    if (fd < 0)
        return NULL;
    struct welcome welcome = {0};
    long memfd = receive_welcome(fd, &welcome);
    SYS(close, fd);

    bool genuine = same_bytes(welcome.countersign, key.countersign, sizeof key.countersign);
    long address = -1;
    if (memfd >= 0 && genuine)
        address = SYS(mmap, 0, SESSION_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, memfd);
    if (memfd >= 0)
        SYS(close, memfd);
    if (address < 0 && genuine)
        join_notify(HELLO_UNMAPPED, NULL);
    *pid = welcome.pid;
    return address < 0 ? NULL : (struct session *)address;
}
